import json
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.generated import Density, generate
from pairedrl import Resolver, Result
from pairedrl.demo import ARTICLES
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents import inputs
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError, ModelError
from pairedrl.pairs.scoring import read_edges
from pairedrl.runs.run import Run
from pairedrl.storage.hashing import key_of
from tests.builders import marked, pairedrl_here
from tests.documents.boilerplate.news import STORIES
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state, typed

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOOTER = "Sign up for our morning briefing, and have the best of the Orlanth Courier sent to your inbox every day."
FIRES = [marked(name, "A [fire] in {Leeds}.", topic="t") for name in "mza"]
GIVEN = [each.model_copy(update={"topic": each.gold_topic}) for each in read_documents(DEMO / "train.jsonl")]


def stored(folder):
    """The files that a reader uses."""
    return {name: (folder / name).read_bytes() for name in Run.open(folder).file_names()}


def test_a_new_mention_takes_the_known_id_though_its_document_sorts_first(root):
    LEMMA.resolve(FIRES[:1], out=root.uri)
    result = LEMMA.add(root.uri, FIRES[1:])
    assert set(ids(result).values()) == {"m:m0", "m:m1"} and set(result.entities["entity_id"].to_pylist()) == {
        "entity:m:m1"
    }
    assert assert_is_whole(root.uri).mentions == result.mentions and len(result.mentions) == 6


def test_batches_give_the_clusters_of_one_run_and_rewrite_no_increment(tmp_path):
    documents = [each | {"topic": each["gold_topic"]} for each in generate(300, Density(4, 2, 4))]
    result, kept = LEMMA.resolve(documents[:40], out=tmp_path), {}
    for first in range(40, 300, 65):
        kept |= {name: own for name, own in stored(tmp_path).items() if name.startswith(("documents/", "increments/"))}
        result.add(documents[first : first + 65])
        assert kept.items() <= stored(tmp_path).items()
    whole = LEMMA.resolve(documents)
    assert groups(assert_is_whole(tmp_path)) == groups(whole) and groups(result, "entity_id") == groups(
        whole, "entity_id"
    )
    assert len(Run.open(tmp_path).parts("clusters")) > 1 and not (tmp_path / "work/adding").exists()


def test_documents_find_their_predicted_topics_or_open_new_ones(tmp_path):
    documents = list(generate(700))
    late = {each["gold_topic"] for each in documents[:5]}
    known = [each for each in documents[:600] if each["gold_topic"] not in late]
    result = LEMMA.resolve(known, out=tmp_path, predict={"whole_up_to": 0})
    before = ids(result, "topic_id")
    topics = {row["doc_id"]: row["topic_id"] for row in result.add(documents).mentions.to_pylist()}
    assert before.items() <= ids(result, "topic_id").items()
    assert (
        adjusted_rand_score([each["gold_topic"] for each in documents], [topics[each["id"]] for each in documents])
        > 0.9
    )
    assert not {topics[each["id"]] for each in documents[:5]} & set(before.values())


