import json

import pytest

from pairedrl import Result
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA, typed

KNOWN = [
    typed("a", "{Lena Voss/person} [opened] {the bridge/other}.", topic="bridge"),
    typed("b", "{Halvex/organization} [sold] shares.", topic="shares"),
]
ASKED = typed("a", "{Halvex/organization} [opened] {the bridge/other} after a [storm].", topic="bridge")


def files(folder):
    return {file: (file.stat().st_mtime_ns, file.is_file() and file.read_bytes()) for file in folder.rglob("*")}


@pytest.fixture
def run(tmp_path):
    LEMMA.resolve(KNOWN, out=tmp_path / "run")
    return tmp_path / "run"


def test_the_command_gives_known_ids_or_nulls_and_changes_nothing(run, tmp_path):
    (tmp_path / "asked.jsonl").write_text(json.dumps(ASKED))
    before = files(run)
    rows = list(map(json.loads, pairedrl_here("match", run, tmp_path / "asked.jsonl", "--json").stdout.splitlines()))
    assert [(row["doc_id"], row["text"], row["cluster_id"], row["entity_id"], row["score"]) for row in rows] == [
        ("a", "Halvex", None, "entity:b:m0", None),
        ("a", "opened", "a:m1", None, 1),
        ("a", "the bridge", "a:m2", "entity:a:m2", 1),
        ("a", "storm", None, None, None),
    ]
    printed = pairedrl_here("match", run, tmp_path / "asked.jsonl").stdout
    assert (
        "a: 3 of 4 mentions refer to something known" in printed and "Halvex -> entity:b:m0 (Halvex, in 1 of" in printed
    )
    assert files(run) == before


def test_an_article_of_no_known_topic_still_finds_known_names(root):
    LEMMA.resolve(KNOWN, out=root.uri)
    asked = typed("x", "{Ms Voss/person} [sold] fish, said {Lena Voss/person}.", topic="fish")
    rows = LEMMA.match(root.uri, asked).to_pylist()
    assert [(row["topic_id"], row["cluster_id"], row["entity_id"]) for row in rows] == [
        (None, None, "entity:a:m0"),
        (None, None, None),
        (None, None, "entity:a:m0"),
    ]
    assert LEMMA.match(root.uri, []).num_rows == 0


def test_an_open_run_reads_its_index_once_and_again_only_after_a_change(run, monkeypatch):
    result, reads, read = Result.open(run), [], Location.reader
    monkeypatch.setattr(Location, "reader", lambda file: reads.append(file) or read(file))
    [index] = Run.open(run).parts("index")
    assert result.match(ASKED) == result.match(ASKED) and reads.count(index) == 1
    LEMMA.add(run, [typed("c", "A [storm].", topic="bridge")])
    assert result.match(ASKED)["cluster_id"][3].as_py() == "c:m0"
