"""The reader through the whole pipeline. Its weights are random, so the tests compare with its own readings."""

import json
import shutil
from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.answers.export.files import export_run
from pairedrl.answers.report.content import Content
from pairedrl.cli.summaries import describe_run
from pairedrl.demo import ARTICLES
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ModelError
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from tests.answers.report.reading import mentions_in
from tests.builders import marked, pairedrl_here
from tests.mentions.reader.texts import readings
from tests.pipeline.test_resolve import networks_run, rows, score_files
from tests.pipeline.test_scale import plan, run

RAW = list(read_documents(ARTICLES / "museum-*"))
GIVEN = list(read_documents(DEMO / "test.jsonl"))
PRONOUNS = [
    marked("a", "{Ames} [won] the race. {She} [cheered]. {Bell} [thanked] {her}."),
    marked("b", "{Ames} [won]. {She} smiled."),
    marked("c", "{He} saw {it}."),
    marked("d", "{He} saw {it}."),
]


@pytest.fixture
def resolve(tiny_model, random_reader):
    return lambda documents, **settings: Resolver.load(tiny_model.name).resolve(
        documents, **{"reader": random_reader.name} | settings
    )


def clusters_of(result):
    return {frozenset((one.doc_id, one.mention_id) for one in each.mentions) for each in result.clusters}


def chains_of(reader, documents, **options):
    chains = defaultdict(set)
    for document, firsts, *_ in readings(reader, documents, **options):
        for mention, first in zip(document.mentions, firsts, strict=True):
            chains[document.id, first].add((document.id, mention.id))
    return set(map(frozenset, chains.values()))


@pytest.mark.parametrize("documents", [RAW, GIVEN], ids=["raw", "given"])
def test_the_run_stores_what_the_reader_read(resolve, random_reader, documents, tmp_path):
    result, stored = resolve(documents, out=tmp_path), Run.open(tmp_path)
    read = readings(random_reader, documents)
    expected = [(each.document.id, one) for each in read for one in each.document.mentions]
    assert {one.kind for _, one in expected} == {"event", "entity"} and all(one.type for _, one in expected)
    found = {(row["doc_id"], row["mention_id"], row["start"], row["end"], row["type"]) for row in rows(result)}
    assert found == {(name, one.id, one.start, one.end, one.type) for name, one in expected}
    mentions, vectors = (pd.read_parquet(tmp_path / stored.manifest.parts[name][0]) for name in ("mentions", "vectors"))
    assert mentions.chain.tolist() == np.concatenate([each.chains for each in read]).tolist()
    assert vectors.key.tolist() == [key_of(name, one.id) for name, one in expected]
    assert np.array_equal(np.stack(vectors.vector), np.concatenate([each.vectors for each in read]))
    assert stored.manifest.reader.fingerprint == random_reader.fingerprint and not stored.manifest.detector
    assert ("mentions found by" in "".join(describe_run(stored))) == (documents is RAW)


@pytest.mark.parametrize("thresholds", [{}, {"entity": 0.2, "event": 0.6}])
def test_inside_documents_the_chains_are_the_clusters_and_no_paired_weights_are_read(
    tiny_model, random_reader, tmp_path, thresholds
):
    damaged = shutil.copytree(tiny_model.name, tmp_path / "model")
    description = json.loads((damaged / "model.json").read_text())
    description["files"]["model.safetensors"] = "0" * 64
    (damaged / "model.json").write_text(json.dumps(description))
    resolver, settings = Resolver.load(damaged), {"reader": random_reader.name, "thresholds": thresholds}
    chains = chains_of(random_reader, RAW, thresholds=thresholds)
    assert (chains != chains_of(random_reader, RAW)) == bool(thresholds) and max(map(len, chains)) > 1
    assert clusters_of(resolver.resolve(RAW, topics="document", **settings)) == chains
    assert (
        clusters_of(resolver.resolve([each.model_copy(update={"topic": each.id}) for each in RAW], **settings))
        == chains
    )
    assert clusters_of(resolver.resolve(RAW[:1], **settings)) == chains_of(
        random_reader, RAW[:1], thresholds=thresholds
    )
    with pytest.raises(ModelError, match="damaged"):
        resolver.resolve(RAW, topics="none", **settings)


def test_a_pronoun_follows_its_chain_and_pronouns_alone_stay_in_their_document(resolve, tmp_path):
    result = resolve(PRONOUNS, out=tmp_path, kind="entity", thresholds={"entity": 0})
    names = sorted(" ".join(sorted(map("".join, each))) for each in clusters_of(result))
    assert names == ["am0 am2 am4 am6 bm0 bm2", "cm0 cm1", "dm0 dm1"]
    assert Run.open(tmp_path).manifest.scored.sentence_pairs == 2
    assert result.clusters[0].label == "Ames"


