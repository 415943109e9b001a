from collections import Counter

import numpy as np
import pytest
import torch

from pairedrl import Resolver
from pairedrl.config import TrainingSettings
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.errors import ConfigError, InputError, StorageError
from pairedrl.evaluation.metrics import score_labels
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.models import load_neural_scorer
from pairedrl.pairs.scoring import expand
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.training.dev import THRESHOLDS, choose_threshold
from pairedrl.training.examples import pairs_by_step
from pairedrl.training.rates import rate_factor, triangle_factor
from tests.builders import Interrupted, marked, plan_training, run_loop, tiny_settings, train_here, weight_gap


def test_training_learns_and_writes_curves(tiny_encoder, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    settings = tiny_settings(tiny_encoder, training__max_steps=None, training__epochs=3, dev__evaluations=None)
    model = train_here(settings | {"training.head_learning_rate": 1e-2}, tmp_path)
    evaluations = model.info.training["evaluations"]
    assert len(evaluations) == 3 and evaluations[-1]["loss"] < 0.9 * evaluations[0]["loss"]
    assert model.info.training["best_step"] == max(evaluations, key=lambda each: each["score"])["step"]
    curves = EventAccumulator(str(tmp_path / "training" / "tensorboard")).Reload()
    assert len(curves.Scalars("train/loss")) == model.info.training["steps"]
    assert len(curves.Scalars("dev/event_across_score")) == 3


def test_the_recorded_dev_score_is_what_resolving_dev_gives(tiny_model):
    documents = [each.model_copy(update={"topic": each.gold_subtopic}) for each in read_documents(DEMO / "dev.jsonl")]
    table = Resolver.load(str(tiny_model.location)).resolve(documents, kind="event").to_pandas()
    gold = {(each.id, m.id): m.cluster or each.id + m.id for each in documents for m in each.mentions}
    key = [gold[mention] for mention in zip(table.doc_id, table.mention_id, strict=True)]
    scores = score_labels(*(np.unique(list(side), return_inverse=True)[1] for side in (key, table.cluster_id)))
    assert scores.conll_f1 == pytest.approx(tiny_model.info.training["dev_scores"]["event"]["across"])


def test_any_number_of_workers_sees_the_same_global_batches(tiny_encoder, tmp_path):
    prepared = plan_training(tiny_settings(tiny_encoder, training__epochs=2), tmp_path).prepare(Executor())
    examples = prepared.examples
    steps = range(3, examples.epoch_ends[-1])

    def batches(workers):
        shards = [
            pairs_by_step([examples.shard(part, steps, rank, workers) for part in examples.parts(steps)], steps)
            for rank in range(workers)
        ]
        return [Counter(named(pair) for shard in step for pair in shard) for step in zip(*shards, strict=True)]

    def named(pair):
        return *pair.segments.take(np.array([pair.first, pair.second])).keys, pair.reverse

    alone = batches(1)
    assert len(alone) == len(steps) and sum(batch.total() for batch in alone) == sum(examples.pairs_per_epoch) - 15
    assert alone == batches(2) == batches(7)


def test_dev_refuses_a_missing_or_doubled_score(tiny_encoder, tmp_path):
    prepared = plan_training(tiny_settings(tiny_encoder), tmp_path).prepare(Executor())
    store, scorer = prepared.dev.partitions.store, load_neural_scorer(prepared.initial, "fp32")
    scored = ScoredPairs.join([scorer.score(*expand(store, None, tile)) for tile in prepared.dev.tiles()])
    assert set(prepared.dev.tune(scored)["event"]) == {"across", "within"}
    every = np.arange(len(scored.scores))
    for rows in (every[1:], np.append(every, 0), np.append(every[1:], 1)):
        with pytest.raises(StorageError, match="one score each"):
            prepared.dev.tune(ScoredPairs(*(column[rows] for column in scored)))


@pytest.mark.parametrize("changes", [{}, {"training__lora_rank": 2}], ids=["full", "lora"])
def test_a_run_broken_in_mid_epoch_resumes_to_the_same_weights_with_dropout(tiny_encoder, tmp_path, changes):
    settings = tiny_settings(tiny_encoder, training__dropout=0.1, engine__checkpoint_every=5, **changes)
    job = plan_training(settings, tmp_path / "broken")
    with pytest.raises(Interrupted):
        run_loop(job.prepare(Executor()), stop_after=8)
    assert job.folder.latest().step == 5
    assert weight_gap(train_here(settings, tmp_path / "broken"), train_here(settings, tmp_path / "whole")) == 0


def test_a_changed_setting_or_input_is_refused_by_name(tiny_encoder, tmp_path):
    settings = tiny_settings(tiny_encoder)
    plan_training(settings, tmp_path).prepare(Executor())
    plan_training(settings | {"engine.name": "deepspeed", "resources.workers": 3}, tmp_path)
    with pytest.raises(ConfigError, match="model.head_width was 16 and is now 8; training.seed was 0 and is now 1"):
        plan_training(settings | {"training.seed": 1, "model.head_width": 8}, tmp_path)
    with pytest.raises(ConfigError, match="--dev was"):
        plan_training(settings, tmp_path, dev=DEMO / "test.jsonl")


@pytest.mark.parametrize(
    ("changes", "moving"),
    [
        ({"training__frozen_layers": 1}, {"layer.1"}),
        ({"training__freeze_embeddings": False}, {"embeddings", "layer.0", "layer.1"}),
        ({"training__lora_rank": 2, "training__frozen_layers": 1}, {"layer.1"}),
        ({"training__lora_rank": 2, "training__frozen_layers": 2}, set()),
    ],
)
def test_only_the_chosen_layers_move(tiny_encoder, tmp_path, changes, moving):
    job = plan_training(tiny_settings(tiny_encoder, **changes), tmp_path)
    prepared = job.prepare(Executor())
    run_loop(prepared)
    before, after = (folder.load_model().encoder.state_dict() for folder in (prepared.initial, job.publish()))
    moved = [name for name in before if not torch.equal(before[name], after[name])]
    assert {part for part in ("embeddings", "layer.0", "layer.1") if any(part in name for name in moved)} == moving
    if "training__lora_rank" in changes:
        assert all(torch.linalg.matrix_rank(after[name] - before[name], atol=1e-6) <= 2 for name in moved)


def test_training_starts_from_one_of_our_models(tiny_model, tmp_path):
    settings = {"training.init_from": str(tiny_model.location), "dev.topics": "gold_subtopic"}
    initial = plan_training(settings, tmp_path / "next").prepare(Executor()).initial
    assert weight_gap(initial, tiny_model) == 0 and initial.info.encoder == tiny_model.info.encoder
    with pytest.raises(ConfigError, match="model.head_width is 99, but"):
        plan_training(settings | {"model.head_width": 99}, tmp_path / "other")


def test_training_stops_when_dev_stops_improving(tiny_encoder, tmp_path):
    still = {"training__learning_rate": 1e-12, "training__head_learning_rate": 1e-12}
    model = train_here(tiny_settings(tiny_encoder, dev__evaluations=6, dev__patience=2, **still), tmp_path)
    assert (model.info.training["best_step"], model.info.training["steps"]) == (2, 6)


def test_documents_without_links_between_them_train_within_documents(tiny_encoder, tmp_path):
    records = [
        marked("a", "{Ames} won. {He} left {town}."),
        marked("b", "{Alone}"),
        marked("c", "Nothing."),
        marked("d", ""),
    ]
    for mention in records[0]["mentions"][:2]:
        mention["cluster"] = "ames"
    file = tmp_path / "documents.jsonl"
    write_documents(Location.of(file), map(Document.model_validate, records))
    settings = tiny_settings(tiny_encoder, model__kinds=["entity"], dev__topics="auto")
    model = train_here(settings, tmp_path / "model", train=file, dev=file)
    assert list(model.info.thresholds["entity"]) == ["within"] and model.info.training["dev"]["topics"] == "document"
    with pytest.raises(InputError, match="no event mention has a `cluster`"):
        plan_training(tiny_settings(tiny_encoder), tmp_path / "events", train=file, dev=file)


def test_the_rate_warms_up_and_decays():
    factors = [rate_factor(step, 6, TrainingSettings(warmup_steps=2)) for step in range(6)]
    assert factors == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert rate_factor(5, 6, TrainingSettings(warmup_steps=0, schedule="constant")) == 1
    assert [triangle_factor(step, 100) for step in (0, 4, 5, 81)] == pytest.approx([0.2, 1, 1, 0.2])


def test_a_broad_peak_beats_a_lone_spike():
    scores = 0.8 - np.abs(THRESHOLDS - 0.6) / 10
    scores[5] = 0.81
    assert choose_threshold(scores).threshold == 0.6
