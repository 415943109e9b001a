"""Commits a run, by replacing its manifest in one step. All that the new one lists already lies where it stays.

The tables that other programs open are built aside beforehand, and each then replaces one file. So a reader sees a
table as it was or as it is, and a full disk leaves the earlier result whole.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.errors import StorageError
from pairedrl.runs.report_file import report_outputs
from pairedrl.runs.run import DOCUMENT_TABLES, MANIFEST, REPORT, SET_ASIDE, SHOWN, Run, is_run, shown_file
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import STATE_FILES
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import Inventory, Outputs, discard
from pairedrl.storage.stage import Receipt, Stage, Task, commit_pieces, part_name, read_receipt

_DOCUMENT_PART = re.compile(
    rf"(?:{'|'.join(DOCUMENT_TABLES)}|vectors)(?:-split|-[0-9a-f]{{16}})?/(?P<part>part-[0-9a-f]{{16}}\.parquet)"
)


def earlier_run(out: Location) -> Run | None:
    """None only if the folder has no manifest of a run. One that cannot be read raises."""
    return Run.open(out) if is_run(out) and (out / MANIFEST).exists() else None


def _name(out: Location, file: Location) -> str:
    return file.path.removeprefix(f"{out.path}/")


def _inventory(out: Location, earlier: Run | None) -> Inventory:
    """A part of the documents is listed by its name, in whatever tables the workers have stored for it since."""
    listed = Inventory(out, earlier.file_names() if earlier else ()).names
    parts = {name.rpartition("/")[2] for name in listed}
    stored = filter(None, map(_DOCUMENT_PART.fullmatch, (out / "documents").files()))
    return Inventory(out, [*listed, *(f"documents/{each[0]}" for each in stored if each["part"] in parts)])


def _set_aside_file(out: Location, earlier: Run | None) -> Outputs:
    def has_earlier_length(file: Location) -> bool:
        return bool(earlier and 0 < file.read_bytes().count(b"\n") == earlier.manifest["set_aside"])

    return Outputs(out, "list of invalid documents", resembles=has_earlier_length)


def set_aside_in(run: Run) -> list[str]:
    """A file of that name may be the user's own."""
    listed = run.location / SET_ASIDE
    return listed.read_bytes().decode().splitlines() if run.manifest["set_aside"] and listed.exists() else []


def enter_documents(out: Location, files: Iterable[Location], set_aside: Sequence[str] = ()) -> None:
    """List stored parts as the run's own, so that a later result can delete them although this job never ends."""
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
    if earlier and earlier.manifest["fingerprint"] != fingerprint and not report.remove(REPORT):
        warn(f"{out / REPORT}: is not as PairedRL wrote it, or is a link, so it stays; it does not show the new result")
    for note in listing.notes + report.notes:
        warn(note)


@dataclass
class Show(Stage):
    """Writes the parts of a table as one file, a part at a time."""

    title = "Writing the tables"
    is_light = True

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        table, parts = task.payload
        return SHOWN[table].empty_table(), _receipt_of(parts)

    def commit(self, task: Task, table: pa.Table, receipt: Receipt) -> Receipt:
        pieces = (part.read_table(table.schema.names) for part in task.payload[1])
        return commit_pieces(self.part(task.name), table.schema, pieces, receipt)


def _receipt_of(parts: Sequence[Location]) -> Receipt:
    return {"parts": fingerprint([part.name for part in parts])}


def _check_parts(run: Run, earlier: Run | None) -> None:
    """Another job's commit deletes the parts that its manifest does not list, even if it changes nothing."""
    names = {name for parts in run.manifest["parts"].values() for name in parts}
    new = {run.location / name for name in names.difference(earlier.file_names() if earlier else ())}
    if missing := new.difference(*(folder.children() for folder in {part.parent for part in new})):
        raise StorageError(f"{min(map(str, missing))}: was deleted while this job worked; repeat the command")


def _check_unchanged(out: Location, earlier: Run | None, lease: Lease) -> None:
    """A job that was taken for dead must not commit over another job's result."""
    lease.check()
    if earlier_run(out) != earlier:
        raise StorageError(f"{out}: another job changed the run while this one worked; repeat the command")


def _put(tables: dict[str, Location], manifest: Location, inventory: Inventory, *, is_first: bool) -> None:
    """A folder's first manifest comes last, so that whoever waits for it finds the tables."""
    if not is_first:
        inventory.put(MANIFEST, manifest)
    for name, source in tables.items():
        inventory.clear(name.rpartition("/")[0], but=tables)
        inventory.put(name, source)
    if is_first:
        inventory.put(MANIFEST, manifest)


def commit_run(
    run: Run,
    earlier: Run | None,
    lease: Lease,
    executor: Executor,
    set_aside: Sequence[str] | None = None,
    *,
    anew: bool = False,
) -> Run:
    """Replaces `earlier`, the run that the job began with. `set_aside` replaces the list of invalid documents.

    Parts that only the earlier manifest lists stay until the next commit, for those who are reading them. With `anew`
    they go at once, and every table is written again, even if it has not changed.
    """
    out = run.location

    def warn(warning: str) -> None:
        executor.progress.say(f"warning: {warning}")

    stale = [table for table in SHOWN if anew or read_receipt(out / shown_file(table)) != _receipt_of(run.parts(table))]
    show = Show(out / "work" / f"shown-{fingerprint(run.manifest['parts'], stale)}")
    tasks = [Task(part_name(number), (table, run.parts(table))) for number, table in enumerate(stale)]
    executor.run(show, tasks)
    tables = {shown_file(task.payload[0]): show.part(task.name) for task in tasks}
    _check_unchanged(out, earlier, lease)
    _check_parts(run, earlier)
    _replace_side_files(out, earlier, run.manifest["fingerprint"], set_aside, warn)
    inventory = _inventory(out, earlier)
    if stale or run != earlier:
        aside = out / "work" / "result" / MANIFEST
        aside.write_json(run.manifest)
        inventory.claim(tables | {MANIFEST: aside})
        _check_unchanged(out, earlier, lease)  # Again, since a write above can stall for any time.
        _put(tables, aside, inventory, is_first=not earlier)
        discard(out / "work", aside.parent)
    kept = {*run.file_names(), *(filter(STATE_FILES.fullmatch, earlier.file_names()) if earlier and not anew else ())}
    inventory.keep_only(kept)
    for folder in ("increments", "current"):
        discard(out, out / folder, STATE_FILES, but=kept)
    discard(out / "work", show.folder)
    for table in SHOWN:
        others = [each for each in (out / table).children() if _name(out, each) not in kept]
        if other := next((each for each in others if not each.name.startswith((".", "_"))), None):
            warn(f"{other}: is not part of the result, and stays; a program that opens the whole folder will read it")
    return run
