"""Measures how much of a GPU the scorer and the reader use, and how far their scores are from the CPU's in fp32.

    python -m benchmarks.gpu

Needs only torch, transformers and NumPy. The networks have the shapes of `base` and `reader-v2` and random weights.
The pairs have the sizes of ECB+, and the articles those of news. Without a GPU it runs on the CPU, and says so.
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

from benchmarks.random_articles import LIMITS, article, random_reader
from benchmarks.random_segments import ROBERTA_TEMPLATE, SHIPPED, VOCABULARY, tile
from benchmarks.rivals import on_stock_kernels
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.batches import build_batch
from pairedrl.model.encoder import without_pooler
from pairedrl.model.linear import HAS_ONEDNN, product
from pairedrl.model.pairwise import PairModel
from pairedrl.model.precision import DTYPES, reading_precision, ready_to_read, scoring_precision
from pairedrl.model.reader_arrays import Scores
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import SCORE_SCALE, ScoredPairs
from pairedrl.vocabulary import Precision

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


def operations(network: torch.nn.Module, work: Callable[[], object]) -> int:
    """Counts those of the linear layers, on stock kernels. Attention's own products and LSTMs are left out."""
    counts = []

    def count(layer: torch.nn.Linear, _: object, output: torch.Tensor) -> None:
        counts.append(2 * output.numel() * layer.in_features)

    hooks = [each.register_forward_hook(count) for each in network.modules() if isinstance(each, torch.nn.Linear)]
    work()
    for hook in hooks:
        hook.remove()
    return sum(counts)


def timed(
    work: Callable[[], object], count: int, device: torch.device, precision: Precision, width: int
) -> tuple[float, str]:
    """Returns the seconds of some work with so many operations, and a line that compares it with a matrix product."""
    # In turns, so that heat or a neighbour slows both alike.
    peak_of = partial(matmul_rate, device, DTYPES[precision], 8192 if device.type == "cuda" else 2 * width)
    seconds, peak = map(median, zip(*[(seconds_of(work, device), peak_of()) for _ in range(3)], strict=True))
    reached = count / seconds
    share = f"{reached / peak:.0%} of a matrix product's {peak / 1e9:,.0f}"
    return seconds, f"{reached / 1e9:,.0f} GFLOP/s in linear layers, {share}"


def largest_gap(whole: ScoredPairs, part: ScoredPairs) -> float:
    known = {(left, right): score for left, right, score in zip(*(each.tolist() for each in whole), strict=True)}
    return max(abs(known[left, right] - int(score)) for left, right, score in zip(*part, strict=True)) / SCORE_SCALE


def measure_scorer(options: argparse.Namespace, device: torch.device) -> None:
    precision, width = scoring_precision(options.precision, device, SHIPPED), options.width or 768
    print(f"The scorer in {precision}, with {options.layers} layers of width {width}", flush=True)
    model = random_model(options.layers, width)
    segments, left, right = pairs = tile(options.passes or (16_384 if device.type == "cuda" else 100))
    few = np.random.default_rng(0).permutation(len(left))[: options.compared]
    exact = Scorer(deepcopy(model), ROBERTA_TEMPLATE, CPU, "fp32").score(segments, left[few], right[few])
    stock = Scorer(on_stock_kernels(model), ROBERTA_TEMPLATE, device, precision)
    count = operations(stock.model, partial(stock.score, *pairs))
    scorer = Scorer(model, ROBERTA_TEMPLATE, device, precision, tokens=options.tokens)
    scored = scorer.score(*pairs)
    seconds, share = timed(partial(scorer.score, *pairs), count, device, precision, width)
    print(f"{len(left) / seconds:,.1f} passes a second, {len(scored.scores) / seconds:,.0f} mention pairs a second")
    print(share)
    low, high = np.quantile(exact.scores / SCORE_SCALE, [0.05, 0.95])
    print(
        f"largest difference from the CPU's fp32: {largest_gap(scored, exact):.4f}, "
        f"over {len(exact.scores):,} scores, nine tenths of them from {low:.2f} to {high:.2f}"
    )


def _probabilities(scores: list[Scores]) -> dict[str, np.ndarray]:
    columns = {
        name: np.concatenate([getattr(each, name) for each in scores]) for name in ("chances", "links", "vectors")
    }
    details = np.concatenate([chances.ravel() for each in scores if each.details for chances in each.details[1]])
    links = 1 / (1 + np.exp(-columns["links"]))
    return {"anchors": columns["chances"], "links": links, "vectors": columns["vectors"], "details": details}


def measure_reader(options: argparse.Namespace, device: torch.device) -> None:
    precision, width = reading_precision(options.precision, device), options.width or 384
    print(f"The reader in {precision}, with {options.layers} layers of width {width}", flush=True)
    network = random_reader(options.layers, width)
    texts = [article(seed) for seed in range(options.articles or (512 if device.type == "cuda" else 4))]

    def reader(copy: torch.nn.Module, place: torch.device, wanted: str, windows: int = 0) -> BatchReader:
        ready_to_read(copy, wanted, place, texts[0].tokens)
        return BatchReader(copy, LIMITS, windows=windows, quick=True)

    on_cpu = reader(deepcopy(network), CPU, "fp32")
    # Both get the same mentions, so that their scores can be compared row by row.
    given = [text._replace(mentions=each.anchored) for text, each in zip(texts, on_cpu.read(texts[:2]), strict=False)]
    stock = reader(on_stock_kernels(network), device, precision)
    count = operations(stock.network, partial(stock.read, texts))
    ours = reader(network, device, precision, options.windows)
    mentions = sum(len(each.types) for each in ours.read(texts)) // len(texts)
    seconds, share = timed(partial(ours.read, texts), count, device, precision, 2 * width)
    print(f"{len(texts) / seconds:,.1f} articles a second, each with 800 words and {mentions} mentions")
    print(share)
    exact, rough = (_probabilities(each.read(given)) for each in (on_cpu, ours))
    gaps = ", ".join(f"{name} {np.abs(rough[name] - exact[name]).max():.4f}" for name in exact)
    print(f"largest difference from the CPU's fp32: {gaps}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["scorer", "reader"])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--precision", default="auto", choices=["auto", *DTYPES])
    parser.add_argument("--passes", type=int, help="in a tile; the default is 16,384 on a GPU and 100 on a CPU")
    parser.add_argument("--compared", type=int, default=100, help="passes that the CPU scores too")
    parser.add_argument("--tokens", type=int, default=0, help="in a batch; the default is the scorer's own")
    parser.add_argument("--articles", type=int, help="the default is 512 on a GPU and 4 on a CPU")
    parser.add_argument("--windows", type=int, default=0, help="in a batch; the default is the reader's own")
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, help="a multiple of 64; by default 768 for the scorer, 384 for the reader")
    options = parser.parse_args()
    device, cpu = torch.device(options.device), f"the CPU, not a GPU ({torch.get_num_threads()} threads)"
    print(f"On {torch.cuda.get_device_name(device) if device.type == 'cuda' else cpu}, with random weights")
    for name, measure in (("scorer", measure_scorer), ("reader", measure_reader)):
        if options.only in (None, name):
            measure(options, device)


if __name__ == "__main__":
    main()
