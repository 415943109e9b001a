"""Candidates, copies, the budget and large-corpus topics, through the whole pipeline."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.generated import generate, word
from pairedrl import Resolver
from pairedrl.cli.summaries import describe_estimate, describe_run
from pairedrl.clusters import linker
from pairedrl.config import ResolveConfig
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.inputs import open_input
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError, StorageError
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.models import Model
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.runs.manifest import ScoredRecord
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.storage.lease import hold
from tests.builders import marked
from tests.pipeline.test_resolve import LEMMA, groups, rows, score_files

TRAIN = str(DEMO / "train.jsonl")


@pytest.fixture
def trained(tiny_model):
    return Resolver.load(str(tiny_model.location))


def plan(model, out, source=TRAIN, **settings):
    config = ResolveConfig(model=str(model.location), **{"topics": "none"} | settings)
    return ResolveJob.plan(config, open_input(source, config.input), Location.of(out))


def run(job):
    with hold(job.work) as lease:
        return job.run(Executor(), lease)


@pytest.mark.parametrize("candidates", ["all", "nearest"])
def test_a_dry_run_counts_what_the_job_then_scores(tiny_model, tmp_path, candidates):
    job = plan(tiny_model, tmp_path, candidates=candidates, nearest={"support": 0})
    estimate = job.estimate(Executor())
    assert not score_files(tmp_path) and not (tmp_path / "manifest.json").exists()
    scored = run(job).manifest.scored
    cost = estimate.cost
    assert (cost.passes, cost.mention_pairs) == (scored.sentence_pairs, scored.mention_pairs)
    kinds = Counter(mention.kind for each in read_documents(TRAIN) for mention in each.mentions)
    assert estimate.mention_pairs == sum(count * (count - 1) // 2 for count in kinds.values())
    assert (cost.mention_pairs == estimate.mention_pairs) == (candidates == "all")
    text = "\n".join(describe_estimate(job, estimate))
    assert all(each in text for each in ("'all': 32 documents", f"passes: {cost.passes:,}", "time to score: about"))


def test_auto_scores_all_pairs_up_to_its_limit_and_says_where_it_did_not(tiny_model, tmp_path):
    whole = run(plan(tiny_model, tmp_path, nearest={"above_passes": 1000}))
    assert "nearest" not in "".join(describe_run(whole))
    sentences, few = whole.manifest.scored.sentences, {"above_passes": 10, "neighbours": 4, "support": 2}
    partial = run(plan(tiny_model, tmp_path, nearest=few))
    assert "nearest pairs only, not all, in 1 topic: 'all'" in "".join(describe_run(partial))
    assert partial.manifest.scored.sentence_pairs <= 8 * sentences < whole.manifest.scored.sentence_pairs
    assert len(partial.clusters()) == sum(len(each.mentions) for each in read_documents(TRAIN))


def test_a_job_over_budget_is_refused_before_any_pass(tiny_model, tmp_path):
    job = plan(tiny_model, tmp_path, candidates="all", max_passes=100)
    with pytest.raises(InputError, match="the budget is 100; use --candidates nearest.*--set max_passes=") as refused:
        run(job)
    assert not score_files(tmp_path)
    assert str(refused.value) in "".join(describe_estimate(job, job.estimate(Executor())))
    with pytest.raises(InputError, match="topic 'all' has .* mentions of one kind.*use --candidates nearest"):
        run(plan(tiny_model, tmp_path, candidates="all", max_topic_mentions=50))


def test_a_new_threshold_reuses_the_neighbours_scores(tiny_model, tmp_path):
    run(plan(tiny_model, tmp_path, candidates="nearest", thresholds={"event": 1, "entity": 1}))
    before = score_files(tmp_path)
    again = run(plan(tiny_model, tmp_path, candidates="nearest", thresholds={"event": 0, "entity": 0}))
    after = score_files(tmp_path)
    assert before and {file: after[file] for file in before} == before
    assert len({file.parent for file in after}) > 1 and again.manifest.counts["event"].clusters == 1


@pytest.mark.parametrize("candidates", ["all", "nearest"])
def test_copies_cost_one_pass_and_follow_their_originals(trained, tmp_path, candidates):
    documents = list(read_documents(TRAIN))[:12]
    copies = [documents[0].model_copy(update={"id": f"zz{number}"}) for number in range(30)]
    settings = {"topics": "none", "candidates": candidates, "nearest": {"support": 0}}
    for name, threshold in (("joined", 0), ("apart", 1)):
        settings["thresholds"] = {"event": threshold, "entity": threshold}
        plain = rows(trained.resolve(documents, out=tmp_path / "plain", **settings))
        copied = rows(trained.resolve(documents + copies, out=tmp_path / "copied", **settings))
        cluster_of = {(row["doc_id"], row["mention_id"]): row["cluster_id"] for row in copied}
        assert all(cluster_of[row["doc_id"], row["mention_id"]] == row["cluster_id"] for row in plain)
        for copy, mention in product(copies, documents[0].mentions):
            assert (cluster_of[copy.id, mention.id] == cluster_of[documents[0].id, mention.id]) == (name == "joined")
    before, after = (Run.open(tmp_path / name).manifest.scored for name in ("plain", "copied"))
    assert after.sentence_pairs - before.sentence_pairs == after.copies / 30 >= 1


def test_a_model_that_reads_position_tells_a_repeated_sentence_from_a_copy(trained, tmp_path):
    trained.resolve([marked("a", "It [hit]. It [hit]. It [hit].")], out=tmp_path)
    assert Run.open(tmp_path).manifest.scored == ScoredRecord(sentences=3, copies=0, sentence_pairs=3, mention_pairs=3)


def test_the_baseline_is_exact_whichever_pairs_are_scored():
    documents = list(generate(30))
    words = Counter((m["kind"], each["text"][m["start"] : m["end"]]) for each in documents for m in each["mentions"])
    results = [LEMMA.resolve(documents, topics="none", candidates=mode) for mode in ("all", "nearest")]
    assert rows(results[0]) == rows(results[1])
    assert sorted(results[0].summary["mentions"].to_pylist()) == sorted(words.values())


class OneMistake:
    """Knows the two stories by their trigger, but links the first document of each."""

    def score(self, segments, left, right):
        triggers, firsts = (
            segments.token_ids[segments.token_offsets[:-1]],
            np.isin(segments.documents, [key_of("0-0"), key_of("1-0")]),
        )
        scores = np.where(triggers[left] == triggers[right], 0.9, np.where(firsts[left] & firsts[right], 0.8, 0.1))
        return ScoredPairs.of(segments.keys[left], segments.keys[right], scores)


def test_under_nearest_one_false_edge_does_not_join_two_large_clusters(trained, monkeypatch):
    monkeypatch.setattr(Model, "load_scorer", lambda self, precision: OneMistake())
    draw, documents = random.Random(0), []
    for story, (trigger, letters) in enumerate([("fire", "bcdefghijklm"), ("storm", "nopqrstuvwxy")]):
        for number in range(60):
            words = " ".join(2 * letter for letter in draw.sample(letters, 5)) + ("" if number else " quake mayor")
            documents.append(marked(f"{story}-{number}", f"[{trigger}] {words}"))
    settings = {"topics": "none", "candidates": "nearest", "thresholds": {"event": 0.5}}
    sizes = [
        trained.resolve(documents, nearest={"neighbours": 6, "support": support}, **settings).summary["mentions"]
        for support in (0, 4)
    ]
    assert [each.to_pylist() for each in sizes] == [[120], [60, 60]]


def topics_of(result):
    return {row["doc_id"]: row["topic_id"] for row in result.mentions.to_pylist()}


def test_large_corpus_topics_recover_the_stories_in_any_order_and_keep_copies_together():
    documents = list(generate(600))
    documents += [documents[0] | {"id": f"copy{number}"} for number in range(20)]
    documents += [marked("blank", "[!]"), marked("alone", f"[{word(10**7)}]")]
    settings = {"predict": {"whole_up_to": 100, "max_documents": 30}}
    found = topics_of(LEMMA.resolve(documents, **settings))
    assert found == topics_of(LEMMA.resolve(random.Random(0).sample(documents, len(documents)), **settings))
    true, predicted = zip(*((each["gold_topic"], found[each["id"]]) for each in documents[:600]), strict=True)
    assert adjusted_rand_score(true, predicted) > 0.8 and max(Counter(predicted).values()) <= 30
    assert {found[f"copy{number}"] for number in range(20)} == {found[documents[0]["id"]]}
    assert (found["blank"], found["alone"]) == ("blank", "alone")


def test_a_story_reprinted_past_the_cap_is_split_into_few_topics():
    documents = list(generate(200))
    text = documents[0]["text"]
    documents += [documents[0] | {"id": f"r{at}", "text": f"{text} {word(10**7 + at)}"} for at in range(300)]
    found = topics_of(LEMMA.resolve(documents, predict={"whole_up_to": 0, "max_documents": 50}))
    assert 6 <= len({topic for name, topic in found.items() if name.startswith("r")}) <= 15


def test_linking_a_few_groups_at_a_time_changes_nothing(trained, monkeypatch):
    documents = list(read_documents(TRAIN))
    at_once = rows(trained.resolve(documents))
    monkeypatch.setattr(linker, "_EDGES_AT_ONCE", 20)
    assert rows(trained.resolve(documents)) == at_once


def test_a_failure_while_the_result_is_published_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    earlier = LEMMA.resolve(generate(130), topics="document", out=tmp_path)

    def write_all_but_one(file, write=Location.writer):
        if file.parent.name.startswith("public-") and file.name == "part-00001.parquet":
            raise StorageError("no space left")
        return write(file)

    monkeypatch.setattr(Location, "writer", write_all_but_one)
    with pytest.raises(StorageError):
        LEMMA.resolve(generate(130, seed=1), topics="document", out=tmp_path, overwrite=True)
    assert Run.open(tmp_path).clusters() == earlier.mentions and len(list(Run.open(tmp_path).documents())) == 130


@pytest.mark.parametrize(("texts", "topics"), [(["[!]"], "0"), (["[!]", "[?]"], "01"), (["[Fire]", "[Fire]"], "0")])
def test_large_corpus_topics_take_a_corpus_with_hardly_a_word(texts, topics):
    documents = [marked(str(number), text) for number, text in enumerate(texts)]
    assert set(topics_of(LEMMA.resolve(documents, predict={"whole_up_to": 0})).values()) == set(topics)


def test_input_order_changes_nothing_under_nearest(trained):
    documents = list(read_documents(TRAIN))
    settings = {"topics": "none", "candidates": "nearest", "nearest": {"neighbours": 3}}
    result = trained.resolve(documents, **settings)
    assert groups(result) and rows(result) == rows(trained.resolve(documents[::-1], **settings))