@pytest.mark.parametrize("first", [{}, {"topics": "given"}, {"topics_file": "first.csv"}])
def test_topics_from_a_file_outlast_a_repeated_resolve_and_the_files_stay_inputs(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.csv").write_text("m,t\n")
    Path("later.csv").write_text("n,u\n")
    Path("later.jsonl").write_text(json.dumps(marked("n", "A [fire].")))
    LEMMA.resolve(FIRES[:1], out="run", **first).add(Path("later.jsonl"), topics_file="later.csv")
    assert ids(LEMMA.resolve(FIRES[:1], out="run", **first), "topic_id") == {"m:m0": "t", "m:m1": "t", "n:m0": "u"}
    for file in ("later.jsonl", "later.csv"):
        assert "is one of the inputs" in pairedrl_here("export", "run", file, "--overwrite").stderr


def test_two_stories_in_one_predicted_topic_are_not_compared(tmp_path):
    texts = {
        "dam": "Engineers drained the Orlanth reservoir after the dam [failed].",
        "bank": "Halvex Bank [failed], and savers queued for their deposits.",
    }
    first = [marked(name, text.replace("[", "").replace("]", "")) for name, text in texts.items()]
    result = LEMMA.resolve(first, out=tmp_path, predict={"max_documents": 1000})
    result.add([marked(f"{name}{number}", text) for name, text in texts.items() for number in range(30)])
    assert set(ids(result, "topic_id").values()) == {"all"} and sorted(map(len, groups(result))) == [30, 30]


def test_a_known_id_is_skipped_or_with_another_text_refused(tmp_path):
    result = LEMMA.resolve(FIRES[:2], out=tmp_path)
    before, changed = stored(tmp_path), marked("z", "A [storm].")
    assert result.add(FIRES[:2]).mentions.num_rows == 4 and stored(tmp_path) == before
    with pytest.raises(InputError, match="document 'z': the run has this id with another text"):
        result.add([FIRES[2], changed])
    assert stored(tmp_path) == before and len(list((tmp_path / "documents/documents").iterdir())) == 1
    result.add([FIRES[2], changed], skip_invalid=True)
    assert result.texts["z"] == "A fire in Leeds." and "a" in result.texts and "'z'" in result.set_aside[0]


def test_another_model_reader_or_setting_is_refused(tmp_path, tiny_model, random_reader):
    result = LEMMA.resolve(FIRES[:1], out=tmp_path)
    with pytest.raises(ModelError, match="not the model that made"):
        Resolver.load(tiny_model.name).add(tmp_path, FIRES)
    with pytest.raises(ModelError, match="another reader"):
        result.add(FIRES, reader=random_reader.name)
    with pytest.raises(ConfigError, match="thresholds.event: belongs to the run"):
        result.add(FIRES, thresholds={"event": 0.1})
    assert len(Result.open(tmp_path).mentions) == 2


def test_the_command_reads_as_the_run_did_and_says_what_it_added(tmp_path, monkeypatch):
    for day, names in (("one", "ab"), ("two", "bcd")):
        rows = ({"name": name, "body": "A fire.", "mentions": FIRES[0]["mentions"][:1]} for name in names)
        (tmp_path / f"{day}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--text-column", "body", "--id-column", "name", "--model", "lemma"]
    assert not pairedrl_here("resolve", tmp_path / "one.jsonl", "--out", tmp_path / "run", *flags).returncode
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    printed = pairedrl_here("add", tmp_path / "run", tmp_path / "two.jsonl", "--no-ray").stdout
    assert "documents added: 2, which makes 4" in printed and "skipped, since the run has them: 1" in printed
    assert "new mentions: 2, of which 2 joined known clusters" in printed
    assert (
        "is one of the inputs"
        in pairedrl_here("export", tmp_path / "run", tmp_path / "two.jsonl", "--overwrite").stderr
    )


def test_a_run_may_start_empty_and_gain_a_kind(tmp_path):
    result = LEMMA.resolve([], out=tmp_path).add([marked("a", "A [fire].")]).add([{"id": "blank", "text": " "}])
    assert groups(result.add([marked("b", "The [fire] in {Leeds}.")])) == {
        frozenset({"a:m0", "b:m0"}),
        frozenset({"b:m1"}),
    }
    assert_is_whole(tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"candidates": "nearest", "nearest": {"neighbours": 2}},
        {"reader": True},
        {"reader": True, "candidates": "doubtful"},
    ],
    ids=["all", "nearest", "chained", "budget"],
)
def test_each_way_of_scoring_keeps_the_known_clusters_and_scores_only_new_pairs(
    settings, tiny_model, random_reader, tmp_path
):
    settings = settings | ({"reader": random_reader.name} if "reader" in settings else {})
    result = Resolver.load(tiny_model.name).resolve(GIVEN[::2], out=tmp_path, **settings)
    before, earlier = ids(result), Run.open(tmp_path)
    reprint = GIVEN[0].model_copy(update={"id": "0 reprint"})
    after, run = ids(result.add([*GIVEN[1::2], reprint])), Run.open(tmp_path)
    assert {after[name] for name in after.keys() - before.keys()} & set(before.values())
    renamed = [name for name, id in before.items() if after[name] != id]
    assert len(renamed) <= 0.02 * len(before) * ("doubtful" in settings.values())
    assert all(result.current_id(before[name]) == after[name] for name in renamed)
    assert_is_whole(tmp_path)
    known = {key_of(*name.rsplit(":", 1)) for name in before}
    edges = [read_edges(part) for part in run.parts("edges") if part not in earlier.parts("edges")]
    assert bool(edges) == ("doubtful" in settings.values()) and all(known.isdisjoint(each.right) for each in edges)


