"""Runs of formats 1 and 5 are upgraded with every id, whatever breaks that off. Any other manifest is refused."""

import itertools
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pairedrl import Result
from pairedrl.clusters.tables import CLUSTER_SUMMARY, EVENTS
from pairedrl.errors import InputError
from pairedrl.runs import upsert
from pairedrl.runs.manifest import RUN_FORMAT
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.topics import partitioning
from tests.answers.report.reading import clusters_in, data_of
from tests.builders import Interrupted, breaking, marked
from tests.pipeline.invariants import LEMMA, assert_is_whole, ids, state, typed
from tests.pipeline.test_interrupted import KILLED
from tests.pipeline.test_match import files

FIXTURES = Path(__file__).parents[1] / "fixtures"
UPGRADES = {"add": lambda result: result.add([]), "correct": Result.correct, "compact": Result.compact}


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copies a fixture's run. Format 1 names its networks from the working directory."""
    monkeypatch.chdir(FIXTURES / "v1")
    numbers = itertools.count()
    return lambda name: shutil.copytree(FIXTURES / name / "run", tmp_path / str(next(numbers)))


def unordered(tables):
    return [sorted(rows, key=repr) for rows in tables]


def lasting(tables):
    """An upgrade gives each entity its clean names, says whether it has one, and describes each event anew."""
    changed = {"name", "names", "is_named"} | {*EVENTS.names} - {*CLUSTER_SUMMARY.names}
    return unordered([[{key: row[key] for key in row if key not in changed} for row in rows] for rows in tables])


def contents(folder, names):
    return {name: (folder / name).read_bytes() for name in names}


def test_format_1_keeps_every_id_and_label(copy):
    def named(result):
        return ids(result), ids(result, "topic_id"), {row["cluster_id"]: row["label"] for row in rows(result)}

    def rows(result):
        return result.summary.to_pylist()

    before = named(Result.open(folder := copy("v1")))
    Result.open(folder).compact()
    assert Run.open(folder).manifest.format == RUN_FORMAT and named(assert_is_whole(folder)) == before


