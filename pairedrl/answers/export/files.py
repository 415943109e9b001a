"""Chooses the format from the file's name, and writes the file whole or not at all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import get_args

from pairedrl.answers.export.table_writer import WRITERS
from pairedrl.answers.export.tables import ExportedTable, What
from pairedrl.answers.sources import sources_of
from pairedrl.documents.formats.own_output import EXPORT
from pairedrl.documents.formats.spreadsheet import csv_blocks
from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.formats.conll_writer import render_conll
from pairedrl.evaluation.formats.tbf_writer import render_tbf
from pairedrl.runs.by_document import Placements, json_line
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs
from pairedrl.vocabulary import Kind

SUFFIXES = (".jsonl", ".csv", ".conll", ".tbf")
"""These are the formats of mentions that `evaluate` reads."""


@dataclass(frozen=True)
class Exported:
    documents: int
    mentions: int
    clusters: int
    """This and `mentions` are 0 unless mentions were exported."""
    warnings: list[str]
    rows: int = 0
    """It counts the rows of entities, events, topics, articles or resolved text."""
    replaced: int = 0
    """It counts the pronouns that resolved text replaced by names."""


def _check_choices(target: Location, suffix: str, what: str, kind: Kind | None, *, long_meta: bool) -> None:
    if what not in get_args(What):
        raise ConfigError(f"--what {what}: use one of {', '.join(get_args(What))}")
    if suffix not in (known := dict.fromkeys([*SUFFIXES, *WRITERS] if what == "mentions" else WRITERS)):
        cause = f"{suffix} holds only mentions" if suffix in SUFFIXES else "the file's ending chooses the format"
        raise ConfigError(f"{target}: {cause}; use one of {', '.join(known)}")
    if what != "mentions" and (kind or long_meta):
        raise ConfigError(f"{'--kind' if kind else '--long-meta'} is for mentions; leave it out with --what {what}")


def _content(placements: Placements, suffix: str, warnings: list[str], *, long_meta: bool) -> Iterable[bytes]:
    if suffix == ".csv":
        return csv_blocks(placements.documents, warnings, long_meta=long_meta)
    if suffix == ".jsonl":
        return (
            json_line(document, {name: each.entity_id for name, each in by_id.items()})
            for document, by_id in placements.documents()
        )
    documents = [document for document, _ in placements.documents()]
    if suffix == ".conll":
        return [render_conll(documents, warnings).encode()]
    return [render_tbf(documents, next(iter(placements.kinds), "event"), warnings).encode()]


def export_run(
    where: str | Path | Location,
    file: str | Path | Location,
    kind: Kind | None = None,
    *,
    what: What = "mentions",
    overwrite: bool = False,
    long_meta: bool = False,
) -> Exported:
    """Exports a run. `overwrite` may replace a file that is no unedited export; `long_meta` keeps long CSV values."""
    target = Location.of(file)
    _check_choices(target, suffix := PurePosixPath(target.name).suffix.lower(), what, kind, long_meta=long_meta)
    run = Run.open(where)
    table, documents = ExportedTable(run, what, kind), run.manifest.input.documents
    outputs = Outputs(target.parent, EXPORT, overwrite=overwrite, inputs=partial(sources_of, run, target))
    outputs.check([target.name])
    if what != "mentions":
        outputs.write({target.name: WRITERS[suffix](table.schema, table.pieces())})
        return Exported(documents, 0, 0, table.warnings + outputs.notes, table.rows, table.replaced)
    placements = Placements(run, kind)
    if kind and not placements.kinds and Placements(run).kinds:
        raise InputError(f"{run.location}: the run has no {kind} mentions; leave out --kind")
    if len(placements.kinds) > 1 and suffix in (".conll", ".tbf"):
        raise ConfigError(f"{run.location} has events and entities, and {suffix} holds one kind; choose with --kind")
    if suffix in SUFFIXES:
        outputs.write({target.name: _content(placements, suffix, outputs.notes, long_meta=long_meta)})
    else:
        outputs.write({target.name: WRITERS[suffix](table.schema, table.pieces())})
    return Exported(documents, placements.mentions, placements.clusters, outputs.notes)
