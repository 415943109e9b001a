"""Runs `correct`. It needs no model."""

from collections.abc import Collection, Sequence
from dataclasses import astuple
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import TAKE_BACK, Given
from pairedrl.pipeline.judging import Places, new_corrections, refuse_unobeyed
from pairedrl.pipeline.relinking import relinked
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.correcting import apply_corrections
from pairedrl.runs.corrections import Correction, read_corrections, with_log
from pairedrl.runs.known_entities import KnownTable
from pairedrl.runs.manifest import Increment
from pairedrl.runs.publishing import commit_run
from pairedrl.runs.replaying import replay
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
    warnings: list[str] = []


def _applied(
    run: Run, places: Places, kept: list[Correction], withdrawn: list[Correction], work: Location, executor: Executor
) -> Corrected:
    given, numbers = list(places), [each.number for each in withdrawn]
    if not (given or withdrawn):
        return Corrected(run, given, withdrawn)
    refuse_unobeyed(replayed := replay(run, kept, withdrawn, given), places)
    tag = fingerprint(run.manifest.fingerprint, list(map(astuple, given)), numbers)
    run = with_log(run.with_fields(fingerprint=tag), given, numbers, tag)
    run, changed, retired, *_ = apply_corrections(run, withdrawn, None, tag, work, executor, replayed=replayed)
    run = run.with_increment(Increment("correct", given=len(given), taken_back=len(withdrawn), retired=retired))
    return Corrected(run, given, withdrawn, changed, retired)


def _numbers(out: Location, rows: Sequence[Given], take_back: Collection[int], last: int) -> set[int]:
    """Returns the numbers of the corrections to take back, from the rows and from the caller."""
    places = {int(row.first): f"{row.place}: the run" for row in rows if row.relation == TAKE_BACK}
    for number, place in (places | dict.fromkeys(take_back, f"{out}:")).items():
        if number not in range(1, last + 1):
            raise InputError(f"{place} has no correction {number!r}; --list shows their numbers")
    return {*places, *take_back}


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
        take_back = _numbers(out, rows, take_back, last)
        kept = [each for each in standing if each.number not in take_back]
        withdrawn = [each for each in standing if each.number in take_back]
        places = new_corrections(stored, [row for row in rows if row.relation != TAKE_BACK], kept, last)
        run, retired, warnings = relinked(upgraded(stored, model, work, executor), entities, work, executor)
        done = _applied(run, places, kept, withdrawn, work, executor)
        commit_run(done.run, stored, lease, executor)
        discard(work, work)
    return done._replace(retired=retired + done.retired, warnings=warnings)
