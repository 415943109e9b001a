"""Resolving on a budget. The networks are tiny and the reader's weights random, so only the method is tested."""

import json
import random
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.answers.explain import explain
from pairedrl.cli.summaries import describe_estimate, describe_run
from pairedrl.config import ResolveConfig
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError
from pairedrl.pairs.models import Model
from pairedrl.pipeline.plan import choose_blend
from pairedrl.runs.run import Run
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from tests.builders import marked, pairedrl_here
from tests.pipeline.test_chains import PRONOUNS, RAW, clusters_of
from tests.pipeline.test_resolve import rows, score_files
from tests.pipeline.test_scale import plan, run

GIVEN = list(read_documents(DEMO / "train.jsonl"))
LOOSE = {"event": {"middle": 0.1}, "entity": {"middle": 0.1}}
"""All that is at all alike is one."""


@pytest.fixture
def resolve(tiny_model, random_reader):
    defaults = {"reader": random_reader.name, "candidates": "doubtful", "topics": "none"}
    return lambda documents, **settings: Resolver.load(tiny_model.name).resolve(documents, **defaults | settings)


@pytest.mark.parametrize("budget", [0.5, 1, 3])
def test_the_passes_stay_within_the_budget_and_cross_documents(resolve, tmp_path, budget):
    result = resolve(GIVEN, passes_per_sentence=budget, out=tmp_path)
    scored, edges = Run.open(tmp_path).manifest.scored, pd.read_parquet(tmp_path / "increments/edges")
    assert budget * scored.sentences / 2 < scored.sentence_pairs <= budget * scored.sentences
    documents = {key_of(row["doc_id"], row["mention_id"]): row["doc_id"] for row in rows(result)}
    assert len(edges) == scored.mention_pairs and (edges.left.map(documents) != edges.right.map(documents)).all()
    assert f"within a budget of {budget:g} for each" in "".join(describe_run(Run.open(tmp_path)))


def test_a_limit_for_each_document_caps_the_budget(resolve, tmp_path):
    resolve(GIVEN, passes_per_sentence=8, blend={"passes_per_document": 0.5}, out=tmp_path)
    assert Run.open(tmp_path).manifest.scored.sentence_pairs == len(GIVEN) // 2
    assert "and at most 0.5 for each document" in "".join(describe_run(Run.open(tmp_path)))


@pytest.mark.parametrize(
    ("settings", "passes"),
    [({}, 80), ({"passes_per_sentence": 1}, 200), ({"blend": {"passes_per_sentence": 2}}, 400)],
)
def test_a_budget_that_the_user_names_lifts_the_models_limit(settings, passes):
    assert choose_blend(ResolveConfig(**settings), Model.open("small"), True).budget(200, 10) == passes


def test_documents_without_mentions_have_a_budget_of_their_own(resolve, tmp_path):
    blend = {"passes_per_sentence": 1, "passes_per_found_sentence": 0}
    for name, documents in ("given", GIVEN), ("raw", RAW):
        resolve(documents, blend=blend, out=tmp_path / name)
        assert bool(Run.open(tmp_path / name).manifest.scored.sentence_pairs) == (name == "given")


