"""A plain reading of the paper: Python loops, and Hugging Face's own forward pass for each mention pair."""

from itertools import product

import torch

from pairedrl.vocabulary import KINDS


def text_of(segments, row):
    return segments.token_ids[segments.token_offsets[row] : segments.token_offsets[row + 1]].tolist()


def mentions_of(segments, row):
    return range(segments.mention_offsets[row], segments.mention_offsets[row + 1])


def passes(segments, left, right, reverse=None):
    """For each pair: the segment that is read first, the other, and their mention pairs in that direction."""
    for first, second, swap in zip(left, right, [False] * len(left) if reverse is None else reverse, strict=True):
        pairs = [
            (i, j)
            for i, j in product(mentions_of(segments, first), mentions_of(segments, second))
            if segments.kinds[i] == segments.kinds[j] and (first != second or i < j)
        ]
        yield (second, first, [(j, i) for i, j in pairs]) if swap else (first, second, pairs)


def sequence(template, *texts):
    """Token ids, token types, and where each text starts."""
    ids, token_types, starts = [], [], []
    for special, token_type in template:
        tokens = [special]
        if special is None:
            tokens = texts[len(starts)]
            starts.append(len(ids))
        ids += tokens
        token_types += [token_type] * len(tokens)
    return ids, token_types, starts


def logit_by_the_paper(model, states, spans_i, spans_j, kind):
    """`spans` are the trigger's and the four roles' token ranges in `states`."""

    def mlp(layers, x):
        for layer in layers[:-1:2]:
            x = torch.tanh(layer.weight @ x + layer.bias)
        return layers[-1].weight @ x + layers[-1].bias

    def v_role(role):
        v_i, v_j = states[slice(*spans_i[role])].sum(0), states[slice(*spans_j[role])].sum(0)
        return torch.cat([v_i, v_j, v_i * v_j])

    head = model.heads[kind]
    a_roles = [mlp(head.role, v_role(role)) for role in (1, 2, 3, 4)] if kind == "event" else []
    return mlp(head.classifier, torch.cat([v_role(0), *a_roles]))[0]


def one_pass_per_mention_pair(model, template, segments, left, right, reverse=None):
    """The logits, by the rows of the two mentions."""
    logits = {}
    for first, second, pairs in passes(segments, left, right, reverse):
        ids, token_types, starts = sequence(template, text_of(segments, first), text_of(segments, second))
        for i, j in pairs:
            inputs = {"input_ids": torch.tensor([ids]), "token_type_ids": torch.tensor([token_types])}
            states = model.encoder(**inputs).last_hidden_state[0]
            spans = segments.spans[i] + starts[0], segments.spans[j] + starts[1]
            logits[i, j] = logit_by_the_paper(model, states, *spans, KINDS[segments.kinds[i]])
    return logits
