"""Runs `correct`. It needs no model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from pairedrl.clusters.corrections import first_contradiction
from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import Given
from pairedrl.pipeline.relinking import relinked
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.correcting import apply_corrections, overruled_among
from pairedrl.runs.corrections import CorrectedMention, Correction, documents_of, located, read_corrections, with_log
from pairedrl.runs.known_entities import KnownTable
from pairedrl.runs.lookup import mentions_named, rows_with
from pairedrl.runs.manifest import Increment
from pairedrl.runs.publishing import commit_run
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import ADDING
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import hold
from pairedrl.storage.owned import discard


class Corrected(NamedTuple):
    run: Run
    given: list[Correction]
    withdrawn: list[Correction]
    changed: int = 0
    """So many mentions have changed."""
    retired: int = 0
    joined: dict[str, str] = {}
    """These topics have now joined another."""
    warnings: list[str] = []


def _new_corrections(
    run: Run, rows: Sequence[Given], standing: Sequence[Correction], last: int
) -> dict[Correction, str]:
    """Returns those that are not yet in force, with their places. Raises unless they can hold with the `standing`."""
    named = mentions_named(run, {name for row in rows for name in (row.first, row.second)})
    new: dict[Correction, str] = {}
    for row in rows:
        if unknown := [name for name in (row.first, row.second) if name not in named]:
            raise InputError(
                f"{row.place}: the run has no mention {unknown[0]!r}; give DOC:MENTION of a row in clusters/"
            )
        first, second = CorrectedMention.of(named[row.first]), CorrectedMention.of(named[row.second])
        if first.kind != second.kind:
            raise InputError(
                f"{row.place}: {row.first} and {row.second} are an event and an entity, which never corefer"
            )
        if first == second and row.relation == "different":
            raise InputError(
                f"{row.place}: {row.first} and {row.second} are one mention, which cannot differ from itself"
            )
        new[Correction(-len(new) - 1, first, second, row.relation, run.next_increment)] = row.place
    pairs = located([*standing, *new], rows_with(run, doc_id=documents_of([*standing, *new])))
    if numbers := first_contradiction(list(pairs.values())):
        culprits = map(list(pairs).__getitem__, numbers)
        said = (
            f"{new.get(each, f'correction {each.number}')} ({each.first.name}, {each.second.name}, {each.relation})"
            for each in culprits
        )
        raise InputError(
            f"these corrections contradict each other: {'; '.join(said)}. "
            "Leave one out, or take a stored one back with --take-back NUMBER"
        )
    firsts: dict[object, Correction] = {}
    for each, pair in pairs.items():
        if pair.first != pair.second:
            firsts.setdefault((frozenset(pair[:2]), pair.is_same), each)
    kept = (each for each in firsts.values() if each in new)
    return {replace(each, number=number): new[each] for number, each in enumerate(kept, last + 1)}


def _refuse_overruled(
    run: Run, given: dict[Correction, str], kept: list[Correction], withdrawn: list[Correction]
) -> None:
    for each, (one, other) in overruled_among(run, [*kept, *given], withdrawn).items() if given else ():
        if each in given:
            raise InputError(
                f"{given[each]}: {each.first.name} and {each.second.name} would join {one!r} and {other!r}, two rows "
                "of the table of entities. Make them one row, or also call the misplaced mention different from its own"
            )


def _applied(
    run: Run, given: list[Correction], withdrawn: list[Correction], work: Location, executor: Executor
) -> Corrected:
    if not (given or withdrawn):
        return Corrected(run, given, withdrawn)
    numbers, earlier = [each.number for each in withdrawn], run.manifest.joined_topics
    tag = fingerprint(run.manifest.fingerprint, [(each.first, each.second, each.relation) for each in given], numbers)
    run = with_log(run.with_fields(fingerprint=tag), given, numbers, tag)
    run, changed, retired, *_ = apply_corrections(run, withdrawn, None, tag, work, executor)
    run = run.with_increment(Increment("correct", given=len(given), taken_back=len(withdrawn), retired=retired))
    joined = dict(sorted(run.manifest.joined_topics.items() - earlier.items()))
    return Corrected(run, given, withdrawn, changed, retired, joined)


def correct(
    out: Location,
    rows: Sequence[Given],
    take_back: Collection[int],
    executor: Executor,
    model: str | None = None,
    entities: KnownTable | None = None,
) -> Corrected:
    """Applies a table of entities, and then gives and takes back corrections. What is repeated changes nothing.

    `model` is only for an upgrade.
    """
    Run.open(out)  # Taking the lease writes, so the folder must be known as a run first.
    with hold(out / "work") as lease:
        stored, work = Run.open(out), out / "work" / ADDING
        standing, last = read_corrections(stored)
        if unknown := [number for number in take_back if number not in range(1, last + 1)]:
            raise InputError(f"{out}: has no correction {unknown[0]!r}; --list shows their numbers")
        kept = [each for each in standing if each.number not in take_back]
        withdrawn = [each for each in standing if each.number in take_back]
        given = _new_corrections(stored, rows, kept, last)
        run, retired, warnings = relinked(upgraded(stored, model, work, executor), entities, work, executor)
        _refuse_overruled(run, given, kept, withdrawn)
        done = _applied(run, list(given), withdrawn, work, executor)
        commit_run(done.run, stored, lease, executor)
        discard(work, work)
    return done._replace(retired=retired + done.retired, warnings=warnings)
