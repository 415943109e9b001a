"""Runs `compact`, which merges a run's small parts into fewer. No row and no id changes."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pairedrl.pairs.segments import commit_segments
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.changes import with_shorter_log
from pairedrl.runs.lookup import edge_files
from pairedrl.runs.publishing import commit_run, enter_documents
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import ADDING
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import hold
from pairedrl.storage.owned import discard
from pairedrl.storage.stage import commit, name_of, numbered, part_in
from pairedrl.storage.tables import renamed, with_columns
from pairedrl.topics.index import INDEX, SEGMENT_FILE

_DOCUMENT_BYTES = 1 << 20
_PART_BYTES = 16 << 20


def _groups(parts: Sequence[Location], most_bytes: int) -> Iterator[list[Location]]:
    """Groups neighbours, as many as fit."""
    group: list[Location] = []
    room = 0
    for part in parts:
        if (size := part.stamp()[0]) > room and group:
            yield group
            group = []
        room = (room if group else most_bytes) - size
        group.append(part)
    yield from [group] if group else []


def _whole(parts: Sequence[Location]) -> pa.Table:
    tables = (part.read_table().replace_schema_metadata() for part in parts)
    return pa.concat_tables(tables, promote_options="permissive")


def _tag(parts: Sequence[Location]) -> str:
    return fingerprint("merged", [(part.parent.name, part.name) for part in parts])


def _with_fewer_documents(run: Run) -> Run:
    """Merges only added parts. Those of the input keep their names, by which a repeated `resolve` reuses them."""
    folder, added = run.location / "documents", set(run.manifest.added)
    tables = filter(run.count, (*DOCUMENT_TABLES, "vectors"))
    found = {table: dict(zip(run.parts("documents"), run.parts(table), strict=True)) for table in tables}
    for group in _groups([part for part in run.parts("documents") if name_of(part) in added], _DOCUMENT_BYTES):
        if len(group) > 1:
            name = f"part-{_tag([found['mentions'][part] for part in group])}"
            enter_documents(run.location, [merged := part_in(folder / "documents", name)])
            for given in (folder / table for table in DOCUMENT_TABLES):
                commit(part_in(given, name), _whole([given / part.name for part in group]), {})
            for table, parts in found.items():
                sources = [parts.pop(part) for part in group]
                parts[merged] = merged
                if table != "documents":
                    parts[merged] = part_in(folder / f"{table}-{fingerprint('merged')}", name)
                    commit(parts[merged], _whole(sources), {})
            added = added - set(map(name_of, group)) | {name}
    run = run.with_fields(added=sorted(added))
    return run.with_parts(**{table: parts.values() for table, parts in found.items()})


def _with_fewer_segments(run: Run) -> tuple[Run, dict[str, str]]:
    """Merges the segment files and their paired scores. It also returns the new name of each file that has moved."""
    folder, segments, edges = run.location / "increments", [], run.parts("edges")
    moved: dict[str, str] = {}
    for group in _groups(run.parts("segments"), _PART_BYTES):
        segments.append(part_in(folder / "segments", name := numbered(_tag(group), 0)) if len(group) > 1 else group[0])
        if len(group) > 1:
            order = [(column, "ascending") for column in ("topic_id", "doc_id", "index")]
            commit_segments(segments[-1], _whole(group).sort_by(order), {})
            moved |= dict.fromkeys(map(name_of, group), name)
            if scores := edge_files(run, set(map(name_of, group))):
                edges = [part for part in edges if part not in scores]
                edges.append(part_in(folder / "edges", f"{name}-{_tag(scores)}"))
                commit(edges[-1], _whole(scores), {})
    return run.with_parts(segments=segments, edges=edges), moved


def _with_fewer(run: Run, table: str, moved: dict[str, str] | None = None) -> Run:
    parts = []
    for group in _groups(run.parts(table), _PART_BYTES):
        if len(group) > 1 or moved:
            rows = _whole(group)
            rows = with_columns(rows, INDEX, **{SEGMENT_FILE: renamed(rows[SEGMENT_FILE], moved)}) if moved else rows
            group = [part_in(run.location / "increments" / table, fingerprint(_tag(group), moved))]
            commit(group[0], rows, {})
        parts += group
    return run.with_parts(**{table: parts})


def compact(out: Location, executor: Executor, model: str | None = None) -> tuple[Run, Run]:
    """Returns the run before and after. One of an older format is upgraded, for which it needs its `model`."""
    Run.open(out)
    with hold(out / "work") as lease:
        before, work = Run.open(out), out / "work" / ADDING
        run = upgraded(before, model, work, executor)
        run, moved = _with_fewer_segments(_with_fewer_documents(run))
        run = _with_fewer(_with_fewer(_with_fewer(run, "index", moved), "boilerplate"), "corrections")
        run = commit_run(with_shorter_log(run), before, lease, executor, anew=True)
        discard(work, work)
    return before, run