@pytest.mark.parametrize("kind", ["event", "entity", "both"])
@pytest.mark.parametrize("candidates", ["all", "nearest"])
def test_a_dry_run_counts_only_the_pairs_that_have_a_say(tiny_model, random_reader, tmp_path, candidates, kind):
    documents = [*(each.model_dump() for each in GIVEN), *PRONOUNS]
    (source := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, documents)))
    settings = {"reader": random_reader.name, "kind": kind, "nearest": {"support": 0, "neighbours": 3}}
    job = plan(tiny_model, tmp_path / "run", str(source), candidates=candidates, **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pairedrl.pairs.estimate._MEASURE_SECONDS", 0)
        cost = job.estimate(Executor()).cost
    scored = run(job).manifest.scored
    assert (cost.passes, cost.mention_pairs) == (scored.sentence_pairs, scored.mention_pairs)
    voters = [
        (key_of(document.id, one.id), document.id, one.kind)
        for document, *_, pronouns, _ in readings(random_reader, [Document(**each) for each in documents])
        for one, pronoun in zip(document.mentions, pronouns, strict=True)
        if not pronoun and kind in (one.kind, "both")
    ]
    wanted = {
        frozenset((one[0], other[0]))
        for one, other in combinations(voters, 2)
        if one[2] == other[2] and one[1] != other[1]
    }
    edges = pd.concat(map(pd.read_parquet, score_files(tmp_path / "run")))
    found = set(map(frozenset, zip(edges.left, edges.right, strict=True)))
    assert found == wanted if candidates == "all" else set() < found < wanted


@pytest.mark.parametrize("candidates", ["all", "nearest"])
def test_input_order_and_reprints_change_no_cluster(resolve, candidates, tmp_path):
    settings = {"topics": "none", "candidates": candidates, "nearest": {"neighbours": 8}, "boilerplate": "keep"}
    resolve(RAW, out=tmp_path, **settings)
    middle = pd.concat(map(pd.read_parquet, score_files(tmp_path))).score.median() / 10_000
    settings["thresholds"] = {"event": middle, "entity": middle}
    result = resolve(RAW, **settings)
    assert result.clusters[0].documents > 1 and rows(result) == rows(resolve(RAW[::-1], **settings))
    assert all(
        (row["confidence"] is None) == (len(each.mentions) == 1)
        for each in result.clusters
        for row in map(vars, each.mentions)
    )
    reprinted = resolve([*RAW, *(RAW[0].model_copy(update={"id": name}) for name in ("y", "z"))], **settings)
    cluster_of = {(row["doc_id"], row["mention_id"]): row["cluster_id"] for row in rows(reprinted)}
    assert all(cluster_of[row["doc_id"], row["mention_id"]] == row["cluster_id"] for row in rows(result))
    assert any(each.documents > 2 and "z" in {one.doc_id for one in each.mentions} for each in reprinted.clusters)


def test_a_rerun_redoes_lost_vectors_and_a_new_threshold_keeps_the_reading_and_the_scores(resolve, tmp_path):
    settings = {"out": tmp_path, "topics": "none", "candidates": "all", "arguments": {"source": "given"}}
    first, scores = resolve(GIVEN, **settings), score_files(tmp_path)
    assert networks_run(tmp_path) == {"Reading documents", "Scoring"}
    assert resolve(GIVEN, **settings) and not networks_run(tmp_path)
    [vectors] = tmp_path.glob("documents/vectors-*/*")
    vectors.write_bytes(whole := vectors.read_bytes()[:100])
    assert resolve(GIVEN, **settings).mentions == first.mentions and vectors.read_bytes() != whole
    assert networks_run(tmp_path) == {"Reading documents"}
    apart = resolve(GIVEN, thresholds={"event": 1, "entity": 1}, **settings)
    assert len(apart.summary) == len(apart.mentions) > len(first.summary)
    assert score_files(tmp_path) == scores and scores and vectors.read_bytes() != whole
    assert "Reading documents" not in Run.open(tmp_path).manifest.stage_seconds
    resolve(GIVEN, kind="entity", **settings)
    assert "Reading documents" not in Run.open(tmp_path).manifest.stage_seconds


@pytest.mark.parametrize(
    "documents",
    [[], [{"id": "a", "text": ""}], [marked("a", "None."), marked("b", "[ ]")], PRONOUNS[2:]],
    ids=["nothing", "empty", "blank", "pronouns alone"],
)
@pytest.mark.parametrize("model", ["lemma", "trained"])
def test_awkward_inputs_keep_every_mention(tiny_model, random_reader, documents, model):
    resolver = Resolver.load("lemma" if model == "lemma" else tiny_model.name)
    result = resolver.resolve(documents, reader=random_reader.name, topics="none")
    assert len(result.mentions) == sum(len(each.get("mentions", [])) for each in documents)


def test_nouns_for_events_are_entities_only_where_events_are_left_out():
    def entities(**settings):
        rows = Resolver.load().resolve(["The explosion killed two workers."], **settings).mentions.to_pylist()
        return [row["text"] for row in rows if row["kind"] == "entity"]

    assert entities() == entities(kind="entity", event_nouns=False) == ["two workers"]
    assert entities(kind="entity") == entities(event_nouns=True) == ["The explosion", "two workers"]


def test_the_shipped_reader_gives_arguments_without_the_labellers_pass(tmp_path):
    def arguments(**settings):
        Resolver.load().resolve([text], out=(out := tmp_path / str(len(settings))), **settings)
        assert "Finding arguments" not in Run.open(out).manifest.stage_seconds
        export_run(out, file := out.with_suffix(".jsonl"))
        [event] = [each for document in read_documents(file) for each in document.mentions if each.kind == "event"]
        return {role: text[slice(*span)] for role, span in event.arguments.items()}

    text = "On Monday, police arrested him in Ardwell."
    assert arguments() == {"arg0": "police", "arg1": "him", "loc": "Ardwell", "time": "Monday"}
    assert arguments(arguments={"source": "given"}) == {}


def test_a_named_detector_finds_the_mentions_and_the_reader_chains_them(resolve, random_reader, tmp_path):
    detector, documents = str(DEMO.parents[1] / "tests/fixtures/v1/detector"), [*RAW, Document(id="z", text="a")]
    resolve(documents, detector=detector, reader="none", out=tmp_path / "plain")
    found = list(Run.open(tmp_path / "plain").documents())
    result = resolve(documents, detector=detector, topics="document", out=tmp_path / "read")
    assert clusters_of(result) == chains_of(random_reader, found) != chains_of(random_reader, documents)
    assert "mentions found by " + detector in "".join(describe_run(Run.open(tmp_path / "read")))


def test_a_reader_in_the_models_folder_is_used_and_packed_with_it(resolve, tiny_model, random_reader, tmp_path):
    tiny_model.copy_to(Location.of(tmp_path / "model"))
    random_reader.copy_to(Location.of(tmp_path / "model/reader"))
    own = Resolver.load(tmp_path / "model")
    assert own.resolve(GIVEN).mentions == resolve(GIVEN).mentions != resolve(GIVEN, reader="none").mentions
    assert own.resolve(GIVEN, reader="none").mentions == resolve(GIVEN, reader=None).mentions
    for source, target in (("model", "packed"), ("model/reader", "alone")):
        assert not pairedrl_here("pack", source, target, cwd=tmp_path).returncode
    packed, alone = (tmp_path / name / "adapter.safetensors" for name in ("packed/reader", "alone"))
    assert packed.read_bytes() == alone.read_bytes()
    assert "another model's reader" in pairedrl_here("pack", tiny_model.name, "packed", cwd=tmp_path).stderr
    with pytest.raises(ModelError, match="not a reader"):
        resolve(GIVEN, reader=tiny_model.name)


def test_explain_says_which_links_of_the_reader_joined_two_mentions(resolve, random_reader, tmp_path):
    result = resolve(PRONOUNS, out=tmp_path, thresholds={"entity": 0})
    [reading] = readings(random_reader, [Document(**PRONOUNS[0])], thresholds={"entity": 0})
    linked = result.explain("a:m6", "a:m0")
    assert linked.scorer == "reader" and linked.links[0].earlier_name == "a:m0" and linked.links[-1].text == "her"
    for link in linked.links:
        row = int(link.name[-1])
        assert link.earlier_name == f"a:m{reading.antecedents[row]}"
        assert linked.probability <= link.score == pytest.approx(reading.scores[row], abs=1e-4)
    assert [result.explain("a:m0", name).unused for name in ("b:m0", "b:m2")] == [None, "pronoun"]
    assert "[her] refers to" in pairedrl_here("explain", tmp_path, "a:m6", "a:m0").stdout
    resolve(PRONOUNS, out=tmp_path, topics="document", thresholds={"entity": 1, "event": 1})
    assert "the reader gave them different chains." in pairedrl_here("explain", tmp_path, "a:m1", "a:m3").stdout


def test_nested_mentions_reach_the_report_and_every_export_with_their_types(resolve, tmp_path):
    document = marked("a", "{Ames}'s sister [won].")
    document["mentions"].append({"id": "outer", "kind": "entity", "start": 0, "end": 13, "type": "kin"})
    result, stored = resolve([document], out=tmp_path / "run"), Run.open(tmp_path / "run")
    types = {one.text: one.type for each in result.clusters for one in each.mentions}
    assert types["Ames's sister"] == "kin" and all(types.values())
    assert {one["text"]: one["type"] for one in mentions_in(Content(stored).data)} == types
    for suffix in ("csv", "jsonl", "conll", "tbf"):
        assert export_run(stored.location, tmp_path / f"out.{suffix}", "entity").mentions == 2
    assert set(pd.read_csv(tmp_path / "out.csv").type) == {"kin", types["Ames"]}
