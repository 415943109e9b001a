"""Given targets between 0 and 1, each network learns to give them as its probabilities."""

import pytest
import torch

from pairedrl.model.engine import AdamSettings, Engine
from pairedrl.storage.executor import Executor
from pairedrl.training.objective import Worker
from tests.builders import plan_training, tiny_settings
from tests.training.small import small_objectives

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def objectives(tiny_encoder, tmp_path_factory):
    pairs = plan_training(tiny_settings(tiny_encoder, model__arguments=True), tmp_path_factory.mktemp("pairs"))
    others = small_objectives(tiny_encoder, tmp_path_factory.mktemp("propbank"), dropout=False)
    return others | {"pairs": pairs.prepare(Executor()).objective()}


def first_batch(objective):
    return objective.batch(next(iter(objective.examples(range(1), Worker(CPU)))), CPU)


def trained_on(objective, batch):
    network = objective.network()
    engine = Engine(network, objective.loss, AdamSettings(weight_decay=0), "fp32", CPU)
    for step in range(40):
        engine.step([batch], 0.0, 0.02 * (1 - step / 40))
    return network(batch.inputs)


def test_the_pair_model_learns_a_probability(objectives):
    batch = first_batch(objectives["pairs"])
    assert batch.targets.dtype == torch.float32 and set(batch.targets.tolist()) == {0, 1}
    logits, _ = trained_on(objectives["pairs"], batch._replace(targets=torch.full_like(batch.targets, 0.3)))
    assert logits.sigmoid().tolist() == pytest.approx([0.3] * batch.size, abs=0.03)


def test_the_detector_learns_a_distribution_over_tags(objectives):
    batch, wanted = first_batch(objectives["detector"]), torch.tensor([0.5, 0.25, 0.05, 0.15, 0.05])
    assert batch.targets.sum(1).tolist() == batch.targets.amax(1).tolist() == [1] * batch.size
    logits = trained_on(objectives["detector"], batch._replace(targets=wanted.expand_as(batch.targets)))
    assert (logits.softmax(1) - wanted).abs().max() < 0.03


def test_the_labeller_learns_how_likely_a_span_is(objectives):
    batch = first_batch(objectives["labeller"])
    targets = batch.targets._replace(probabilities=0.7 * batch.targets.probabilities)
    scores, _ = trained_on(objectives["labeller"], batch._replace(targets=targets))
    row, label, first, last = targets.spans.unbind(1)
    firsts, lasts, probabilities = (each[row, label] for each in scores.best())
    assert torch.equal(firsts, first) and torch.equal(lasts, last)
    assert probabilities.tolist() == pytest.approx([0.7] * len(row), abs=0.05)
