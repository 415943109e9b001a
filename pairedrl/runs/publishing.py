"""Makes a job's parts a finished run. The manifest comes last, and an earlier result is never mixed with this one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pairedrl.errors import InputError, StorageError
from pairedrl.runs.report_file import report_outputs
from pairedrl.runs.run import DOCUMENT_TABLES, MANIFEST, REPORT, SET_ASIDE, Run
from pairedrl.storage import Location
from pairedrl.storage.owned import Inventory, Outputs, discard

_DOCUMENT_PART = re.compile(
    rf"(?:{'|'.join(DOCUMENT_TABLES)}|vectors)(?:-split|-[0-9a-f]{{16}})?/(?P<part>part-[0-9a-f]{{16}}\.parquet)"
)


def _earlier(out: Location) -> Run | None:
    with suppress(InputError, StorageError):
        return Run.open(out)
    return None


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


def enter_documents(out: Location, files: Iterable[Location], set_aside: Sequence[str] = ()) -> None:
    """List stored parts as the run's own, so that a later result can delete them although this job never ends."""
    Inventory(out).add(_name(out, file) for file in files)
    if set_aside:
        _set_aside_file(out, _earlier(out)).check([SET_ASIDE])


def _replace_side_files(
    out: Location, earlier: Run | None, fingerprint: str, set_aside: Sequence[str], warn: Callable[[str], None]
) -> None:
    listing, report = _set_aside_file(out, earlier), report_outputs(out)
    if set_aside:
        lines = (" ".join(error.splitlines()) + "\n" for error in set_aside)
        listing.write({SET_ASIDE: (line.encode(errors="backslashreplace") for line in lines)})
    else:
        listing.remove(SET_ASIDE)
    if earlier and earlier.manifest["fingerprint"] != fingerprint and not report.remove(REPORT):
        warn(f"{out / REPORT}: is not as PairedRL wrote it, so it stays; it does not show the new result")
    for note in listing.notes + report.notes:
        warn(note)


def publish(
    out: Location,
    manifest: dict[str, Any],
    documents: list[Location],
    clusters: list[Location],
    summary: list[Location],
    set_aside: Sequence[str] = (),
    more: Mapping[str, list[Location]] | None = None,
    warn: Callable[[str], None] = lambda warning: None,
    edges: list[Location] | None = None,
) -> Run:
    """`documents`, and the `more` tables that go with them, already lie where they stay.

    The storage copies the result out of `work/`. No worker writes there, so one of a killed job cannot touch it.
    On a disk the copies are made aside and then renamed, so a full disk leaves the earlier result whole. A bucket
    cannot rename, so there the earlier result goes first.
    """
    tables, stored = {"clusters": clusters, "cluster_summary": summary}, {"documents": documents, **(more or {})}
    tables |= {} if edges is None else {"edges": edges}
    places = {table: [_name(out, part) for part in parts] for table, parts in stored.items()}
    places |= {table: [f"{table}/{part.name}" for part in parts] for table, parts in tables.items()}
    run, earlier, aside = Run(out, manifest | {"parts": places}), _earlier(out), out / "work" / "result"
    sources = {name: part for table in tables for name, part in zip(places[table], tables[table], strict=True)}
    if out.is_local:
        for name, part in sources.items():
            part.duplicate_as(aside / name)
        sources = {name: aside / name for name in sources}
    (aside / MANIFEST).write_json(run.manifest)
    _replace_side_files(out, earlier, manifest["fingerprint"], set_aside, warn)
    inventory = _inventory(out, earlier)
    inventory.replace(sources | {MANIFEST: aside / MANIFEST}, MANIFEST, move=out.is_local)
    inventory.keep_only(run.file_names())
    discard(aside.parent, aside)
    for table in tables:
        others = [each for each in (out / table).children() if _name(out, each) not in sources]
        if other := next((each for each in others if not each.name.startswith((".", "_"))), None):
            warn(f"{other}: is not part of the result, and stays; a program that opens the whole folder will read it")
    return run
