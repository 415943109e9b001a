"""Carries a run's input settings, added and removed documents, corrections and ids over to a repeated `resolve`."""

from dataclasses import replace
from pathlib import Path

from pairedrl.config import ResolveConfig
from pairedrl.documents.census import Census
from pairedrl.documents.parts import Documents, Group, Part
from pairedrl.pipeline.known import Sift
from pairedrl.runs.correcting import apply_corrections, overruled_warnings
from pairedrl.runs.manifest import Increment
from pairedrl.runs.publishing import earlier_run
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task
from pairedrl.storage.tables import rows_of


def with_input_settings(
    config: ResolveConfig, out: Location, path: str | Path | None, *, overwrite: bool
) -> ResolveConfig:
    """Keeps the settings with which the run in `out` read its input, unless `config` gives others.

    `path` is the input's, if it has one. An input of another name that overwrites the run starts from the defaults.
    """
    if not (earlier := earlier_run(out)):
        return config
    names = {Location.of(file).name for file in earlier.manifest.input.places}
    if overwrite and not (path and Location.of(path).name in names):
        return config
    given = {"skip_invalid": False} | config.input.model_dump(exclude_unset=True)
    return config.model_copy(update={"input": earlier.input_settings(**given)})


def added_documents(earlier: Run | None) -> int:
    """Returns the most documents that come on top of the input."""
    added = (each.documents or 0 for each in (earlier.manifest.increments if earlier else ()) if each.command == "add")
    return min(sum(added), earlier.manifest.input.documents if earlier else 0)


def topics_of_added(earlier: Run | None) -> dict[str, str]:
    """Returns the topics that stand in where a topics file does not cover the added documents."""
    columns = "doc_id", "topic_id", "increment"
    rows = rows_of(earlier.index.rows(*columns), *columns) if earlier else ()
    return {doc_id: topic for doc_id, topic, increment in rows if increment}


def with_added(
    given: Documents, earlier: Run | None, work: Location, executor: Executor
) -> tuple[Documents, list[str]]:
    """Returns the input with the added documents whose ids it lacks, and the names of their parts."""
    if not (earlier and earlier.manifest.added):
        return given, []
    tables = earlier.location / "documents"
    tasks: list[Task[Group]] = [Task(name, {0: Part.given(tables, name, Census())}) for name in earlier.manifest.added]
    parts = Sift(work / "sifted", [part.files["documents"] for part in given.parts], tables).parts(tasks, executor)
    count = sum(part.census.documents for part in parts)
    note = f"the run keeps {count:,} added documents that the input lacks; use another --out to start without them"
    whole = replace(given, parts=given.parts + parts, notes=[*given.notes, note] if count else given.notes)
    return whole, [part.name for part in parts]


def carry_over(run: Run, earlier: Run | None, work: Location, executor: Executor) -> Run:
    """Gives a fresh result the earlier one's corrections, and its ids if that has been added to or corrected.

    Otherwise each id stays the name of its first member, and the earlier ids lead to those.
    """
    increment = Increment("resolve", documents=run.manifest.input.documents)
    if not earlier or not (earlier.has_changes or all(part.exists() for part in earlier.parts("clusters"))):
        return run.with_increment(increment)
    run = run.with_fields(increments=earlier.manifest.increments, changes_from=earlier.manifest.changes_from)
    run = run.with_parts(**{table: earlier.parts(table) for table in ("changes", "removed") if earlier.count(table)})
    if not earlier.has_changes and earlier.manifest.base_fingerprint == run.manifest.base_fingerprint:
        return run.with_parts(aliases=earlier.parts("aliases"))
    tag = fingerprint(run.manifest.fingerprint, earlier.manifest.fingerprint, earlier.next_increment)
    run = run.with_parts(corrections=earlier.parts("corrections"))
    run, _, retired, lost, idle, overruled = apply_corrections(run, (), earlier, tag, work, executor)
    warnings = overruled_warnings(overruled)
    if lost and earlier.has_changes:
        warnings.append(f"{lost:,} earlier ids lead nowhere, since none of their mentions was found again")
    if idle:
        warnings.append(
            f"{len(idle):,} corrections, first number {idle[0]}, name a mention that was not found again; "
            "they are kept, and have no effect"
        )
    executor.warn(*warnings)
    name = tag if earlier.has_changes else run.manifest.fingerprint
    run = run.with_fields(fingerprint=name, warnings=run.manifest.warnings + warnings)
    return run.with_increment(replace(increment, retired=retired))
