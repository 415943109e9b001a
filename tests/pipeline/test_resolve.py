import random
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.generated import generate
from pairedrl import Resolver
from pairedrl.arguments.stage import Label
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError
from pairedrl.mentions.reader.stage import Read
from pairedrl.pairs.scoring import Score
from pairedrl.runs.run import Run
from pairedrl.topics.file import read_topics_file
from tests.builders import marked

LEMMA = Resolver.load("lemma")
NEWS = [
    marked("a", "Police [arrested] {Ames}. A [fire] followed.", topic="x"),
    marked("b", "They [arrest] {Ames} today.", topic="x"),
    marked("c", "Officers [arrested] {Bell}.", topic="y"),
]


@pytest.fixture(params=["lemma", "trained"])
def resolver(request):
    return LEMMA if request.param == "lemma" else Resolver.load(str(request.getfixturevalue("tiny_model").location))


def groups(result):
    table = result.to_pandas()
    members = table.assign(name=table.doc_id + table.mention_id).groupby("cluster_id").name
    return sorted(" ".join(names) for _, names in members if len(names) > 1)


def rows(result):
    return sorted(result.mentions.to_pylist(), key=lambda row: (row["doc_id"], row["mention_id"]))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["am0 bm0", "am1 bm1"]),
        ({"kind": "event"}, ["am0 bm0"]),
        ({"topics": "none"}, ["am0 bm0 cm0", "am1 bm1"]),
        ({"topics": "predict"}, ["am0 bm0 cm0", "am1 bm1"]),
        ({"topics": "document"}, []),
        ({"thresholds": {"event": 1}}, ["am1 bm1"]),
    ],
)
def test_clusters_follow_topics_kinds_and_thresholds(settings, expected):
    assert groups(LEMMA.resolve(NEWS, **settings)) == expected


def test_a_topics_file_overrides_the_documents_and_must_cover_them(tmp_path):
    file = tmp_path / "topics.csv"
    file.write_text("\ufeffMy topics\r\n\r\nTopic;Doc ID\r\n1;a\r\n2;b\r\n1; c\r\n9;elsewhere\r\n")
    assert groups(LEMMA.resolve(NEWS, topics_file=str(file))) == ["am0 cm0"]
    file.write_text("a,1\nb,1\n")
    with pytest.raises(InputError, match="no topic for 1 of the documents, such as 'c'"):
        LEMMA.resolve(NEWS, topics_file=str(file))
    file.write_text("a,1\nb,1\na,2\n")
    with pytest.raises(InputError, match="line 3: document 'a' already has"):
        read_topics_file(str(file))


def test_the_run_opens_in_pandas_and_holds_no_gold(tmp_path):
    documents = list(read_documents(DEMO / "train.jsonl"))
    LEMMA.resolve(documents, out=tmp_path)
    table, summary = pd.read_parquet(tmp_path / "clusters"), pd.read_parquet(tmp_path / "cluster_summary")
    columns = "doc_id mention_id kind start end text topic_id cluster_id confidence type entity_id"
    assert " ".join(table.columns) == columns
    expected = {(each.id, m.id, each.text[m.start : m.end]) for each in documents for m in each.mentions}
    assert sorted(zip(table.doc_id, table.mention_id, table.text, strict=True)) == sorted(expected)
    assert dict(zip(summary.cluster_id, summary.mentions, strict=True)) == table.cluster_id.value_counts().to_dict()
    smallest = table.sort_values(["doc_id", "start", "end"]).groupby("cluster_id").first()
    assert (smallest.index == smallest.doc_id + ":" + smallest.mention_id).all()
    run = Run.open(tmp_path)
    assert run.manifest.topics.source == "predict"
    assert not any(each.gold_topic or any(m.cluster for m in each.mentions) for each in run.documents())


def test_input_order_changes_nothing(resolver):
    documents = list(read_documents(DEMO / "test.jsonl"))
    shuffled = [
        each.model_copy(update={"mentions": each.mentions[::-1]}) for each in random.Random(0).sample(documents, 10)
    ]
    result = resolver.resolve(documents)
    assert groups(result) and rows(result) == rows(resolver.resolve(shuffled))


@pytest.mark.parametrize(
    "documents",
    [
        [],
        [{"id": "a", "text": ""}],
        [marked("a", "No mention.")],
        [marked("a", "[Fire]")],
        [marked("a", "[ ]"), marked("b", "[\u200b] [😀]")],
        [marked("a", "“Cafe\u0301”\t\t[burned].\r\n\r\n<s> It [ended. Then] </s> un[do]ne <mask>")],
        [marked("a", " ".join("[fire]" if number % 500 == 0 else "word" for number in range(5000)))],
        [marked("a", "A [fire] and a [fire].", sentences=[[0, 1]])],
    ],
    ids=["nothing", "empty", "no mention", "one word", "blank", "odd characters", "long sentence", "outside sentences"],
)
def test_awkward_inputs_keep_every_mention_and_its_text(resolver, documents):
    expected = [
        (each["id"], m["id"], each["text"][m["start"] : m["end"]])
        for each in documents
        for m in each.get("mentions", [])
    ]
    assert [(row["doc_id"], row["mention_id"], row["text"]) for row in rows(resolver.resolve(documents))] == expected


def test_two_mentions_on_one_span_stay_two():
    document = marked("a", "A [fire].")
    document["mentions"].append(document["mentions"][0] | {"id": "again"})
    assert groups(LEMMA.resolve([document])) == ["aagain am0"]


def test_ids_with_colons_cannot_give_two_clusters_one_name():
    one, other = marked("a:b", "[Fire]"), marked("a", "[Storm]")
    one["mentions"][0]["id"], other["mentions"][0]["id"] = "c", "b:c"
    assert (
        len(LEMMA.resolve([one, other]).summary)
        == len({row["cluster_id"] for row in rows(LEMMA.resolve([one, other]))})
        == 2
    )


def score_files(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).glob("work/scores-*/*.parquet")}


def networks_run(folder):
    """Returns the titles of the stages with a network that the last `resolve` had to run."""
    return Run.open(folder).manifest.stage_seconds.keys() & {stage.title for stage in (Read, Label, Score)}


def test_a_rerun_keeps_whole_parts_redoes_a_truncated_one_and_never_mixes_inputs(tmp_path):
    documents = list(generate(20))
    settings = {"out": tmp_path, "topics": "none", "candidates": "all"}
    first = rows(LEMMA.resolve(documents, **settings))
    before = score_files(tmp_path)
    assert not groups(LEMMA.resolve(documents, **settings, thresholds={"event": 1, "entity": 1}))
    assert score_files(tmp_path) == before and len(before) > 1

    damaged = min(before)
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert rows(LEMMA.resolve(documents, **settings)) == first
    assert [file for file, time in score_files(tmp_path).items() if time != before[file]] == [damaged]

    LEMMA.resolve(NEWS, out=tmp_path, overwrite=True)
    assert (
        set(pd.read_parquet(tmp_path / "clusters").doc_id)
        == {each.id for each in Run.open(tmp_path).documents()}
        == set("abc")
    )


def test_refusals_name_the_way_out():
    with pytest.raises(InputError, match="document 'd': topics `given` needs its `topic`"):
        LEMMA.resolve([*NEWS, marked("d", "[Fire]")], topics="given")


@pytest.mark.parametrize("name", ["clusters", "manifest.json", "work/notes.txt"])
def test_a_folder_of_the_users_own_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(ConfigError, match="holds something else"):
        LEMMA.resolve(NEWS, out=tmp_path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / name]
