"""A finished run: its manifest, clusters and documents. Readers follow the manifest, never a listing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pairedrl.clusters.tables import CLUSTER_SUMMARY, CLUSTERS
from pairedrl.documents import documents_from_table
from pairedrl.errors import InputError, StorageError
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.folders import is_claimed

RUN_FORMAT = 1
MANIFEST = "manifest.json"
REPORT = "report.html"
SET_ASIDE = "set-aside.txt"
_COPIERS = 4


def is_run(location: Location) -> bool:
    """Whether `resolve` wrote this folder, finished or not."""
    if not location.is_dir():
        return False
    if is_claimed(location / "work"):
        return True
    try:
        manifest = (location / MANIFEST).read_json()
    except StorageError:
        return False
    return isinstance(manifest, dict) and {"pairedrl", "parts"} <= manifest.keys()


@dataclass(frozen=True)
class Run:
    location: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, where: str | Path | Location) -> "Run":
        location = Location.of(where)
        if not is_run(location):
            raise InputError(f"{location}: not a run; give the --out folder of `pairedrl resolve`")
        if not (location / MANIFEST).exists():
            raise InputError(f"{location}: the run is unfinished; repeat its `pairedrl resolve` command")
        manifest = (location / MANIFEST).read_json()
        if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
            raise InputError(f"{location / MANIFEST}: not the manifest of a run")
        if manifest["format"] > RUN_FORMAT:
            raise InputError(f"{location}: the run has format {manifest['format']}; upgrade pairedrl to read it")
        return cls(location, manifest)

    def tables(self, name: str) -> Iterator[pa.Table]:
        """The parts of `documents`, `clusters` or `cluster_summary`."""
        return ((self.location / part).read_table() for part in self.manifest["parts"][name])

    def documents(self) -> Iterator[Document]:
        """The input as the model saw it: with sentences and arguments, without gold labels."""
        for table in self.tables("documents"):
            yield from documents_from_table(table)

    def clusters(self) -> pa.Table:
        """One row per mention."""
        return pa.concat_tables([CLUSTERS.empty_table(), *self.tables("clusters")])

    def cluster_summary(self) -> pa.Table:
        """One row per cluster."""
        return pa.concat_tables([CLUSTER_SUMMARY.empty_table(), *self.tables("cluster_summary")])


def _remove_stale_report(out: Location, fingerprint: str) -> None:
    with suppress(InputError, StorageError):
        if Run.open(out).manifest["fingerprint"] != fingerprint:
            (out / REPORT).remove()


def publish(
    out: Location,
    manifest: dict[str, Any],
    documents: list[Location],
    clusters: list[Location],
    summary: list[Location],
    set_aside: Sequence[str] = (),
) -> Run:
    """Copy the result out of `work/`, and write the manifest last. An earlier result is never mixed with this one.

    On a disk, the copies are made aside and then renamed, so a failure leaves the earlier result whole. A bucket
    cannot rename, so there the earlier result goes first.
    """
    tables = {"clusters": clusters, "cluster_summary": summary}
    names = {table: [f"{table}/{part.name}" for part in parts] for table, parts in tables.items()}
    manifest = manifest | {
        "parts": {"documents": [each.path.removeprefix(f"{out.path}/") for each in documents]} | names
    }
    _remove_stale_report(out, manifest["fingerprint"])
    aside = out / "work" / "result" if out.is_local else out
    for name in (MANIFEST, *tables):
        (aside / name).remove()
    with ThreadPoolExecutor(_COPIERS) as copiers:
        for table, parts in tables.items():
            list(copiers.map(Location.copy_to, parts, [aside / name for name in names[table]]))
    (out / SET_ASIDE).remove()
    if set_aside:
        listed = "".join(" ".join(error.splitlines()) + "\n" for error in set_aside)
        (out / SET_ASIDE).write_bytes(listed.encode(errors="backslashreplace"))
    (aside / MANIFEST).write_json(manifest)
    if aside != out:
        (aside / "earlier").remove()
        for name in (MANIFEST, *tables):
            if (out / name).exists():
                (out / name).rename(aside / "earlier" / name)
        for name in (*tables, MANIFEST):
            (aside / name).rename(out / name)
        aside.remove()
    return Run(out, manifest)
