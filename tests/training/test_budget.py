"""Training a model that works behind a reader, and batches that count mention pairs."""

import json

import numpy as np
import pytest
import torch

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.runs.run import Run
from pairedrl.storage.executor import Executor
from pairedrl.training.examples import Examples, pairs_by_step
from tests.builders import plan_training, tiny_settings, train_here

BOTH = {"model__kinds": ["event", "entity"]}


def test_the_dev_score_on_a_budget_is_what_resolve_then_gives(tiny_encoder, random_reader, tmp_path):
    hard = {"pairs__doubtful_per_linked": 0.5, "pairs__changed_per_linked": 0.2, "blend__thresholds__entity": 0.62}
    settings = tiny_settings(tiny_encoder, reader=random_reader.name, blend__passes_per_sentence=1, **BOTH, **hard)
    model = train_here(settings, tmp_path / "model")
    stored = json.loads((tmp_path / "model/model.json").read_text())
    assert stored["format"] == 3 and stored["blend"]["thresholds"]["entity"] == 0.62
    dev = [each.model_copy(update={"topic": each.gold_subtopic}) for each in read_documents(DEMO / "dev.jsonl")]
    Resolver.load(model.name).resolve(dev, out=tmp_path / "run", precision="fp32")
    run = Run.open(tmp_path / "run")
    assert run.manifest.reader.fingerprint == random_reader.fingerprint
    assert run.manifest.to_json()["blend"] == stored["blend"]
    for section in evaluate(DEMO / "dev.jsonl", tmp_path / "run").sections[:2]:
        assert section.scores.conll_f1 == pytest.approx(stored["training"]["dev_scores"][section.kinds[0]]["blended"])
    Resolver.load(model.name).resolve(dev, out=tmp_path / "run", candidates="all")
    manifest = Run.open(tmp_path / "run").manifest
    assert manifest.thresholds["event"] == stored["thresholds"]["event"]["across"] and not manifest.blend
    assert not manifest.parts["edges"]


def test_a_model_without_a_reader_keeps_the_first_format(tiny_model):
    stored = (tiny_model.location / "model.json").read_json()
    assert stored["format"] == 1 and not {"reader", "blend"} & stored.keys()


@pytest.mark.parametrize(
    "changes, message",
    [({"pairs__changed_per_linked": 1}, "changes entities"), ({"pairs__doubtful_per_linked": 1}, "set reader")],
)
def test_pairs_that_cannot_be_drawn_are_refused(tiny_encoder, tmp_path, changes, message):
    with pytest.raises((ConfigError, ValueError), match=message):
        plan_training(tiny_settings(tiny_encoder, **changes), tmp_path)


def test_a_batch_can_count_mention_pairs(tiny_encoder, tmp_path):
    settings = tiny_settings(tiny_encoder, training__batch_size=32, training__batch_counts="mention_pairs", **BOTH)
    examples = plan_training(settings, tmp_path).prepare(Executor()).examples
    steps = range(examples.epoch_ends[-1])
    batches = list(pairs_by_step((examples.shard(part, steps, 0, 1) for part in examples.parts(steps)), steps))
    sizes = [
        len(batch[0].segments.mention_pairs(*np.array([(each.first, each.second) for each in batch]).T)[0])
        for batch in batches
    ]
    assert len(sizes) == -(-sum(sizes) // 32) and sum(map(len, batches)) == examples.pairs_per_epoch[0]


@pytest.mark.parametrize("seed", range(10))
def test_every_example_has_a_slot_of_its_own_and_no_step_is_empty(seed):
    random = np.random.default_rng(seed)
    pairs = random.integers(1, 50, size=2)
    examples = Examples.by_mention_pairs(None, pairs, pairs * random.integers(1, 40), 16)
    places = np.hstack([examples.steps_and_slots(epoch, np.arange(count)) for epoch, count in enumerate(pairs)])
    sizes = np.bincount(places[0])
    assert len(sizes) == examples.epoch_ends[-1] and 0 < sizes.min() <= sizes.max() == examples.batch_size
    assert places[1].tolist() == [slot for size in sizes for slot in range(size)]


def test_a_model_gains_roles_and_at_first_scores_as_before(tiny_encoder, tmp_path):
    first = train_here(tiny_settings(tiny_encoder, training__max_steps=2), tmp_path / "first")
    settings = tiny_settings(tiny_encoder, training__init_from=first.name, model__arguments=True)
    earlier = first.load_model().eval()
    later = plan_training(settings, tmp_path / "second").prepare(Executor()).initial.load_model().eval()
    assert earlier.heads["event"].role is None and later.heads["event"].role is not None
    left, right = torch.randn(2, 7, 5, earlier.encoder.config.hidden_size, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(later.heads["event"](left, right)[0], earlier.heads["event"](left[:, :1], right[:, :1])[0])
