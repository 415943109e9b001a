"""The model against a plain reading of the paper."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoTokenizer

from pairedrl.model.architecture import Architecture
from pairedrl.model.batches import build_batch
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.loss import summed_loss
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import Segments, offsets_of
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import KINDS
from tests.model.arrays import BOTH, CPU, EVERYTHING, TEMPLATES, all_pairs, tiny_model
from tests.model.reference import logit_by_the_paper, mentions_of, one_pass_per_mention_pair
from tests.tiny import write_tiny_encoder


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return {name: parameter.grad.clone() for name, parameter in model.named_parameters()}


@pytest.mark.parametrize("family", TEMPLATES)
@pytest.mark.parametrize("checkpointing", [False, True])
def test_shared_passes_give_the_probabilities_and_gradients_of_one_pass_per_mention_pair(family, checkpointing):
    model, (segments, left, right) = tiny_model(family), all_pairs(4)
    model.checkpointing, reverse = checkpointing, np.arange(len(left)) % 3 == 1
    batch = build_batch(segments, left, right, TEMPLATES[family], BOTH, reverse)
    logits, _ = model(batch)
    alone = one_pass_per_mention_pair(model, TEMPLATES[family], segments, left, right, reverse)

    rows = list(zip(batch.left_rows, batch.right_rows, strict=True))
    assert sorted(rows) == sorted(alone) and len(rows) > 3 * len(left)
    expected = torch.stack([alone[each] for each in rows])
    linked = torch.tensor([float(segments.gold[i] == segments.gold[j]) for i, j in rows])
    assert 0 < linked.sum() < len(rows) and expected.sigmoid().std() > 1e-2
    torch.testing.assert_close(logits.sigmoid(), expected.sigmoid(), atol=1e-5, rtol=0)

    shared, separate = (gradients(model, binary_cross_entropy_with_logits(each, linked)) for each in (logits, expected))
    assert separate["encoder.encoder.layer.0.output.dense.weight"].abs().max() > 1e-4
    torch.testing.assert_close(shared, separate, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("family", TEMPLATES)
def test_a_similarity_model_scores_a_pair_alike_in_any_batch_and_sees_its_lemmas(family):
    scorer = Scorer(tiny_model(family, EVERYTHING), TEMPLATES[family], CPU)
    (segments, left, right), pair = all_pairs(), (np.array([0]), np.array([3]))
    i, j, among_others, _ = scorer.probabilities(segments, left, right)
    own = np.isin(i, mentions_of(segments, 0)) & np.isin(j, mentions_of(segments, 3))
    i, j, alone, _ = scorer.probabilities(segments, *pair)
    np.testing.assert_allclose(among_others[own], alone, atol=1e-5)

    alike = segments.lemmas[i] == segments.lemmas[j]
    unlike = scorer.probabilities(replace(segments, lemmas=segments.keys), *pair)[2]
    assert 0 < alike.sum() < len(alike) and (np.abs(unlike - alone) > 1e-4).tolist() == alike.tolist()


@pytest.mark.parametrize("family", TEMPLATES)
def test_one_pair_step_by_step_from_its_text(family, tmp_path):
    texts = ["police arrested the mayor on monday", "the arrest of the mayor in town"]
    spans = [[(7, 15), (0, 6), (16, 25), None, (29, 35)], [(4, 10), None, (14, 23), (27, 31), None]]
    folder = str(write_tiny_encoder(tmp_path, family))
    pretrained = load_pretrained(folder)
    model, tokenizer = PairModel(pretrained.module, BOTH), SubwordTokenizer(pretrained.tokenizer_definition)
    subwords, rows, zeros = [tokenizer.encode(text, (0, len(text))) for text in texts], np.arange(2), np.zeros(2, int)
    segments = Segments(
        token_offsets=offsets_of([len(each) for each in subwords]),
        token_ids=np.concatenate([each.ids for each in subwords]),
        mention_offsets=np.arange(3),
        spans=np.array([[subwords[row].covering(span or (0, 0)) for span in spans[row]] for row in rows]),
        **dict.fromkeys(("documents", "keys", "gold"), rows),
        **dict.fromkeys(("indices", "kinds", "ranks", "lemmas"), zeros),
    )
    [probability] = Scorer(model, tokenizer.template(2), CPU).probabilities(segments, rows[:1], rows[1:])[2]

    encoding = AutoTokenizer.from_pretrained(folder)(" " + texts[0], " " + texts[1], return_tensors="pt")

    def tokens(side, span):
        if span is None:
            return 0, 0
        first = encoding.char_to_token(0, span[0] + 1, side)
        # A byte-level vocabulary may keep the space before a word as a token of its own.
        first -= encoding.tokens()[first - 1] == "Ġ"
        return first, encoding.char_to_token(0, span[1], side) + 1

    states = model.encoder(**encoding).last_hidden_state[0]
    ranges = [[tokens(side, span) for span in spans[side]] for side in (0, 1)]
    assert probability == pytest.approx(logit_by_the_paper(model, states, *ranges, "event").sigmoid().item(), abs=1e-5)


def test_distances_count_only_inside_a_document():
    model = tiny_model("bert", Architecture(kinds=KINDS, position=True, head_width=16))
    scorer, (segments, _, _) = Scorer(model, TEMPLATES["bert"], CPU), all_pairs()

    def change(row):
        moved = replace(segments, indices=segments.indices + 70 * (np.arange(len(segments)) == row))
        before, after = (scorer.probabilities(each, np.array([0]), np.array([row]))[2] for each in (segments, moved))
        return np.abs(after - before).max()

    assert change(1) > 1e-4
    assert change(3) == 0


def test_the_entity_weight_scales_the_loss_of_entity_pairs_alone():
    batch = build_batch(*all_pairs(), TEMPLATES["bert"], BOTH)
    logits, matches = tiny_model()(batch)
    targets = torch.linspace(0, 1, len(logits))
    each = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    events, entities = (part.sum() for part in each.split(batch.pairs_per_kind))
    assert min(events, entities) > 0
    loss = summed_loss(logits, matches, targets, batch, role_weight=0, entity_weight=0.25)
    torch.testing.assert_close(loss, events + entities / 4)
