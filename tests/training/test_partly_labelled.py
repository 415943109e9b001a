"""Training on partly labelled documents: no unknown pair or unmarked word is an example, and dev is scored by links."""

from itertools import combinations

import numpy as np
import pyarrow.dataset
import pytest
import torch

from pairedrl import Resolver
from pairedrl.cli.train import print_model
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import PairedRLError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.evaluation.mentions import annotated_sentences
from pairedrl.mentions.reader.folder import Finding, ReaderFolder
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import key_of
from pairedrl.training.known import GoldLabels, known_pairs
from pairedrl.training.objective import Worker
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.training.reader.loss import batch_of
from tests.builders import as_flags, pairedrl_here, plan_training, tiny_settings, train_here
from tests.evaluation.sheets.made_up import demo_sheets, written
from tests.training.small import SMALL_READER, small_reader

CPU = torch.device("cpu")


def is_known(one, other):
    """Takes two pairs of a document and a mention."""
    (first, left), (second, right) = one, other
    if not (first.partly_labelled or second.partly_labelled):
        return True
    in_one_sheet = first.partly_labelled and second.partly_labelled and first.gold_topic == second.gold_topic
    return (
        in_one_sheet
        and left.kind == right.kind == "event"
        and bool(first is not second or left.cluster or right.cluster)
    )


@pytest.fixture(scope="module")
def mixed():
    """Has two fully labelled stories, and three sheets that keep their entities and have lost some clusters."""
    full, sheets = list(read_documents(DEMO / "train.jsonl"))[:20], demo_sheets()[:20]
    for at in range(8, 20):
        entities = [each for each in full[at].mentions if each.kind == "entity"]
        events = [each.model_copy(update={"cluster": None}) if at % 2 else each for each in sheets[at].mentions]
        full[at] = sheets[at].model_copy(update={"mentions": events + entities})
    return full


def test_which_pairs_are_known(mixed):
    mentions = [(each, one) for each in mixed for one in each.mentions]
    left, right = np.triu_indices(len(mentions), 1)
    assert known_pairs(GoldLabels.of(mixed), left, right).tolist() == [
        is_known(*each) for each in combinations(mentions, 2)
    ]


@pytest.mark.parametrize("topics", ["auto", "none"])
def test_the_pair_model_has_a_target_for_just_the_known_pairs(mixed, topics, tiny_encoder, random_reader, tmp_path):
    hard = {"pairs__sibling_per_linked": 3, "pairs__unlinked_per_linked": None}
    settings = tiny_settings(tiny_encoder, model__kinds=["event", "entity"], pairs__topics=topics, **hard)
    settings |= {
        "reader": random_reader.name,
        "training.max_steps": None,
        "training.epochs": 1,
        "training.batch_size": 64,
    }
    prepared = plan_training(settings, tmp_path / "out", written(tmp_path / "train.jsonl", mixed)).prepare(Executor())
    mentions = {key_of(each.id, one.id): (each, one) for each in mixed for one in each.mentions}
    objective, seen = prepared.objective(), set()
    for examples in objective.examples(range(prepared.steps), Worker(CPU)):
        batch, segments = objective.batch(examples, CPU), examples[0].segments
        rows = zip(
            segments.keys[batch.inputs.left_rows], segments.keys[batch.inputs.right_rows], batch.targets, strict=True
        )
        for left, right, target in rows:
            one, other = mentions[left], mentions[right]
            assert is_known(one, other) != target.isnan()
            assert target.isnan() or target == (one[1].cluster is not None and one[1].cluster == other[1].cluster)
            seen.add((one[0].partly_labelled, str(target.item())))
        for pair in examples:
            _, left, right = segments.mention_pairs(np.array([pair.first]), np.array([pair.second]))
            keys = zip(segments.keys[left], segments.keys[right], strict=True)
            assert any(is_known(mentions[one], mentions[other]) for one, other in keys)
    assert seen == {(False, "0.0"), (False, "1.0"), (True, "0.0"), (True, "1.0"), (True, "nan")}


