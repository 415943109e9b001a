"""Above the encoder the model computes in fp32, so sums of spans whose products overflow fp16 do no harm."""

import pytest
import torch

from pairedrl.model.batches import build_batch
from pairedrl.model.scorer import Scorer
from tests.model.arrays import BOTH, CPU, EVERYTHING, TEMPLATES, all_pairs, tiny_model

BERT = TEMPLATES["bert"]


def loud_model(outlier, architecture=BOTH):
    """Two dimensions of its vectors are far larger than the others, as RoBERTa's are, and exact in fp16."""
    model = tiny_model("bert", architecture).half().float()
    last = model.encoder.encoder.layer[-1].output.LayerNorm
    last.weight.data[:2], last.bias.data[:2] = 0, torch.tensor([outlier, -outlier])
    return model


def scored(model):
    return torch.from_numpy(Scorer(model, BERT, CPU, "fp16").probabilities(*all_pairs())[2])


def under_autocast(model):
    with torch.autocast("cpu", torch.float16):
        return model.train()(build_batch(*all_pairs(), BERT, model.architecture))[0].sigmoid()


def with_halved_weights(model):
    """As under DeepSpeed, which halves the heads too."""
    return model.half().train()(build_batch(*all_pairs(), BERT, model.architecture))[0].sigmoid()


@pytest.mark.parametrize("outlier", [320.0, 40960.0], ids=["products overflow", "sums overflow"])
@pytest.mark.parametrize("architecture", [BOTH, EVERYTHING], ids=["paper", "similarity"])
@pytest.mark.parametrize("in_fp16", [scored, under_autocast, with_halved_weights])
def test_large_vectors_in_fp16_give_the_scores_of_fp32(in_fp16, architecture, outlier):
    assert (torch.tensor(outlier).half() ** 2).isinf()
    model = loud_model(outlier, architecture)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    exact = model(build_batch(*all_pairs(), BERT, architecture))[0].sigmoid()
    torch.testing.assert_close(in_fp16(model), exact, atol=5e-3, rtol=0)


@pytest.mark.parametrize("in_fp16", [under_autocast, with_halved_weights])
def test_training_in_fp16_with_dropout_gives_the_heads_finite_gradients(in_fp16):
    in_fp16(model := loud_model(320.0)).mean().backward()
    assert all(each.grad.isfinite().all() for each in model.heads.parameters())


def test_another_device_gets_only_the_encoder_in_half_precision():
    """`meta` stands in for a GPU. Its tensors have types but no values."""
    model = Scorer(tiny_model(), BERT, torch.device("meta"), "fp16").model
    for part, dtype in ((model.encoder, torch.float16), (model.heads, torch.float32)):
        assert {(each.device.type, each.dtype) for each in part.parameters()} == {("meta", dtype)}
