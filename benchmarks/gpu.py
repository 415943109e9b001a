"""How much of a GPU the scorer uses, and how far its scores are from the CPU's in fp32.

    python -m benchmarks.gpu

Needs only torch, transformers and NumPy. The model has the shape of `base` and random weights, and the pairs have the
sizes of ECB+. Without a GPU it runs on the CPU, and says so.
"""

import argparse
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from statistics import median

import numpy as np
import torch
import transformers

from benchmarks.random_segments import ROBERTA_TEMPLATE, SHIPPED, VOCABULARY, tile
from benchmarks.rivals import on_stock_kernels
from pairedrl.model.batches import build_batch
from pairedrl.model.encoder import without_pooler
from pairedrl.model.linear import HAS_ONEDNN, product
from pairedrl.model.pairwise import PairModel
from pairedrl.model.precision import DTYPES, scoring_precision
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs, Segments

CPU = torch.device("cpu")
_LOGIT_SPREAD = 1.5


def random_model(layers: int, width: int) -> PairModel:
    """Its scores run from near 0 to near 1. Left alone they would all be near 0.5, in any precision."""
    sizes = {"hidden_size": width, "num_attention_heads": width // 64, "intermediate_size": 4 * width}
    config = transformers.RobertaConfig(vocab_size=VOCABULARY, num_hidden_layers=layers, type_vocab_size=1, **sizes)
    torch.manual_seed(0)
    model = PairModel(without_pooler(transformers.RobertaModel(config)), SHIPPED).eval()
    batch = build_batch(*tile(16, seed=1), ROBERTA_TEMPLATE, SHIPPED)
    with torch.no_grad():
        for head, logits in zip(model.heads.values(), model(batch)[0].split(batch.pairs_per_kind), strict=True):
            head.classifier[-1].bias -= logits.mean()
            for last in (head.classifier[-1], head.clues[-1]):
                for parameter in last.parameters():
                    parameter *= _LOGIT_SPREAD / logits.std()
    return model


def seconds_of(work: Callable[[], object], device: torch.device) -> float:
    wait = partial(torch.cuda.synchronize, device) if device.type == "cuda" else lambda: None
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def matmul_rate(device: torch.device, dtype: torch.dtype, side: int) -> float:
    """Operations a second of a square product; in fp32 on a CPU, by the faster of PyTorch's two libraries."""
    square, repeats = torch.randn(side, side, device=device, dtype=dtype), 5 if device == CPU else 50
    ways = [torch.nn.functional.linear, *[product] * (HAS_ONEDNN and (device, dtype) == (CPU, torch.float32))]

    def multiply(way: Callable[..., object]) -> None:
        for _ in range(repeats):
            way(square, square)

    return repeats * 2 * side**3 / min(seconds_of(partial(multiply, way), device) for way in ways * 2)


def operations(scorer: Scorer, segments: Segments, left: np.ndarray, right: np.ndarray) -> int:
    """Those that the linear layers of a scorer on stock kernels do. Attention's own products are left out."""
    counts = []

    def count(layer: torch.nn.Linear, _: object, output: torch.Tensor) -> None:
        counts.append(2 * output.numel() * layer.in_features)

    hooks = [each.register_forward_hook(count) for each in scorer.model.modules() if isinstance(each, torch.nn.Linear)]
    scorer.score(segments, left, right)
    for hook in hooks:
        hook.remove()
    return sum(counts)


def largest_gap(whole: ScoredPairs, part: ScoredPairs) -> float:
    known = {(left, right): score for left, right, score in zip(*(each.tolist() for each in whole), strict=True)}
    return max(abs(known[left, right] - int(score)) for left, right, score in zip(*part, strict=True)) / SCORE_SCALE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", default="auto", choices=["auto", *DTYPES])
    parser.add_argument("--passes", type=int, help="in a tile; the default is 16,384 on a GPU and 100 on a CPU")
    parser.add_argument("--compared", type=int, default=100, help="passes that the CPU scores too")
    parser.add_argument("--tokens", type=int, default=0, help="in a batch; the default is the scorer's own")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768, help="a multiple of 64")
    options = parser.parse_args()
    device = torch.device(options.device)
    precision, on_gpu = scoring_precision(options.precision, device, SHIPPED), device.type == "cuda"
    name = torch.cuda.get_device_name(device) if on_gpu else f"the CPU, not a GPU ({torch.get_num_threads()} threads)"
    print(f"On {name}, in {precision}: {options.layers} layers of width {options.width}, random weights", flush=True)

    model = random_model(options.layers, options.width)
    segments, left, right = pairs = tile(options.passes or (16_384 if on_gpu else 100))
    few = np.random.default_rng(0).permutation(len(left))[: options.compared]
    exact = Scorer(deepcopy(model), ROBERTA_TEMPLATE, CPU, "fp32").score(segments, left[few], right[few])
    work = operations(Scorer(on_stock_kernels(model), ROBERTA_TEMPLATE, device, precision), *pairs)
    scorer = Scorer(model, ROBERTA_TEMPLATE, device, precision, tokens=options.tokens)
    scored = scorer.score(*pairs)
    # In turns, so that heat or a neighbour slows both alike.
    peak_of = partial(matmul_rate, device, DTYPES[precision], 8192 if on_gpu else 2 * options.width)
    turns = [(seconds_of(partial(scorer.score, *pairs), device), peak_of()) for _ in range(3)]
    seconds, peak = map(median, zip(*turns, strict=True))

    print(f"{len(left) / seconds:,.1f} passes a second, {len(scored.scores) / seconds:,.0f} mention pairs a second")
    reached = work / seconds
    print(
        f"{reached / 1e9:,.0f} GFLOP/s in linear layers, {reached / peak:.0%} of a matrix product's {peak / 1e9:,.0f}"
    )
    low, high = np.quantile(exact.scores / SCORE_SCALE, [0.05, 0.95])
    print(
        f"largest difference from the CPU's fp32: {largest_gap(scored, exact):.4f}, "
        f"over {len(exact.scores):,} scores, nine tenths of them from {low:.2f} to {high:.2f}"
    )


if __name__ == "__main__":
    main()
