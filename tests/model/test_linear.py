import pytest
import torch

from pairedrl.model.linear import Linear, pack_weights


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")
@pytest.mark.parametrize("shape", [(7, 12), (3, 4, 12), (1, 12), (0, 12)])
@pytest.mark.parametrize(("outputs", "bias"), [(5, True), (1, True), (5, False)])
def test_values_and_gradients_are_those_of_a_plain_layer(shape, outputs, bias, monkeypatch):
    monkeypatch.setattr("pairedrl.model.linear.SMALL_WEIGHT", 0)
    results = []
    for kind in (torch.nn.Linear, Linear):
        torch.manual_seed(0)
        layer, whole = kind(12, outputs, bias=bias), torch.randn(*shape[:-1], 24, requires_grad=True)
        output = layer(whole[..., ::2])
        results.append((output, *torch.autograd.grad(output.sin().sum() + output.sum(), [whole, *layer.parameters()])))
    torch.testing.assert_close(*results)
    pack_weights(layer, 64)
    with torch.inference_mode():
        torch.testing.assert_close(layer(whole[..., ::2]), results[0][0])
        other = torch.randn_like(results[0][0])
        if whole.numel():
            torch.testing.assert_close(layer.fused(whole[..., ::2], plus=other), results[0][0] + other)
            torch.testing.assert_close(layer.fused(whole[..., ::2], gelu=True), torch.nn.functional.gelu(results[0][0]))
