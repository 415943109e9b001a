"""The vectorised batches against Python loops over the pairs."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from pairedrl.model.architecture import Architecture
from pairedrl.model.batches import BatchBuilder, build_batch
from pairedrl.model.segments import Segments
from pairedrl.vocabulary import KINDS
from tests.model.arrays import EVERYTHING, TEMPLATES, random_segments, tiny_model
from tests.model.reference import mentions_of, passes, sequence, text_of

ARCHITECTURES = [EVERYTHING, replace(EVERYTHING, kinds=KINDS[::-1]), Architecture(), Architecture(kinds=("entity",))]


def drawn(seed):
    random = np.random.default_rng(seed)
    left, right = random.permutation(np.transpose(np.triu_indices(12))).T
    return random_segments(14, seed), left, right, random.random(len(left)) < 0.4


def distance_bin(distance):
    return 10 + np.sign(distance) * sum(abs(distance) >= edge for edge in (1, 2, 3, 4, 5, 8, 16, 32, 64))


def by_loops(segments, left, right, reverse, template, architecture):
    """Ids, token types, the tokens of each span that is read, and what is known of each mention pair."""
    ids, token_types, spans, pairs, width = [], [], [], [], 5 if architecture.arguments else 1
    for first, second, mention_pairs in passes(segments, left, right, reverse):
        one, other = text_of(segments, first), text_of(segments, second)
        tokens, types, starts = sequence(template, one, other)
        places = [{}, {}]
        for place, row, start in zip(places, (first, second), starts, strict=True):
            for mention in mentions_of(segments, row):
                place[mention] = len(spans) // width
                spans += [list(range(*span)) for span in segments.spans[mention, :width] + len(ids) + start]
        ids, token_types = ids + tokens, token_types + types
        for i, j in mention_pairs:
            kind, inside = KINDS[segments.kinds[i]], segments.documents[first] == segments.documents[second]
            distances = segments.indices[second] - segments.indices[first], segments.ranks[j] - segments.ranks[i]
            jaccard = np.float32(len(set(one) & set(other)) / len(set(one) | set(other)))
            filled = (np.diff(segments.spans[[i, j], 1:]) > 0).all(0).ravel()
            pair = {"left_rows": i, "right_rows": j, "left": places[0][i], "right": places[1][j]}
            pair["distances"] = [inside * distance_bin(distances[0]), inside * distance_bin(distances[1]) + 20]
            pair["overlaps"] = [
                segments.lemmas[i] == segments.lemmas[j],
                jaccard,
                one == other,
            ] * architecture.similarity
            pair["is_entity"] = kind == "entity"
            pair["both_have_role"] = (filled & (kind == "event") & architecture.arguments).tolist()
            pairs.append((kind, pair))
    return ids, token_types, spans, [[pair for own, pair in pairs if own == kind] for kind in architecture.kinds]


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize(("seed", "architecture"), list(enumerate(ARCHITECTURES)))
def test_a_batch_holds_what_loops_over_its_pairs_give_in_their_order(family, seed, architecture):
    segments, left, right, reverse = drawn(seed)
    batch = build_batch(segments, left, right, TEMPLATES[family], architecture, reverse)
    ids, token_types, spans, groups = by_loops(segments, left, right, reverse, TEMPLATES[family], architecture)

    assert (batch.packed.ids.tolist(), batch.packed.token_types.tolist()) == (ids, token_types)
    assert batch.packed.wanted.tolist() == sorted({0}.union(*spans))
    assert batch.mentions * batch.spans == len(spans)
    read = zip(batch.span_of_token.tolist(), batch.packed.wanted[batch.state_of_token].tolist(), strict=True)
    assert list(read) == [(number, token) for number, span in enumerate(spans) for token in span]
    assert batch.pairs_per_kind == [len(group) for group in groups]
    for name in groups[0][0]:
        assert getattr(batch, name).tolist() == [pair[name] for group in groups for pair in group], name


def test_mention_pairs_are_those_of_loops_even_if_two_rows_hold_one_segment():
    segments, left, right, _ = drawn(0)
    expected = [(pair, i, j) for pair, (*_, own) in enumerate(passes(segments, left, right)) for i, j in own]
    assert list(zip(*segments.mention_pairs(left, right), strict=True)) == expected
    twice = segments.take(np.tile(np.arange(len(segments)), 2))
    pair, i, j = twice.mention_pairs(left, right + len(segments))
    assert list(zip(pair, i, j - len(segments.keys), strict=True)) == expected


def assert_same(one, other):
    torch.testing.assert_close(asdict(one), asdict(other), atol=0, rtol=0)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batches_that_are_built_together_are_those_built_alone(architecture):
    segments, left, right, reverse = drawn(0)
    order, cuts = np.random.default_rng(0).permutation(len(left)), np.array([0, 1, 2, 9, 10, 50, len(left)])
    together = BatchBuilder(segments, left, right, TEMPLATES["bert"], architecture, reverse).build(order, cuts)
    for batch, own in zip(together, np.split(order, cuts[1:-1]), strict=True):
        assert_same(batch, build_batch(segments, left[own], right[own], TEMPLATES["bert"], architecture, reverse[own]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, np.uint64])
def test_arrays_may_be_read_only_and_of_any_integer_type(dtype):
    def narrow(values):
        values = values.astype(dtype)
        values.flags.writeable = False
        return values

    segments, left, right, reverse = drawn(0)
    other = Segments(**{name: narrow(values) for name, values in asdict(segments).items()})
    expected = build_batch(segments, left, right, TEMPLATES["bert"], EVERYTHING, reverse)
    assert_same(build_batch(other, narrow(left), narrow(right), TEMPLATES["bert"], EVERYTHING, reverse), expected)


def test_a_blank_batch_has_no_pairs_and_gives_every_parameter_a_gradient():
    model, row = tiny_model("bert", EVERYTHING), np.zeros(1, int)
    logits, matches = model(build_batch(Segments.blank(), row, row, TEMPLATES["bert"], EVERYTHING))
    (logits.sum() + matches.sum()).backward()
    assert not len(logits) and all(parameter.grad is not None for parameter in model.parameters())
