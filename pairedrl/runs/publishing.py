"""Commits a run, by replacing its manifest in one step. All that the new one lists already lies where it stays.

The files that other programs open are built aside beforehand, and each is then replaced in one step. So a reader sees
a file as it was or as it is, and a full disk leaves the earlier result whole.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa

from pairedrl.documents.formats.own_output import looks_exported
from pairedrl.errors import StorageError
from pairedrl.runs.changes import with_changes
from pairedrl.runs.leftovers import discard_logs, discard_scratch
from pairedrl.runs.run import DOCUMENT_TABLES, MANIFEST, PUBLIC, REPORT, SET_ASIDE, Run, is_run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import STATE_FILES
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import Inventory, Outputs, Sources, discard
from pairedrl.storage.stage import Receipt, Stage, Task, part_name, read_receipt
from pairedrl.storage.tables import concatenated

_DOCUMENT_PART = re.compile(
    rf"(?:{'|'.join(DOCUMENT_TABLES)}|vectors)(?:-split|-[0-9a-f]{{16}})?/(?P<part>part-[0-9a-f]{{16}}\.parquet)"
)
_HALF_WRITTEN = re.compile(r"(?<=/)\.(.+)\.[0-9a-f]{32}\.tmp$")
_SEAL = b"<!-- SHA-256 of the above: "


def earlier_run(out: Location) -> Run | None:
    """Returns None only if the folder has no manifest of a run. One that cannot be read raises."""
    return Run.open(out) if is_run(out) and (out / MANIFEST).exists() else None


def _name(out: Location, file: Location) -> str:
    return file.path.removeprefix(f"{out.path}/")


def _inventory(out: Location, earlier: Run | None, kept: set[str], *, anew: bool) -> Inventory:
    """Opens the inventory. A part of documents that is to go takes along the tables that workers have stored for it."""
    inventory = Inventory(out, earlier.file_names() if earlier else ())
    if anew or any(name.startswith("documents/") for name in inventory.names - kept):
        parts = {name.rpartition("/")[2] for name in inventory.names}
        stored = filter(None, map(_DOCUMENT_PART.fullmatch, (out / "documents").files()))
        inventory.names.update(f"documents/{each[0]}" for each in stored if each["part"] in parts)
    return inventory


def _strays(out: Location, listed: set[str]) -> Iterator[str]:
    """Lists the parts of documents that killed jobs have left, whole or not, and that no record has."""
    for name in (out / "documents").files():
        whole = _HALF_WRITTEN.sub(r"\1", name)
        is_stray = f"documents/{name}" not in listed and _DOCUMENT_PART.fullmatch(whole)
        if is_stray and (whole != name or read_receipt(out / "documents" / name) is not None):
            yield f"documents/{name}"


def sealed(page: bytes) -> bytes:
    """Seals a report with its hash, so that it is known to be unedited wherever it has been moved or copied."""
    return page + _SEAL + hashlib.sha256(page).hexdigest().encode() + b" -->\n"


def _is_sealed(file: Location) -> bool:
    return looks_exported(file) and (content := file.read_bytes()) == sealed(content.rpartition(_SEAL)[0])


def report_outputs(folder: Location, **options: Any) -> Outputs:
    return Outputs(folder, "report", listed=_is_sealed, **options)


def _set_aside_file(out: Location, earlier: Run | None) -> Outputs:
    def has_earlier_length(file: Location) -> bool:
        return bool(earlier and 0 < file.read_bytes().count(b"\n") == earlier.manifest.set_aside)

    return Outputs(out, "list of invalid documents", resembles=has_earlier_length)


def set_aside_in(run: Run) -> list[str]:
    """Reads the errors of the invalid documents. Where the run has none, a file of that name is the user's own."""
    listed = run.location / SET_ASIDE
    return listed.read_bytes().decode().splitlines() if run.manifest.set_aside and listed.exists() else []


def enter_documents(out: Location, files: Iterable[Location], set_aside: Sequence[str] = ()) -> None:
    """Lists stored parts as the run's own, so that a later result can delete them although this job never ends."""
    Inventory(out).add(_name(out, file) for file in files)
    if set_aside:
        _set_aside_file(out, earlier_run(out)).check([SET_ASIDE])


def _replace_side_files(
    out: Location, earlier: Run | None, fingerprint: str, set_aside: Sequence[str] | None, warn: Callable[[str], None]
) -> None:
    listing, report = _set_aside_file(out, earlier), report_outputs(out)
    if set_aside:
        lines = (" ".join(error.splitlines()) + "\n" for error in set_aside)
        listing.write({SET_ASIDE: (line.encode(errors="backslashreplace") for line in lines)})
    elif set_aside is not None:
        listing.remove(SET_ASIDE)
    if earlier and earlier.manifest.fingerprint != fingerprint and not report.remove(REPORT):
        warn(f"{out / REPORT}: is not as PairedRL wrote it, or is a link, so it stays; it does not show the new result")
    for note in listing.notes + report.notes:
        warn(note)


class PublicFile(NamedTuple):
    table: str
    parts: list[Location]
    earlier: Location | None
    """This is the file as we wrote it, from which the rows of unchanged parts are taken."""


