import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pairedrl.errors import ModelError
from pairedrl.model import linear
from pairedrl.model import scorer as scoring
from pairedrl.model.precision import scoring_precision
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import SCORE_SCALE
from tests.model.arrays import BOTH, CPU, EVERYTHING, TEMPLATES, all_pairs, tiny_model
from tests.model.reference import one_pass_per_mention_pair

BERT = TEMPLATES["bert"]


def as_table(scored):
    return {(left, right): score / SCORE_SCALE for left, right, score in zip(*scored, strict=True)}


def by_the_paper(model, template, segments, left, right):
    with torch.no_grad():
        logits = one_pass_per_mention_pair(model, template, segments, left, right)
    return {(segments.keys[i], segments.keys[j]): logit.sigmoid().item() for (i, j), logit in logits.items()}


@pytest.mark.parametrize("family", TEMPLATES)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_scorer_on_any_number_of_threads_gives_the_probabilities_of_the_paper(family, threads, monkeypatch):
    monkeypatch.setattr(scoring, "_CORE_TOKENS", 1024)
    model, (segments, left, right), before = tiny_model(family), all_pairs(4), torch.get_num_threads()
    expected = by_the_paper(model, TEMPLATES[family], segments, left, right)
    scorer = Scorer(model, TEMPLATES[family], CPU, tokens=256)
    i, j, probabilities, _ = scorer.probabilities(segments, left, right)
    keys = zip(segments.keys[i], segments.keys[j], strict=True)
    assert dict(zip(keys, probabilities, strict=True)) == pytest.approx(expected, abs=1e-5)

    torch.set_num_threads(threads)
    try:
        scored = scorer.score(segments, np.tile(left, 20), np.tile(right, 20))
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    assert len(scored.scores) == 20 * len(expected)
    wanted = [expected[key] for key in zip(scored.left, scored.right, strict=True)]
    np.testing.assert_allclose(scored.scores / SCORE_SCALE, wanted, atol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")
@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("onednn", [False, True])
def test_the_encoder_gives_the_scores_of_the_paper_fused_or_not_on_any_cpu(family, onednn, monkeypatch):
    fused, fusions = linear.Linear.fused, set()

    def record(layer, rows, **options):
        fusions.update(options)
        return fused(layer, rows, **options)

    model, pairs = tiny_model(family), all_pairs(4)
    expected = by_the_paper(model, TEMPLATES[family], *pairs)
    monkeypatch.setattr(linear, "HAS_ONEDNN", onednn)
    monkeypatch.setattr(linear, "SMALL_WEIGHT", 0)
    monkeypatch.setattr(linear.Linear, "fused", record)
    scored = Scorer(tiny_model(family), TEMPLATES[family], CPU, tokens=100).score(*pairs)
    assert fusions == ({"gelu", "plus"} if onednn else set())
    assert as_table(scored) == pytest.approx(expected, abs=1e-4)


def test_no_pairs_give_no_scores():
    segments, left, right = all_pairs()
    scored = Scorer(tiny_model("bert", EVERYTHING), BERT, CPU).score(segments, left[:0], right[:0])
    assert [len(column) for column in scored] == [0, 0, 0]


def test_after_running_out_of_memory_batches_shrink_and_no_pair_is_lost():
    model, pairs = tiny_model(), all_pairs()
    scorer = Scorer(model, BERT, CPU)
    expected, room, refused = scorer.score(*pairs), 2, []

    def allocate(_, inputs):
        if len(inputs[0].packed.lengths) > room:
            refused.append(len(inputs[0].packed.lengths))
            raise torch.OutOfMemoryError

    model.register_forward_pre_hook(allocate)
    scored = scorer.score(*pairs)
    assert refused and len(scored.scores) == len(expected.scores)
    assert as_table(scored) == pytest.approx(as_table(expected), abs=1.5e-4)
    room = 0
    with pytest.raises(ModelError, match="one sentence pair does not fit"):
        scorer.score(*pairs)


def test_scores_that_are_not_numbers_are_refused():
    model = tiny_model()
    model.heads["event"].classifier[-1].bias.data.fill_(torch.nan)
    scorer = Scorer(model, BERT, CPU)
    for score in (scorer.score, scorer.probabilities):
        with pytest.raises(ModelError, match="not numbers"):
            score(*all_pairs())


@pytest.mark.parametrize("lower", ["bf16", "fp16", "int8"])
def test_lower_precision_is_close_to_fp32(lower):
    exact, rough = (Scorer(tiny_model(), BERT, CPU, each).probabilities(*all_pairs())[2] for each in ("fp32", lower))
    assert 0 < np.abs(exact - rough).max() < 0.02


def test_a_gpu_scores_only_similarity_models_in_fp16_unasked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    gpu = torch.device("cuda")
    assert [scoring_precision("auto", gpu, each) for each in (EVERYTHING, BOTH)] == ["fp16", "bf16"]
    assert [scoring_precision("bf16", gpu, EVERYTHING), scoring_precision("auto", CPU, EVERYTHING)] == ["bf16", "fp32"]


@pytest.mark.parametrize("architecture", [BOTH, EVERYTHING])
def test_another_device_gets_the_next_batch_before_the_host_reads_any_value_of_this_one(architecture, monkeypatch):
    """Tensors on `meta` have no values, so all that would make a GPU's host wait inside a batch raises an error."""
    steps, attend = [], torch.nn.functional.scaled_dot_product_attention

    def download(probabilities):
        steps.append("start")
        return SimpleNamespace(wait=lambda: steps.append("read") or np.zeros(len(probabilities)))

    def attend_without_cudnn(query, *rest, **options):
        assert query.is_meta and not torch.backends.cuda.cudnn_sdp_enabled()
        return attend(query, *rest, **options)

    monkeypatch.setattr(scoring, "Download", download)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attend_without_cudnn)
    segments, left, right = all_pairs()
    scorer = Scorer(tiny_model("roberta", architecture), TEMPLATES["roberta"], torch.device("meta"), "bf16", tokens=250)
    assert len(scorer.score(segments, left, right).scores) == len(segments.mention_pairs(left, right)[0])
    assert steps == ["start", "start", "read", "start", "read", "read"]


def test_the_model_the_step_and_the_gpu_benchmark_need_only_torch_and_transformers():
    absent = ["ray", "deepspeed", "pyarrow", "pydantic", "sklearn", "scipy", "peft"]
    modules = ", ".join(f"pairedrl.model.{name}" for name in ("scorer", "batch_reader", "engine", "weights", "encoder"))
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import {modules}, benchmarks.gpu as g; g.main()"
    flags = ["--layers=1", "--width=64", "--passes=20", "--compared=20", "--precision=bf16", "--device=cpu"]
    flags += ["--articles=2", "--windows=8"]
    ended = subprocess.run([sys.executable, "-c", code, *flags], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert all(words in ended.stdout for words in ("not a GPU", "passes a second", "articles a second"))
    assert ended.stdout.count("matrix product") == ended.stdout.count("difference") == 2