@pytest.mark.parametrize(
    ("name", "command", "multiplies"),
    [("v5", "add", False), ("v5", "correct", False), ("v5", "compact", True)]
    + [("v5-small", "compact", False), ("v5-small", "correct", True)],
)
def test_format_5_keeps_every_row_id_and_correction(copy, name, command, multiplies, monkeypatch):
    old = Run.open(folder := copy(name))
    before, corrections = state(folder), Result.open(folder).corrections
    if multiplies:
        monkeypatch.setattr(partitioning, "_STORED_MENTIONS", old.manifest.mentions // 4)
        monkeypatch.setattr(upsert, "_PER_ENTITY_PARTITION", 2)
    UPGRADES[command](Result.open(folder))
    new = Run.open(folder)
    assert (old.manifest.format, new.manifest.format) == (5, RUN_FORMAT)
    assert (new.count("clusters") > 1) == (new.count("entities") > 1) == multiplies
    assert lasting(state(folder)) == lasting(before)
    assert assert_is_whole(folder).corrections == corrections


def test_format_5_takes_documents_and_gives_back_a_correction_alike_in_one_partition_and_in_many(copy, monkeypatch):
    def changed(folder):
        result = Result.open(folder).add([typed("e", "{Jo Ames/person} was [arrested].", topic="t")])
        result.correct(take_back=1)
        return unordered(state(folder))

    in_one = changed(copy("v5"))
    monkeypatch.setattr(partitioning, "_STORED_MENTIONS", 2)
    monkeypatch.setattr(upsert, "_PER_ENTITY_PARTITION", 2)
    assert changed(folder := copy("v5")) == in_one and Run.open(folder).count("names") > 1


def test_format_5_answers_as_it_is_what_it_answers_once_upgraded(copy, tmp_path):
    def answers(folder):
        result, report = Result.open(folder), tmp_path / f"{folder.name}.html"
        result.report(report)
        asked = typed("x", "{Jo Ames/person} was [arrested].", topic="t")
        entity = result.entities["entity_id"][0].as_py()
        rows = (result.find(query) for query in ("ames", "detained", entity))
        found = [[(row.get("entity_id") or row["cluster_id"], row["mentions"]) for row in each] for each in rows]
        return result.match(asked).to_pylist(), found, result.explain(entity, "b:m0"), clusters_in(data_of(report))

    before = files(folder := copy("v5"))
    matched, found, _, clusters = old = answers(folder)
    assert files(folder) == before
    assert all(row["cluster_id"] for row in matched) and all(found) and clusters
    Result.open(upgraded := copy("v5")).compact()
    assert answers(upgraded) == old


@pytest.mark.parametrize(("name", "stride"), [("v5", 1), ("v1", 5), pytest.param("v1", 1, marks=pytest.mark.soak)])
def test_an_upgrade_that_breaks_off_at_any_write_leaves_the_old_run_and_can_finish(copy, name, stride, monkeypatch):
    old = Run.open(finished := copy(name))
    before = contents(finished, old.file_names())
    Result.open(finished).compact()
    after, formats = state(finished), set()
    public = contents(finished, Run.open(finished).public_files())
    for last in itertools.count(0, stride):
        folder = copy(name)
        with monkeypatch.context() as patch, suppress(Interrupted):
            steps = itertools.count()
            for method in ("writer", "rename"):
                patch.setattr(Location, method, breaking(getattr(Location, method), steps, last))
            Result.open(folder).compact()
            break
        formats.add(format := Run.open(folder).manifest.format)
        assert state(folder) == after if format == RUN_FORMAT else contents(folder, before) == before
        Result.open(folder).compact()
        assert state(folder) == after and contents(folder, public) == public
    assert last > 15 and formats == {old.manifest.format, RUN_FORMAT}


def test_an_upgrade_that_is_killed_leaves_the_old_run_and_is_finished_later(copy):
    folder = copy("v5")
    tables, before = state(folder), contents(folder, Run.open(folder).file_names())
    assert subprocess.run([sys.executable, "-c", KILLED, "manifest", "compact", folder]).returncode == -signal.SIGKILL
    assert contents(folder, before) == before and (folder / "current/entity_counts").exists()
    Result.open(folder).compact()
    assert Run.open(folder).manifest.format == RUN_FORMAT and assert_is_whole(folder)
    assert lasting(state(folder)) == lasting(tables)


@pytest.mark.parametrize("format", [2, 3, 4])
def test_a_format_that_no_release_wrote_is_refused_and_left_alone(copy, format):
    file = (folder := copy("v5")) / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": format}))
    before = files(folder)
    for command in (Result.open, lambda out: LEMMA.resolve([marked("a", "A [fire].")], out=out, overwrite=True)):
        with pytest.raises(InputError, match=f"has format {format}; no release wrote it, so resolve into a new folder"):
            command(folder)
    assert files(folder) == before


NEEDED = ["format", "fingerprint", "input", "model", "config", "thresholds", "topics", "counts", "parts"]
NEEDED_SINCE_5 = ["increments", "added", "joined_topics", "entities"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [("v1", NEEDED), ("v5", [*NEEDED, *NEEDED_SINCE_5, "birth"])]
    + [("today", [*NEEDED, *NEEDED_SINCE_5, "base_fingerprint", "precision"])],
)
def test_a_manifest_with_a_missing_or_mistyped_key_is_named(copy, name, keys, tmp_path):
    if name == "today":
        LEMMA.resolve([marked("a", "A [fire].")], out=(folder := tmp_path / "run"))
    else:
        folder = copy(name)
        (folder / "work").mkdir(exist_ok=True)
        (folder / "work/made-by-pairedrl").touch()
    stored = json.loads((file := folder / "manifest.json").read_text())
    for key in keys:
        without = {other: value for other, value in stored.items() if other != key}
        for damaged in (without, stored | {key: None}, stored | {key: [1.5]}):
            file.write_text(json.dumps(damaged))
            with pytest.raises(InputError, match=f"{re.escape(str(file))}: not the manifest of a run"):
                Run.open(folder)
                pytest.fail(f"{key} may be {damaged.get(key, 'missing')}")