class Publish(Stage[PublicFile]):
    """Builds one file for other programs. Its receipt gives the rows that each part has in it."""

    title = "Writing the tables"
    is_light = True

    def compute(self, task: Task[PublicFile]) -> tuple[pa.Table, Receipt]:
        (table, parts, earlier), pieces = task.payload, {}
        sizes = (read_receipt(earlier) or {}).get("rows") if earlier and len(parts) > 1 else None
        if earlier and sizes:
            rows, starts = earlier.read_table(), accumulate(sizes.values(), initial=0)
            pieces = {name: rows.slice(start, size) for (name, size), start in zip(sizes.items(), starts, strict=False)}
        tables = {part.name: pieces[part.name] if part.name in pieces else part.read_table() for part in parts}
        sizes = {name: len(each) for name, each in tables.items()}
        return concatenated(PUBLIC[table], tables.values()), {"rows": sizes}


def _stamps(out: Location) -> dict[str, str]:
    """Returns for each file among the public tables a name that changes whenever the file does."""
    return {f"{table}/{name}": fingerprint(stamp) for table in PUBLIC for name, stamp in (out / table).stamps().items()}


def _build_public_files(run: Run, published: Sources, executor: Executor) -> tuple[dict[str, Location], Location]:
    """Builds the files that are missing, edited or made from other parts. Returns them by name, and their folder."""
    out, stale, stamps = run.location, {}, _stamps(run.location) if published else {}
    for name, (table, parts) in run.public_files().items():
        source, stamp = published.get(name, ("", ""))
        is_intact = stamp == stamps.get(name)
        if not is_intact or source != fingerprint(parts):
            stale[name] = PublicFile(table, [out / part for part in parts], out / name if is_intact else None)
    stage = Publish(out / "work" / f"public-{fingerprint(run.manifest.parts, list(stale))}")
    built = executor.stored(stage, [Task(part_name(number), file) for number, file in enumerate(stale.values())])
    return dict(zip(stale, built, strict=True)), stage.folder


def _check_parts(run: Run, earlier: Run | None) -> None:
    """Raises if a new part is gone. Another job's commit deletes those that its manifest does not list."""
    names = {name for parts in run.manifest.parts.values() for name in parts}
    new = {run.location / name for name in names.difference(earlier.file_names() if earlier else ())}
    if missing := new.difference(*(folder.children() for folder in {part.parent for part in new})):
        raise StorageError(f"{min(map(str, missing))}: was deleted while this job worked; repeat the command")


def _check_unchanged(out: Location, earlier: Run | None, lease: Lease) -> None:
    """Keeps a job that was taken for dead from committing over another job's result."""
    lease.check()
    if earlier_run(out) != earlier:
        raise StorageError(f"{out}: another job changed the run while this one worked; repeat the command")


def commit_run(
    run: Run,
    earlier: Run | None,
    lease: Lease,
    executor: Executor,
    set_aside: Sequence[str] | None = None,
    *,
    anew: bool = False,
    erasing: bool = False,
) -> Run:
    """Replaces `earlier`, the run that the job began with. `set_aside` replaces the list of invalid documents.

    Parts that only the earlier manifest lists stay until the next commit, for those who are reading them. With `anew`
    they go at once, and every public file is written again, even if it has not changed. A job that is `erasing`
    documents deletes those parts at once too, and before them the scratch files of all jobs.
    """
    if earlier:
        run = with_changes(run, earlier, executor, may_be_damaged=anew)
    out, public, kept = run.location, run.public_files(), set(run.file_names())
    kept.update(filter(STATE_FILES.fullmatch, earlier.file_names()) if earlier and not (anew or erasing) else ())
    if erasing:
        _check_unchanged(out, earlier, lease)
        discard_scratch(out)
    files, built = _build_public_files(run, {} if anew else Inventory(out).sources, executor)
    _check_unchanged(out, earlier, lease)
    _check_parts(run, earlier)
    _replace_side_files(out, earlier, run.manifest.fingerprint, set_aside, executor.warn)
    inventory = _inventory(out, earlier, kept, anew=anew)
    if erasing:
        inventory.add(list(_strays(out, inventory.names | kept)))
    if files or run != earlier:
        (aside := out / "work" / "result" / MANIFEST).write_json(run.manifest.to_json())
        inventory.claim(files | {MANIFEST: aside})
        _check_unchanged(out, earlier, lease)  # Again, since a write above can stall for any time.
        if earlier:
            inventory.put(MANIFEST, aside)
        inventory.clear(PUBLIC, but=public)
        for name, source in files.items():
            inventory.put(name, source)
        if not earlier:  # A folder's first manifest comes last, so that whoever waits for it finds the tables.
            inventory.put(MANIFEST, aside)
        discard(out / "work", aside.parent)
    stamps = _stamps(out)
    inventory.keep_only(kept, {name: [fingerprint(parts), stamps.get(name, "")] for name, (_, parts) in public.items()})
    for folder in ("increments", "current"):
        discard(out, out / folder, STATE_FILES, but=kept)
    discard(out / "work", built)
    if erasing:
        discard_logs(out)
    for table in PUBLIC:
        others = (each for each in (out / table).children() if _name(out, each) not in kept)
        if other := next((each for each in others if not each.name.startswith((".", "_"))), None):
            executor.warn(
                f"{other}: is not part of the result, and stays; a program that opens the whole folder will read it"
            )
    return run
