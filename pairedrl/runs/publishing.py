"""Makes a job's parts a finished run. The manifest comes last, and an earlier result is never mixed with this one."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pairedrl.errors import InputError, StorageError
from pairedrl.runs.run import DOCUMENT_TABLES, MANIFEST, REPORT, SET_ASIDE, Run
from pairedrl.storage import Location

_COPIERS = 16
_TABLE = re.compile(r"documents|(sentences|mentions|arguments)(-split|-[0-9a-f]{16})?")
_PART = re.compile(r"part-[0-9a-f]{16}\.parquet")


def _remove_stale_report(out: Location, fingerprint: str) -> None:
    with suppress(InputError, StorageError):
        if Run.open(out).manifest["fingerprint"] != fingerprint:
            (out / REPORT).remove()


def remove_earlier_documents(run: Run) -> None:
    """The parts of other inputs, the tables that other networks filled, and the documents of format 1."""
    listed = {part for table in DOCUMENT_TABLES for part in run.manifest["parts"][table]}
    names = {part.rpartition("/")[2] for part in listed}
    kept = listed | {f"documents/{table}/{name}" for table in DOCUMENT_TABLES for name in names}
    for folder in (run.location / "documents").children():
        if folder.name.startswith("annotated-"):
            folder.remove()
        elif _TABLE.fullmatch(folder.name):
            for part in folder.children():
                if _PART.fullmatch(part.name) and f"documents/{folder.name}/{part.name}" not in kept:
                    part.remove()
            if not folder.children():
                folder.remove()


def publish(
    out: Location,
    manifest: dict[str, Any],
    documents: list[Location],
    clusters: list[Location],
    summary: list[Location],
    set_aside: Sequence[str] = (),
    more: Mapping[str, list[Location]] | None = None,
) -> Run:
    """`documents`, and the `more` tables that go with them, already lie where they stay.

    The storage copies the result out of `work/`. No worker writes there, so one of a killed job cannot touch it.
    On a disk the copies are made aside and then renamed, so a failure leaves the earlier result whole. A bucket
    cannot rename, so there the earlier result goes first.
    """
    tables = {"clusters": clusters, "cluster_summary": summary}
    names = {table: [f"{table}/{part.name}" for part in parts] for table, parts in tables.items()}
    stored = {"documents": documents, **(more or {})}
    places = {table: [each.path.removeprefix(f"{out.path}/") for each in parts] for table, parts in stored.items()}
    manifest = manifest | {"parts": places | names}
    _remove_stale_report(out, manifest["fingerprint"])
    aside = out / "work" / "result" if out.is_local else out
    for name in (MANIFEST, *tables):
        (aside / name).remove()
    with ThreadPoolExecutor(_COPIERS) as copiers:
        for table, parts in tables.items():
            list(copiers.map(Location.duplicate_as, parts, [aside / name for name in names[table]]))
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
