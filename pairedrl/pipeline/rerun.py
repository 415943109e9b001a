"""What a repeated `resolve` takes over from the run in its folder: input settings, added documents, corrections
and ids.
"""

from dataclasses import replace
from pathlib import Path

from pairedrl.config import ResolveConfig
from pairedrl.documents.census import Census
from pairedrl.documents.parts import Documents, Part, folders_in
from pairedrl.documents.sifting import sift
from pairedrl.pipeline.increments import with_increment
from pairedrl.pipeline.revise import Revise, revise
from pairedrl.runs.corrections import read_corrections
from pairedrl.runs.publishing import earlier_run
from pairedrl.runs.register import read_register
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.stage import Task
from pairedrl.storage.tables import rows_of


def with_input_settings(
    config: ResolveConfig, out: Location, path: str | Path | None, *, overwrite: bool
) -> ResolveConfig:
    """The settings with which the run in `out` read its input stay, unless `config` gives others.

    `path` is the input's, if it has one. An input of another name that overwrites the run starts from the defaults.
    """
    if not (earlier := earlier_run(out)):
        return config
    names = {Location.of(place).name for place in earlier.manifest["input"].get("places", [])}
    if overwrite and not (path and Location.of(path).name in names):
        return config
    given = {"skip_invalid": False} | config.input.model_dump(exclude_unset=True)
    return config.model_copy(update={"input": earlier.input_settings(**given)})


def added_documents(earlier: Run | None) -> int:
    """At most so many come on top of the input."""
    increments = earlier.manifest.get("increments", []) if earlier else []
    return sum(each["documents"] for each in increments if each["command"] == "add")


def topics_of_added(earlier: Run | None) -> dict[str, str]:
    """They stand in where a topics file does not cover those documents."""
    rows = read_register(earlier.parts("register") if earlier else [], "doc_id", "topic_id", "increment")
    return {doc_id: topic for doc_id, topic, increment in rows_of(rows, *rows.schema.names) if increment}


def with_added(
    given: Documents, earlier: Run | None, work: Location, executor: Executor
) -> tuple[Documents, list[str]]:
    """The input, and the added documents whose ids it lacks; and the names of their parts."""
    if not (earlier and (names := earlier.manifest.get("added"))):
        return given, []
    tables = earlier.location / "documents"
    tasks = [Task(name, {0: Part(name, Census(), folders_in(tables, gold=False))}) for name in names]
    parts = sift(tasks, [part.file("documents") for part in given.parts], tables, work, executor)
    count = sum(part.census.documents for part in parts)
    notes = [f"the run keeps {count:,} added documents that the input lacks; use another --out to start without them"]
    whole = replace(given, parts=given.parts + parts, notes=given.notes + notes * bool(count))
    return whole, [part.name for part in parts]


def succeed(run: Run, earlier: Run | None, work: Location, executor: Executor) -> Run:
    """`run` is a fresh result, whose ids are the names of first members. Those stay, unless the earlier has lived."""
    documents = run.manifest["input"]["documents"]
    if earlier and not earlier.has_lived and not all(part.exists() for part in earlier.parts("clusters")):
        earlier = None
    if not earlier:
        return with_increment(run, "resolve", documents=documents)
    if earlier.is_living and not earlier.has_lived and earlier.birth == run.birth:
        same = run.with_parts(aliases=earlier.parts("aliases"))
        return same.with_values(increments=earlier.manifest["increments"])
    tag = fingerprint(run.birth, earlier.manifest["fingerprint"], earlier.next_increment)
    first = [{"number": 0, "command": "resolve", "documents": earlier.manifest["input"]["documents"]}]
    run = run.with_parts(corrections=earlier.parts("corrections")).with_values(
        increments=earlier.manifest.get("increments", first)
    )
    stage = Revise(
        work / f"revised-{tag}", run, read_corrections(run)[0], (), earlier, "keep" if earlier.has_lived else "relabel"
    )
    run, _, retired, lost, idle = revise(stage, tag, executor)
    warnings = []
    if earlier.has_lived:
        run = run.with_values(fingerprint=tag)
        warnings += [f"{lost:,} earlier ids lead nowhere, since none of their mentions was found again"] * bool(lost)
    if idle:
        warnings.append(
            f"{len(idle):,} corrections, first number {idle[0]}, name a mention that was not found again; "
            "they are kept, and have no effect"
        )
    for warning in warnings:
        executor.progress.say(f"warning: {warning}")
    return with_increment(
        run.with_values(warnings=run.manifest["warnings"] + warnings), "resolve", documents=documents, retired=retired
    )
