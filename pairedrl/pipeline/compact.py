"""The whole of `compact`: merges a run's small parts into fewer. No row and no id changes."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from pairedrl.documents.parts import folders_in
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.publishing import commit_run, enter_documents
from pairedrl.runs.register import REGISTER, KeepSegments, home_of, numbered
from pairedrl.runs.run import DOCUMENT_TABLES, Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import hold
from pairedrl.storage.owned import discard
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import renamed, with_columns

_DOCUMENT_BYTES = 1 << 20
_PART_BYTES = 16 << 20


def _stem(part: Location) -> str:
    return part.name.removesuffix(".parquet")


def _groups(parts: Sequence[Location], most_bytes: int) -> Iterator[list[Location]]:
    """Neighbours, as many as fit."""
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
    return pa.concat_tables(tables, promote_options="default")  # A column that an older part lacks is null.


def _tag(parts: Sequence[Location]) -> str:
    return fingerprint("merged", [(part.parent.name, part.name) for part in parts])


def _with_fewer_documents(run: Run) -> Run:
    """Only added parts are merged. Those of the input keep their names, by which a repeated `resolve` reuses them."""
    folder, added = run.location / "documents", set(run.manifest["added"])
    found = {
        table: dict(zip(run.parts("documents"), run.parts(table), strict=True))
        for table in (*DOCUMENT_TABLES, "vectors")
        if run.parts(table)
    }
    for group in _groups([part for part in run.parts("documents") if _stem(part) in added], _DOCUMENT_BYTES):
        if len(group) > 1:
            name = f"part-{_tag([found['mentions'][part] for part in group])}"
            enter_documents(run.location, [merged := part_in(folder / "documents", name)])
            for given in folders_in(folder, gold=False).values():
                commit(part_in(given, name), _whole([given / part.name for part in group]), {})
            for table, parts in found.items():
                sources = [parts.pop(part) for part in group]
                parts[merged] = (
                    merged if table == "documents" else part_in(folder / f"{table}-{fingerprint('merged')}", name)
                )
                if table != "documents":
                    commit(parts[merged], _whole(sources), {})
            added = added - set(map(_stem, group)) | {name}
    return run.with_parts(**{table: parts.values() for table, parts in found.items()}).with_values(added=sorted(added))


def _with_fewer_segments(run: Run) -> tuple[Run, dict[str, str]]:
    """Also gives the new name of each home that has moved."""
    folder, segments, edges = run.location / "increments", [], run.parts("edges")
    homes: dict[str, str] = {}
    for group in _groups(run.parts("segments"), _PART_BYTES):
        segments.append(part_in(folder / "segments", home := numbered(_tag(group), 0)) if len(group) > 1 else group[0])
        if len(group) > 1:
            rows = _whole(group).sort_by([(column, "ascending") for column in ("topic_id", "doc_id", "index")])
            commit(segments[-1], rows, {}, row_group_size=KeepSegments.group_rows)
            homes |= (moved := dict.fromkeys(map(_stem, group), home))
            if own := [part for part in edges if home_of(part) in moved]:
                edges = [part for part in edges if part not in own] + [part_in(folder / "edges", f"{home}-{_tag(own)}")]
                commit(edges[-1], _whole(own), {})
    return run.with_parts(segments=segments, edges=edges), homes


def _with_fewer(run: Run, table: str, homes: dict[str, str] | None = None) -> Run:
    parts = []
    for group in _groups(run.parts(table), _PART_BYTES):
        if len(group) > 1 or homes:
            rows = _whole(group)
            rows = with_columns(rows, REGISTER, home=renamed(rows["home"], homes)) if homes else rows
            group = [part_in(run.location / "increments" / table, fingerprint(_tag(group), homes))]
            commit(group[0], rows, {})
        parts += group
    return run.with_parts(**{table: parts})


def compact(out: Location, executor: Executor, model: str | None = None) -> tuple[Run, Run]:
    """The run before and after. One of an older format is upgraded, for which it needs its `model`."""
    Run.open(out)
    with hold(out / "work") as lease:
        before, work = Run.open(out), out / "work" / "adding"
        run = upgraded(before, model, work, executor)
        run, homes = _with_fewer_segments(_with_fewer_documents(run))
        run = _with_fewer(_with_fewer(_with_fewer(run, "register", homes), "boilerplate"), "corrections")
        run = commit_run(run, before, lease, executor, anew=True)
        discard(work, work)
    return before, run