@pytest.fixture
def eager(random_reader, tmp_path):
    """It takes nearly every word for an event."""
    info = random_reader.info.model_copy(update={"finding": Finding(event=0.01, entity=0.99)})
    return ReaderFolder.save(
        Location.of(tmp_path / "eager"), random_reader.load_model(), random_reader.load_tokenizer(), info
    )


@pytest.mark.parametrize("reader", ["eager", "reader-v2"])
def test_a_found_event_has_the_label_that_it_overlaps_or_none(reader, eager, tiny_encoder, tmp_path):
    sheets, reader = demo_sheets()[:8], eager.name if reader == "eager" else reader
    for at, each in enumerate(sheets):
        sheets[at] = each.model_copy(update={"mentions": each.mentions[:3]})
    file = written(tmp_path / "train.jsonl", sheets)
    settings = tiny_settings(tiny_encoder, reader=reader, pairs__doubtful_per_linked=1, training__batch_size=32)
    prepared, found = plan_training(settings, tmp_path / "out", file, file).prepare(Executor()), {}
    for row in pyarrow.dataset.dataset(list(tmp_path.glob("out/**/mentions-*/*.parquet"))).to_table().to_pylist():
        [document] = (each for each in sheets if each.id == row["doc_id"])
        overlapping = [each for each in document.mentions if each.start < row["end"] and row["start"] < each.end]
        found[row["key"]] = document, min(overlapping, key=lambda each: each.end - each.start, default=None)
    objective, seen = prepared.objective(), set()
    for examples in objective.examples(range(prepared.steps), Worker(CPU)):
        batch, keys = objective.batch(examples, CPU), examples[0].segments.keys
        for left, right, target in zip(batch.inputs.left_rows, batch.inputs.right_rows, batch.targets, strict=True):
            one, other = found[keys[left]], found[keys[right]]
            assert target.isnan() != bool(one[1] and other[1] and is_known(one, other))
            assert target.isnan() or target == (one[1].cluster is not None and one[1].cluster == other[1].cluster)
            seen.add(str(target.item()))
    assert seen == {"0.0", "1.0", "nan"}


def test_dev_is_scored_by_its_links_as_resolve_finds_them(tiny_encoder, eager, tmp_path, capsys):
    train, dev = (written(tmp_path / f"{split}.jsonl", demo_sheets(split)) for split in ("train", "dev"))
    settings = tiny_settings(tiny_encoder, reader=eager.name, blend__passes_per_sentence=1)
    model = train_here(settings, tmp_path / "model", train=train, dev=dev)
    scores = model.info.training["dev_scores"]["event"]
    assert scores.keys() == {"across", "blended"} and min(scores.values()) > 0
    given = [each.model_copy(update={"topic": each.gold_topic}) for each in demo_sheets("dev")]
    raw = [each.model_copy(update={"mentions": None}) for each in given]
    for scope, documents, options in ("blended", raw, {}), ("across", given, {"candidates": "all", "reader": "none"}):
        Resolver.load(model.name).resolve(documents, out=tmp_path / scope, precision="fp32", **options)
        assert evaluate(dev, tmp_path / scope).links.metric.f1 == pytest.approx(scores[scope])
    print_model(model)
    assert "on a budget: dev link F1" in capsys.readouterr().out


def test_a_mixed_dev_gives_the_mean_of_both_figures(mixed, tiny_encoder, tmp_path):
    dev = written(tmp_path / "dev.jsonl", mixed[4:12])
    model = train_here(tiny_settings(tiny_encoder, model__kinds=["event", "entity"]), tmp_path / "model", dev=dev)
    given = [each.model_copy(update={"topic": each.gold_subtopic or each.gold_topic}) for each in mixed[4:12]]
    Resolver.load(model.name).resolve(given, out=tmp_path / "run", precision="fp32", reader="none")
    result, scores = evaluate(dev, tmp_path / "run"), model.info.training["dev_scores"]
    events, entities, _ = (each.scores.conll_f1 for each in result.sections)
    assert scores["event"]["across"] == pytest.approx((events + result.links.metric.f1) / 2)
    assert scores["entity"]["across"] == pytest.approx(entities)