def test_a_paired_score_of_an_addition_is_explained_also_after_compaction(tiny_model, random_reader, tmp_path):
    settings = {"reader": random_reader.name, "candidates": "doubtful", "topics": "none"}
    result = Resolver.load(tiny_model.name).resolve(GIVEN[:3], out=tmp_path, **settings).add(GIVEN[3:6]).add(GIVEN[6:9])
    names = {key_of(*name.rsplit(":", 1)): name for name in ids(result)}
    left, right, score = (column[0] for column in read_edges(Run.open(tmp_path).parts("edges")[-1]))
    before, files = state(tmp_path), len(stored(tmp_path))
    for _ in range(2):
        assert result.explain(names[left], names[right]).scores["paired"] == score / 10_000
        result.compact()
    assert state(tmp_path) == before and len(stored(tmp_path)) <= files - 10
    assert len(result.add(GIVEN[9:12]).texts) == 12 and assert_is_whole(tmp_path)


def test_the_boilerplate_of_earlier_documents_is_ignored_in_one_new_document(tmp_path):
    documents = [marked(f"d{number}", f"{story}\n\n{FOOTER}") for number, story in enumerate(STORIES.values())]
    result = LEMMA.resolve(documents[:-1], out=tmp_path)
    assert result.boilerplate.documents == len(documents) - 1
    assert result.add(documents[-1:]).boilerplate.documents == len(documents)


def test_a_surname_keeps_its_id_when_it_gains_a_full_name_and_a_known_person_retires_it(tmp_path):
    first = [
        typed("a", "{Ames/person} met {Voss/person}.", topic="t"),
        typed("b", "{Lena Voss/person} ran.", topic="u"),
        typed("d", "{Tom Voss/person} ran.", topic="v"),
    ]
    result = LEMMA.resolve(first, out=tmp_path).add([typed("c", "{Jo Ames/person} met {Lena Voss/person}.", topic="t")])
    assert ids(result, "entity_id") == (
        {"a:m0": "entity:a:m0", "c:m0": "entity:a:m0", "d:m0": "entity:d:m0"}
        | dict.fromkeys(["a:m1", "b:m0", "c:m1"], "entity:b:m0")
    )
    assert result.aliases.to_pylist() == [{"old_id": "entity:a:m1", "cluster_id": "entity:b:m0", "increment": 1}]
    assert result.current_id("entity:a:m1") == "entity:b:m0" and result.explain("entity:a:m1", "a:m0").kind == "entity"


def test_a_repeated_resolve_keeps_added_documents_and_ids(tmp_path):
    before = ids(LEMMA.resolve(FIRES[:1], out=tmp_path).add(FIRES[1:]))
    again = LEMMA.resolve(FIRES[:1], out=tmp_path)
    assert ids(again) == before and "keeps 2 added documents" in again.warnings[0]
    assert ids(LEMMA.resolve(FIRES, out=tmp_path)) == before and not Result.open(tmp_path).warnings
    assert_is_whole(tmp_path)


def test_a_run_that_has_only_been_resolved_gets_fresh_ids_and_aliases_for_the_old(tmp_path):
    LEMMA.resolve(FIRES[:2], out=tmp_path)
    result = LEMMA.resolve(FIRES, out=tmp_path)
    assert result.mentions == LEMMA.resolve(FIRES).mentions
    assert [result.current_id(id) for id in ("m:m0", "entity:m:m1")] == ["a:m0", "entity:a:m1"]
    assert LEMMA.resolve(FIRES, out=tmp_path).aliases == result.aliases


def test_a_run_of_format_1_is_upgraded_by_compact(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "v1", tmp_path / "v1"))
    folder = Path("run")
    before = ids(Result.open(folder))
    with pytest.raises(InputError, match="`pairedrl compact` upgrades it"):
        Resolver.load("model").entities(folder)
    (folder / "aliases").write_text("mine")
    assert "aliases: PairedRL did not write this" in pairedrl_here("compact", folder).stderr
    (folder / "aliases").unlink()
    assert "upgraded from format 1" in pairedrl_here("compact", folder).stdout
    assert ids(assert_is_whole(folder)) == before


def test_the_default_model_adds_and_matches_raw_text(tmp_path):
    articles = {each.id: each for each in read_documents(ARTICLES)}
    late = articles.pop("museum-2.txt")
    result = Resolver.load().resolve(articles.values(), out=tmp_path)
    before, matched = ids(result), {row["text"]: row for row in reversed(result.match(late).to_pylist())}
    added = {row["text"]: row for row in reversed(result.add(late).mentions.to_pylist()) if row["doc_id"] == late.id}
    assert len(before.items() & ids(result).items()) > 0.98 * len(before)
    assert matched["detained"]["cluster_id"] == added["detained"]["cluster_id"]
    members = (row for row in result.mentions.to_pylist() if row["cluster_id"] == added["detained"]["cluster_id"])
    assert ("museum-1.txt", "arrested") in {(row["doc_id"], row["text"]) for row in members}
