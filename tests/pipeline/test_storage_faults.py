"""Whichever single read, listing or write fails, a run keeps every document and correction."""

import random
import re
import shutil
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from pairedrl import Result
from pairedrl.errors import StorageError
from pairedrl.runs.run import Run
from pairedrl.storage import Location, lease
from tests.pipeline.invariants import LEMMA, assert_is_whole, state, typed

DOCUMENTS = [typed(name, "{Jo Ames/person} saw a [fire] and a [blaze].", topic="t") for name in "abcd"]
COMMANDS = {
    "resolve": lambda run: LEMMA.resolve(DOCUMENTS[:2], out=run, thresholds={"event": 0.4}),
    "add": lambda run: Result.open(run).add(DOCUMENTS),
    "correct": lambda run: Result.open(run).correct([("a:m0", "b:m0", "different")]),
    "compact": lambda run: Result.open(run).compact(),
}
CALLS = ("_type", "stamp", "_listed", "files", "reader", "writer", "rename", "remove_file", "remove_empty_folders")
"""Every access to a storage goes through one of these methods of `Location`."""
REPEATED = 6
"""After so many of the failures, chosen by a seed, the command is also repeated."""


@contextmanager
def watched(run, failing=None):
    """Yields the calls to the storage, each with its file and its number among its like. The call `failing` fails."""
    calls, counts, lock = [], Counter(), threading.Lock()

    def watching(name, method):
        def call(file, *arguments, **options):
            key = name, re.sub("[0-9a-f]{32}", "*", file.path.removeprefix(str(run)))
            with lock:
                counts[key] += 1
                calls.append(made := (*key, counts[key]))
            if made == failing:
                raise StorageError(f"cannot reach {file}: 503 Service Unavailable")
            return method(file, *arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in CALLS:
            patch.setattr(Location, name, watching(name, getattr(Location, name)))
        yield calls


def holdings(run):
    result, files = Result.open(run), set(Location.of(run).files())
    assert files.issuperset(Run.open(run).file_names())
    return result.texts, result.corrections


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_each_call_to_the_storage_fails_in_turn(command, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 600)
    monkeypatch.setattr(lease, "_MISSED_BEATS", 0)
    start, run, change = tmp_path / "start", tmp_path / "run", COMMANDS[command]
    LEMMA.resolve(DOCUMENTS[:1], out=start).add(DOCUMENTS[1:2]).add(DOCUMENTS[2:3]).correct([("b:m1", "c:m2", "same")])
    with watched(shutil.copytree(start, run)) as calls:
        change(run)
    before, after, finished = holdings(start), holdings(run), state(run)
    assert set(before[0]) == set("abc") <= set(after[0]) and before[1] == after[1][:1] != []
    assert {name for name, *_ in calls} >= set(CALLS) - {"stamp"}

    repeated = random.Random(0).sample(sorted(calls), REPEATED)
    for failing in calls:
        shutil.rmtree(run)
        has_ended = False
        with watched(shutil.copytree(start, run), failing) as made, suppress(StorageError):
            change(run)
            has_ended = True
        assert failing in made and holdings(run) in (before, after), failing
        if failing in repeated:
            change(run)
            assert_is_whole(run)
        if has_ended or failing in repeated:
            assert state(run) == finished, failing
