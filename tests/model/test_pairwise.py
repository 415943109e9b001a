"""The model against a plain reading of the paper: Hugging Face's own forward pass, once per mention pair."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents import read_documents
from pairedrl.errors import ModelError
from pairedrl.model.architecture import Architecture
from pairedrl.model.batches import build_batch
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.loss import summed_loss
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segment import SCORE_SCALE, SegmentPair
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.schema import Document
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import KINDS
from tests.builders import marked
from tests.tiny import write_tiny_encoder

BOTH = Architecture(kinds=KINDS, arguments=True, head_width=16, head_layers=2, activation="tanh")


@pytest.fixture(scope="module", params=["bert", "roberta", "electra"])
def encoder_folder(request, tmp_path_factory):
    return str(write_tiny_encoder(tmp_path_factory.mktemp(request.param), request.param))


def build(folder, architecture=BOTH):
    pretrained = load_pretrained(folder)
    torch.manual_seed(1)
    return PairModel(pretrained.module, architecture).eval(), SubwordTokenizer(pretrained.tokenizer_definition)


def demo_pairs(tokenizer):
    segmenter = Segmenter(tokenizer, 256, KINDS)
    documents = list(read_documents(DEMO / "dev.jsonl"))[:2]
    segments = [placed.segment for document in documents for placed in segmenter(document)][:4]
    pairs = combinations_with_replacement(segments, 2)
    return [SegmentPair(*pair, reverse=number % 3 == 1) for number, pair in enumerate(pairs)]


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


def one_pass_per_mention_pair(model, template, pairs):
    logits, labels = {}, {}
    for pair in pairs:
        left, right, in_left, in_right = pair.oriented()
        ids, segment_ids, starts = [], [], []
        for special, segment_id in template:
            tokens = [special]
            if special is None:
                tokens = (right if starts else left).ids.tolist()
                starts.append(len(ids))
            ids += tokens
            segment_ids += [segment_id] * len(tokens)
        for i, j in zip(in_left, in_right, strict=True):
            inputs = {"input_ids": torch.tensor([ids]), "token_type_ids": torch.tensor([segment_ids])}
            states = model.encoder(**inputs).last_hidden_state[0]
            spans = left.spans[i] + starts[0], right.spans[j] + starts[1]
            logits[left.keys[i], right.keys[j]] = logit_by_the_paper(model, states, *spans, KINDS[left.kinds[i]])
            labels[left.keys[i], right.keys[j]] = float(left.labels[i] == right.labels[j])
    return logits, labels


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return {name: parameter.grad.clone() for name, parameter in model.named_parameters()}


@pytest.mark.parametrize("checkpointing", [False, True])
def test_shared_passes_give_the_probabilities_and_gradients_of_one_pass_per_mention_pair(encoder_folder, checkpointing):
    model, tokenizer = build(encoder_folder)
    model.checkpointing = checkpointing
    pairs = demo_pairs(tokenizer)
    batch = build_batch(pairs, tokenizer.template(2), BOTH)
    logits, matches = model(batch)
    alone, labels = one_pass_per_mention_pair(model, tokenizer.template(2), pairs)

    keys = list(zip(batch.left_keys, batch.right_keys, strict=True))
    assert sorted(keys) == sorted(alone) and len(keys) > 3 * len(pairs)
    expected, linked = torch.stack([alone[key] for key in keys]), torch.tensor([labels[key] for key in keys])
    assert 0 < linked.sum() < len(keys) and expected.sigmoid().std() > 1e-2
    torch.testing.assert_close(logits.sigmoid(), expected.sigmoid(), atol=1e-5, rtol=0)

    shared = gradients(model, summed_loss(logits, matches, linked, batch, role_weight=0) / len(keys))
    separate = gradients(model, torch.nn.functional.binary_cross_entropy_with_logits(expected, linked))
    assert separate["encoder.encoder.layer.0.output.dense.weight"].abs().max() > 1e-4
    torch.testing.assert_close(shared, separate, atol=1e-6, rtol=1e-4)


def test_the_entity_weight_scales_the_loss_of_entity_pairs_alone(encoder_folder):
    model, tokenizer = build(encoder_folder)
    batch = build_batch(demo_pairs(tokenizer), tokenizer.template(2), BOTH)
    logits, matches = model(batch)
    each = torch.nn.functional.binary_cross_entropy_with_logits(logits, batch.linked.float(), reduction="none")
    events, entities = (part.sum() for part in each.split(batch.pairs_per_kind))
    assert min(events, entities) > 0
    loss = summed_loss(logits, matches, batch.linked.float(), batch, 0, entity_weight=0.25)
    torch.testing.assert_close(loss, events + entities / 4)


def test_a_similarity_model_scores_a_pair_alike_in_any_batch_and_sees_its_lemmas(encoder_folder):
    architecture = Architecture(kinds=KINDS, arguments=True, similarity=True, head_width=16)
    model, tokenizer = build(encoder_folder, architecture)
    texts = {"a": "police [arrested] {him} after the [fire]", "b": "the [arrest] of {him}"}
    segmenter, template = Segmenter(tokenizer, 256, KINDS, lemmas=True), tokenizer.template(2)
    pair = SegmentPair(*(segmenter(Document.model_validate(marked(*each)))[0].segment for each in texts.items()))
    batch = build_batch([pair], template, architecture)
    assert batch.overlaps[:, [0, 2]].tolist() == [[1, 0], [0, 0], [1, 0]] and 0 < batch.overlaps[0, 1] < 1

    scorer = Scorer(model, template, torch.device("cpu"))
    left, right, among_others, _ = scorer.probabilities([*demo_pairs(tokenizer), pair])
    alone = scorer.probabilities([pair])[2]
    np.testing.assert_allclose(among_others[np.isin(left, pair.first.keys)], alone, atol=1e-5)
    unlike = SegmentPair(pair.first, replace(pair.second, lemmas=pair.second.lemmas + 1))
    assert (np.abs(scorer.probabilities([unlike])[2] - alone) > 1e-4).tolist() == [True, False, True]


def test_one_pair_step_by_step_from_its_text(encoder_folder):
    texts = ["police arrested the mayor on monday", "the arrest of the mayor in town"]
    spans = [
        [(7, 15), (0, 6), (16, 25), None, (29, 35)],
        [(4, 10), None, (14, 23), (27, 31), None],
    ]
    model, tokenizer = build(encoder_folder)
    segments = []
    for number, (text, (trigger, *roles)) in enumerate(zip(texts, spans, strict=True)):
        arguments = dict(zip(("arg0", "arg1", "loc", "time"), roles, strict=True))
        mention = {"id": "m", "kind": "event", "start": trigger[0], "end": trigger[1], "arguments": arguments}
        document = Document.model_validate({"id": str(number), "text": text, "mentions": [mention]})
        segments.append(Segmenter(tokenizer, 256, KINDS)(document)[0].segment)
    scorer = Scorer(model, tokenizer.template(2), torch.device("cpu"))
    [probability] = scorer.probabilities([SegmentPair(*segments)])[2]

    encoding = AutoTokenizer.from_pretrained(encoder_folder)(" " + texts[0], " " + texts[1], return_tensors="pt")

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


def test_distances_count_only_inside_a_document(tiny_encoder):
    model, tokenizer = build(str(tiny_encoder), Architecture(kinds=KINDS, position=True, head_width=16))
    pairs = demo_pairs(tokenizer)
    inside = next(pair for pair in pairs if pair.first.doc_id == pair.second.doc_id and pair.first is not pair.second)
    across = next(pair for pair in pairs if pair.first.doc_id != pair.second.doc_id)
    scorer = Scorer(model, tokenizer.template(2), torch.device("cpu"))

    def change(pair):
        moved = type(pair.second)(**vars(pair.second) | {"index": pair.second.index + 20})
        return np.abs(scorer.probabilities([pair])[2] - scorer.probabilities([pair._replace(second=moved)])[2]).max()

    assert change(inside) > 1e-4
    assert change(across) == 0


def test_after_running_out_of_memory_batches_shrink_and_no_pair_is_lost(tiny_encoder):
    model, tokenizer = build(str(tiny_encoder))
    scorer, pairs = Scorer(model, tokenizer.template(2), torch.device("cpu")), demo_pairs(tokenizer)
    expected, room, refused = scorer.score(pairs), 2, []

    def allocate(_, inputs):
        if len(inputs[0].packed.lengths) > room:
            refused.append(len(inputs[0].packed.lengths))
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(allocate)
    scored = scorer.score(pairs)
    assert refused and as_table(scored) == pytest.approx(as_table(expected), abs=1)
    room = 0
    with pytest.raises(ModelError, match="one sentence pair does not fit"):
        scorer.score(pairs)


def as_table(scored):
    return {(left, right): int(score) for left, right, score in zip(*scored, strict=True)}


@pytest.mark.parametrize("lower", ["bf16", "int8"])
def test_lower_precision_is_close_to_fp32(tiny_encoder, lower):
    scores = []
    for precision in ("fp32", lower):
        model, tokenizer = build(str(tiny_encoder))
        scorer = Scorer(model, tokenizer.template(2), torch.device("cpu"), precision)
        scores.append(scorer.probabilities(demo_pairs(tokenizer))[2])
    assert 0 < np.abs(scores[0] - scores[1]).max() < 0.02


def test_the_model_scorer_and_step_import_with_only_torch_and_transformers():
    absent = ["ray", "deepspeed", "pyarrow", "pydantic", "sklearn", "scipy", "peft"]
    modules = ", ".join(f"pairedrl.model.{name}" for name in ("scorer", "engine", "weights", "encoder"))
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import {modules}"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_the_scorer_on_any_number_of_threads_gives_the_probabilities_of_the_paper(encoder_folder, threads):
    model, tokenizer = build(encoder_folder)
    pairs, before = demo_pairs(tokenizer), torch.get_num_threads()
    alone, _ = one_pass_per_mention_pair(model, tokenizer.template(2), pairs)
    expected = {key: logit.sigmoid().item() for key, logit in alone.items()}
    scorer = Scorer(model, tokenizer.template(2), torch.device("cpu"))
    left, right, probabilities, _ = scorer.probabilities(pairs)
    assert dict(zip(zip(left, right, strict=True), probabilities, strict=True)) == pytest.approx(expected, abs=1e-5)

    torch.set_num_threads(threads)
    try:
        scored = scorer.score(pairs * 200)
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    assert len(scored.scores) == 200 * len(expected)
    assert {key: score / SCORE_SCALE for key, score in as_table(scored).items()} == pytest.approx(expected, abs=1e-4)