def test_a_small_topic_has_all_its_pairs_read_and_that_is_foretold(resolve, tiny_model, random_reader, tmp_path):
    documents = [marked(name, f"The {name} [fell]. The {name} [rose].") for name in ("mill", "bank", "wall")]
    (source := tmp_path / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
    for most, passes in (6, 15), (5, 0):
        settings = {"blend": {"passes_per_sentence": 0, "all_pairs_up_to": most}, "topics": "none"}
        resolve(documents, out=tmp_path / "run", **settings)
        assert Run.open(tmp_path / "run").manifest.scored.sentence_pairs == passes
        job = plan(tiny_model, tmp_path / f"dry-{most}", str(source), reader=random_reader.name, **settings)
        assert passes <= job.estimate(Executor()).cost.passes <= 1.5 * passes


def test_a_few_new_sentences_in_a_large_topic_pay_only_their_budget(resolve, tmp_path):
    result = resolve(GIVEN[1:], blend={"passes_per_sentence": 0.5, "all_pairs_up_to": 20}, out=tmp_path)
    before = Run.open(tmp_path).manifest.scored
    result.add(GIVEN[:1])
    after = Run.open(tmp_path).manifest.scored
    assert 0 < after.sentence_pairs - before.sentence_pairs <= (after.sentences - before.sentences) / 2


def test_a_budget_of_none_holds_for_match_and_add_whatever_the_run_had(resolve, monkeypatch):
    result = resolve(GIVEN[1:3], blend={"all_pairs_up_to": 64, "passes_per_found_sentence": 2})
    monkeypatch.delattr(Model, "load_scorer")
    assert len(result.match(GIVEN[:1])) == len(GIVEN[0].mentions)
    assert GIVEN[0].id in result.add(GIVEN[:1], passes_per_sentence=0).mentions["doc_id"].to_pylist()


def test_a_larger_budget_buys_the_same_passes_and_more(resolve, tmp_path):
    bought = []
    for budget in (0.5, 2):
        resolve(GIVEN, passes_per_sentence=budget, out=tmp_path)
        bought.append(set(pd.read_parquet(tmp_path / "increments/edges")[["left", "right"]].itertuples(index=False)))
    assert bought[0] < bought[1]


def test_without_passes_the_paired_encoder_is_not_loaded(resolve, monkeypatch, tmp_path):
    monkeypatch.delattr(Model, "load_scorer")
    result = resolve(GIVEN, passes_per_sentence=0, out=tmp_path)
    assert any(each.documents > 1 for each in result.clusters) and not score_files(tmp_path)
    first, second = next(each for each in result.clusters if each.documents > 1).mentions[:2]
    assert result.explain(first, second).scorer in ("vector", "reader")


@pytest.mark.parametrize("documents", [GIVEN, RAW], ids=["given", "raw"])
def test_the_order_of_the_documents_changes_nothing(resolve, documents):
    shuffled = random.Random(0).sample(documents, len(documents))
    assert resolve(shuffled).mentions.equals(resolve(documents).mentions)


def test_another_topic_changes_nothing_in_this_one(resolve):
    placed = [each.model_copy(update={"topic": each.gold_subtopic}) for each in GIVEN]
    own = [each for each in placed if each.topic == placed[-1].topic]
    assert len(own) < len(placed)
    assert clusters_of(resolve(own, topics="given")) < clusters_of(resolve(placed, topics="given"))


def test_explain_names_the_scorer_and_gives_the_scores_that_the_run_used(resolve, tmp_path):
    result = resolve(GIVEN, out=tmp_path)
    names = {key_of(row["doc_id"], row["mention_id"]): f"{row['doc_id']}:{row['mention_id']}" for row in rows(result)}
    left, right, score, _ = pd.read_parquet(tmp_path / "increments/edges").iloc[0]
    shutil.rmtree(tmp_path / "work")
    told = explain(Run.open(tmp_path), names[left], names[right])
    assert (
        told.scorer == "paired"
        and told.scores["paired"] == score / 10_000
        and told.scores["vector"] != told.probability
    )
    assert "Scored by the paired encoder" in pairedrl_here("explain", tmp_path, names[left], names[right]).stdout
    scorers = Counter()
    for cluster in [row for row in result.summary.to_pylist() if row["weakest_first"]][:12]:
        told = explain(Run.open(tmp_path), cluster["weakest_first"], cluster["weakest_second"])
        assert told.probability == pytest.approx(cluster["weakest_score"], abs=1e-4)
        scorers[told.scorer] += 1
    assert scorers["vector"]


def test_a_rule_keeps_apart_what_the_scores_would_join_and_explain_says_so(resolve, tmp_path):
    documents = [marked(day, f"The mill burnt on {{{day}}}.") for day in ("Monday", "Friday")]
    assert len(resolve(documents, blend=LOOSE | {"apart": []}, passes_per_sentence=0).clusters) == 1
    assert len(resolve(documents, blend=LOOSE, passes_per_sentence=0, out=tmp_path).clusters) == 2
    assert "their dates differ" in pairedrl_here("explain", tmp_path, "Monday:m0", "Friday:m0").stdout


@pytest.mark.parametrize(
    "place, date, clusters",
    [("Turkey", "Friday", 2), ("Turkey", "Monday", 1), ("Chile", "Friday", 1), ("Peru", "May 2023", 2)],
)
def test_events_stay_apart_on_another_day_in_another_place(resolve, place, date, clusters):
    settings = {"a": ("Chile", "Monday, 6 May 2019"), "b": (place, date)}
    documents = [marked(name, f"A quake [struck] {{{at}}} on {{{on}}}.") for name, (at, on) in settings.items()]
    for document in documents:
        document["mentions"][1]["type"] = "place"
    result = resolve(documents, blend=LOOSE, passes_per_sentence=0)
    assert sum(each.kind == "event" for each in result.clusters) == clusters
    assert result.explain("a:m0", "b:m0").apart == ("settings" if clusters == 2 else None)


def test_a_chain_of_pronouns_stays_in_its_document(resolve):
    result = resolve(PRONOUNS, blend=LOOSE)
    assert any(each.documents > 1 for each in result.clusters)
    assert all(each.documents == 1 for each in result.clusters if {one.doc_id for one in each.mentions} & {"c", "d"})


def test_reprints_cost_no_pass_and_follow_their_original(resolve, tmp_path):
    reprints = [GIVEN[0].model_copy(update={"id": f"~{number}"}) for number in range(5)]
    before, after = resolve(GIVEN, out=tmp_path / "a"), resolve(GIVEN + reprints, out=tmp_path / "b")
    assert len({Run.open(tmp_path / name).manifest.scored.sentence_pairs for name in "ab"}) == 1
    clusters = {(row["doc_id"], row["mention_id"]): row["cluster_id"] for row in rows(after)}
    assert all(clusters[row["doc_id"], row["mention_id"]] == row["cluster_id"] for row in rows(before))
    voters = [each.id for each in GIVEN[0].mentions if len(GIVEN[0].text[each.start : each.end]) > 4]
    assert all(clusters["~3", name] == clusters[GIVEN[0].id, name] for name in voters)


def test_a_shared_sentence_does_not_join_two_people(resolve):
    names = "John Smith", "Peter Jones"
    documents = [marked(name, f"Police arrested {{{name}}}. {{The suspect}} was charged.") for name in names]
    for mention in (each for document in documents for each in document["mentions"]):
        mention["type"] = "person"
    result = resolve(documents, blend=LOOSE | {"binding": 0}, thresholds={"entity": 0})
    assert [(each.documents, len(each.mentions)) for each in result.clusters] == [(1, 2), (1, 2)]


@pytest.mark.parametrize("threshold", [0, 1])
def test_the_thresholds_at_the_ends_join_all_or_no_documents(resolve, threshold):
    result = resolve(GIVEN[:6], kind="event", thresholds={"event": threshold}, blend={"apart": []})
    assert (max(each.documents for each in result.clusters) > 1) == (threshold == 0)
    confidence = result.to_pandas().confidence.dropna()
    assert np.all((confidence >= 0) & (confidence <= 1))


@pytest.mark.parametrize("documents", [[], [marked("a", "")], [marked("a", "{It} ran."), marked("b", "Nothing.")]])
def test_little_or_nothing_resolves_and_can_be_foretold(resolve, tiny_model, random_reader, documents, tmp_path):
    assert len(resolve(documents).mentions) == sum(len(each["mentions"]) for each in documents)
    (source := tmp_path / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
    job = plan(tiny_model, tmp_path / "run", str(source), reader=random_reader.name, candidates="doubtful")
    assert "encoder passes: up to" in "".join(describe_estimate(job, job.estimate(Executor())))


def test_a_dry_run_reads_only_a_sample_and_foretells_the_whole_job(tiny_model, random_reader, tmp_path):
    job = plan(tiny_model, tmp_path, reader=random_reader.name, passes_per_sentence=1)
    estimate = job.estimate(Executor())
    assert not list(tmp_path.glob("documents/vectors-*")) and not score_files(tmp_path)
    assert list(estimate.left) == ["loading", "reading", "scoring", "clustering"] and min(estimate.left.values()) > 0
    text = "\n".join(describe_estimate(job, estimate))
    assert "time to read: about" in text and "time for the whole job: about" in text
    assert estimate.cost.passes == pytest.approx(run(job).manifest.scored.sentence_pairs, rel=0.25)


def test_a_dry_run_of_chains_alone_does_not_load_the_paired_encoder(tiny_model, random_reader, tmp_path, monkeypatch):
    monkeypatch.delattr(Model, "load_scorer")
    settings = {"candidates": "doubtful", "topics": "document", "max_vector_mentions": 5}
    settings["blend"] = {"all_pairs_up_to": 64}
    estimate = plan(tiny_model, tmp_path, reader=random_reader.name, **settings).estimate(Executor())
    assert estimate.cost.passes == 0 and not estimate.refusal, "the sample is one topic, which the job does not have"


def test_a_job_that_lost_some_parts_redoes_only_those(resolve, tmp_path):
    first = resolve(GIVEN, passes_per_sentence=8, out=tmp_path).mentions
    lost, *kept = score_files(tmp_path)
    stamps = [each.stat().st_mtime_ns for each in kept]
    lost.unlink()
    assert resolve(GIVEN, passes_per_sentence=8, out=tmp_path).mentions.equals(first)
    assert kept and stamps == [each.stat().st_mtime_ns for each in kept]


@pytest.mark.parametrize(
    "settings, error, message",
    [
        ({"reader": "none"}, ConfigError, "needs the vectors of a reader"),
        ({"candidates": "all", "passes_per_sentence": 1}, ConfigError, "--candidates all has no budget"),
        ({"passes_per_sentence": -1}, ConfigError, "passes_per_sentence"),
        ({"blend": {"event": {"owm": 1}}}, ConfigError, "owm"),
        ({"max_vector_mentions": 5}, InputError, "raise max_vector_mentions"),
        ({"max_passes": 5}, InputError, "lower passes_per_sentence"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_out(resolve, settings, error, message):
    with pytest.raises(error, match=message):
        resolve(GIVEN, **settings)


def test_the_baseline_has_no_budget():
    with pytest.raises(ConfigError, match="lemma has no encoder"):
        Resolver.load("lemma").resolve(GIVEN, passes_per_sentence=1)