def test_sheets_give_the_threshold_of_events_if_the_other_documents_have_none(mixed, tiny_encoder, eager, tmp_path):
    entities = [
        each.model_copy(update={"mentions": [one for one in each.mentions if one.kind == "entity"]})
        for each in mixed[:8]
    ]
    settings = tiny_settings(tiny_encoder, model__kinds=["event", "entity"], reader=eager.name, training__max_steps=2)
    model = train_here(settings, tmp_path / "model", dev=written(tmp_path / "dev.jsonl", entities + mixed[8:12]))
    assert model.info.thresholds.keys() == {"event", "entity"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model__kinds": ["event", "entity"]}, "label only events"),
        ({"dev__topics": "document"}, "dev.topics=gold_topic"),
    ],
)
def test_what_sheets_cannot_serve_is_refused_at_once(mixed, changes, message, tiny_encoder, tmp_path):
    with pytest.raises(PairedRLError, match=message):
        plan_training(
            tiny_settings(tiny_encoder, **changes), tmp_path / "out", dev=written(tmp_path / "a.jsonl", mixed[8:])
        )


def test_the_reader_is_taught_just_the_known_pairs_and_no_word_of_a_sheet(mixed, tiny_encoder):
    objective, by_text = small_reader(tiny_encoder, mixed, recased=0, epochs=1), {each.text: each for each in mixed}
    groups = [group for step in objective.examples(range(objective.epoch_ends[-1]), Worker(CPU)) for group in step]
    sheets_words = {word for each in mixed[8:] for word in each.text.split() if word.istitle()}
    sheets_words -= {word for each in mixed[:8] for word in each.text.split()}
    assert all(
        sheets_words.isdisjoint(one.layout.text.split())
        for each in groups
        for one in each
        if one.layout.text not in by_text
    )
    taught = 0
    for group in (each for each in groups if each[0].is_partly_labelled):
        documents = [by_text[each.layout.text] for each in group]
        mentions = [
            (document, next(one for one in document.mentions if (one.kind, one.start, one.end) == ("event", *span)))
            for document, lesson in zip(documents, group, strict=True)
            for span in lesson.spans.tolist()
        ]
        (_, _, pairs, compared), targets = batch_of([group], objective._template, CPU)
        assert (targets.anchors == UNKNOWN).all()
        known = {pair for pair in combinations(range(len(mentions)), 2) if is_known(*(mentions[at] for at in pair))}
        assert set(map(tuple, compared.T.tolist())) == known
        inside = {(left, right) for left, right in known if mentions[left][0] is mentions[right][0]}
        assert set(zip(pairs.earlier.tolist(), pairs.later.tolist(), strict=True)) == inside
        taught += len(known)
    assert taught and not annotated_sentences(mixed[8:])


def test_a_reader_learns_the_links_of_sheets_alone_if_it_starts_from_another(random_reader, tiny_encoder, tmp_path):
    file = written(tmp_path / "sheets.jsonl", demo_sheets()[:12])
    settings = SMALL_READER | {
        "encoder": tiny_encoder,
        "epochs": 2,
        "corpora.own.passes": 15,
        "head_learning_rate": 0.01,
    }
    flags = "train-reader", "--train", file, "--dev", file, "--out", tmp_path / "out", *as_flags(settings)
    assert "set init_from" in pairedrl_here(*flags).stderr
    ended = pairedrl_here(*flags, "--set", f"init_from={random_reader.name}")
    assert ended.returncode == 0, ended.stderr
    [_, name, score] = ended.stdout.splitlines()[-1].rsplit(maxsplit=2)
    assert name == "links" and float(score) > 80
