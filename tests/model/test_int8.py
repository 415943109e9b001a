import torch

from pairedrl.model import int8


def test_a_processor_without_vnni_gets_the_same_numbers_without_the_slow_integer_product(monkeypatch):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(3072, 8), torch.randn(2, 5, 3072)
    answers, slow = {}, {}
    for vnni in (True, False):
        monkeypatch.setattr(int8, "HAS_VNNI", vnni)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            answers[vnni] = int8.Int8Linear(layer)(rows)
        slow[vnni] = any(event.name == "aten::_int_mm" for event in profile.events())
    assert slow == {True: True, False: False}
    assert torch.equal(answers[True], answers[False])
    assert torch.allclose(answers[False], layer(rows), atol=0.03)
