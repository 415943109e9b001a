"""`changes` gives what a copy of the tables needs, and no more."""

import json
import shutil
from pathlib import Path

import pytest

from pairedrl import Result
from pairedrl.errors import InputError
from pairedrl.runs import changes
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA, replayed, tables, typed


def day(name, topic="t"):
    return [typed(name, "{Jo Ames/person} saw a [fire].", topic=topic)]


def test_the_command_prints_each_row_that_differs_once(tmp_path):
    result = LEMMA.resolve(day("a") + day("b", "u"), out=tmp_path)
    copy = tables(result)
    result.add(day("c")).add(day("d")).remove(["b", "d"])
    ended = pairedrl_here("changes", tmp_path, "--since", 0, "--json")
    lines = list(map(json.loads, ended.stdout.splitlines()))
    assert replayed(copy, lines) == tables(result) and "up to increment 3" in ended.stderr
    assert pairedrl_here("changes", tmp_path, "--since", 0).stdout.splitlines() == [
        "changed topics   t [Jo Ames saw a fire.]",
        "deleted topics   u",
        "added   articles c [Jo Ames saw a fire.]",
        "deleted articles b",
        "changed entities entity:a:m0 [Jo Ames]",
        "changed events   a:m1 [fire]",
        "deleted events   b:m1",
        *(f"changed clusters {name}" for name in ("a:m0 [Jo Ames]", "a:m1 [fire]")),
        *(f"added   clusters {name}" for name in ("c:m0 [Jo Ames]", "c:m1 [fire]")),
        *(f"deleted clusters b:m{at}" for at in (0, 1)),
    ]
    assert pairedrl_here("changes", tmp_path, "--latest").stdout == "3\n" and not list(LEMMA.changes(tmp_path, 3))
    assert "has no increment 4" in pairedrl_here("changes", tmp_path, "--since", 4).stderr


def test_a_long_log_is_read_in_passes_and_compact_keeps_its_end(root, monkeypatch):
    monkeypatch.setattr(changes, "_PASS_BYTES", 1000)
    monkeypatch.setattr(changes, "KEPT_INCREMENTS", 2)
    result = LEMMA.resolve(day("a"), out=root.uri).add(day("b"))
    copy = tables(result)
    result.add(day("c", "u")).remove("a").compact()
    assert replayed(copy, result.changes(1)) == tables(result)
    with pytest.raises(InputError, match="since increment 1 only, .* go on from increment 3"):
        result.changes(0)


def test_a_run_of_format_5_has_its_changes_from_its_upgrade_on(tmp_path):
    result = Result.open(shutil.copytree(Path(__file__).parents[1] / "fixtures/v5/run", tmp_path / "run"))
    copy, last = tables(result), result.increment
    with pytest.raises(InputError, match="earlier versions kept none"):
        result.changes(last - 1)
    assert not list(result.changes(last))
    assert replayed(copy, result.compact().add(day("new")).changes(last)) == tables(result)
