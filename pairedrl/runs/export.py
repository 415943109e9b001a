"""Chooses the format from the file's name, and writes the file whole or not at all."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pairedrl.documents import write_documents
from pairedrl.errors import ConfigError, InputError
from pairedrl.formats.conll_writer import render_conll
from pairedrl.formats.spreadsheet import render_csv
from pairedrl.formats.tbf_writer import render_tbf
from pairedrl.runs import Run
from pairedrl.runs.resolved import Resolved
from pairedrl.storage import Location
from pairedrl.vocabulary import Kind

SUFFIXES = (".jsonl", ".csv", ".conll", ".tbf")


@dataclass(frozen=True)
class Exported:
    documents: int
    mentions: int
    clusters: int
    warnings: list[str]


def export_run(where: str | Path | Location, file: str | Path | Location, kind: Kind | None = None) -> Exported:
    target = Location.of(file)
    suffix = PurePosixPath(target.name).suffix.lower()
    if suffix not in SUFFIXES:
        raise ConfigError(f"{target}: the file's ending chooses the format; use one of {', '.join(SUFFIXES)}")
    run = Run.open(where)
    resolved = Resolved.of(run, kind)
    documents, kinds = resolved.documents, resolved.kinds
    if kind and not kinds and run.clusters().num_rows:
        raise InputError(f"{run.location}: the run has no {kind} mentions; leave out --kind")
    if len(kinds) > 1 and suffix in (".conll", ".tbf"):
        raise ConfigError(f"{run.location} has events and entities, and {suffix} holds one kind; choose with --kind")
    warnings: list[str] = []
    if suffix == ".jsonl":
        write_documents(target, documents)
    elif suffix == ".csv":
        target.write_bytes(render_csv(documents, resolved.placements).encode())
    elif suffix == ".conll":
        target.write_bytes(render_conll(documents, warnings).encode())
    else:
        target.write_bytes(render_tbf(documents, kinds[0] if kinds else "event", warnings).encode())
    clusters = {placement.cluster_id for placement in resolved.placements.values()}
    return Exported(len(documents), len(resolved.placements), len(clusters), warnings)
