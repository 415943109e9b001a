"""Mention pairs scored a second, by PairedRL's exact scorer and by its rivals, with one encoder in one run.

    python -m benchmarks.pair_rate data/ecb/test.jsonl

The pairs are the event pairs inside gold subtopics, dealt at random into turns. All ways take each turn, so that a
slow spell of the machine hits them all. The rivals get the first `--share` of it. Run it on an idle machine.
"""

import argparse
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import combinations_with_replacement

import torch

from benchmarks.rivals import AUTHORS_LENGTH, cross_encoder, on_stock_kernels, per_mention_pair
from pairedrl.documents import read_documents
from pairedrl.model.architecture import Architecture
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.linear import HAS_ONEDNN, product
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segment import ScoredPairs, Segment, SegmentPair
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.text.subwords import SubwordTokenizer

OURS = "PairedRL"
TURNS = 10


def sentence_pairs(path: str, tokenizer: SubwordTokenizer) -> tuple[list[SegmentPair], dict[Segment, str]]:
    segmenter, subtopics, texts = Segmenter(tokenizer, AUTHORS_LENGTH, ("event",)), defaultdict(list), {}
    for document in read_documents(path):
        for segment, (start, end), _ in segmenter(document):
            subtopics[document.gold_subtopic].append(segment)
            texts[segment] = document.text[start:end]
    pairs = (SegmentPair(*pair) for held in subtopics.values() for pair in combinations_with_replacement(held, 2))
    return [pair for pair in pairs if mention_pairs([pair])], texts


def mention_pairs(pairs: list[SegmentPair]) -> int:
    return sum(len(pair.oriented()[2]) for pair in pairs)


def timed(work: Callable[[], object]) -> tuple[float, object]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def matmul_rate() -> float:
    """Operations a second of a large fp32 product, on the faster of PyTorch's two libraries."""
    square = torch.randn(2048, 2048)
    ways = [torch.nn.functional.linear, *[product] * HAS_ONEDNN]
    return max(5 * 2 * 2048**3 / timed(lambda way=way: [way(square, square) for _ in range(5)])[0] for way in ways)


def operations(scorer: Scorer, pairs: list[SegmentPair]) -> int:
    """Those of the linear layers on real tokens. Attention's own products are left out."""
    counts = []

    def count(layer: torch.nn.Linear, _: object, output: torch.Tensor) -> None:
        counts.append(2 * output.numel() * layer.in_features)

    hooks = [each.register_forward_hook(count) for each in scorer.model.modules() if isinstance(each, torch.nn.Linear)]
    scorer.score(pairs)
    for hook in hooks:
        hook.remove()
    return sum(counts)


def largest_gap(ours: ScoredPairs, theirs: ScoredPairs) -> float:
    known = {(left, right): score for left, right, score in zip(*(each.tolist() for each in ours), strict=True)}
    return max(abs(known[left, right] - int(score)) for left, right, score in zip(*theirs, strict=True)) / 1e4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sample", type=int, help="sentence pairs; the default is all")
    parser.add_argument("--share", type=float, default=1.0, help="of the pairs, for the authors' way and CrossEncoder")
    parser.add_argument("--other-share", type=float, default=0.03, help="the same, for the other rivals")
    options = parser.parse_args()

    pretrained = load_pretrained(options.encoder)
    tokenizer = SubwordTokenizer(pretrained.tokenizer_definition)
    template = tokenizer.template(2)
    torch.manual_seed(0)
    model = PairModel(pretrained.module, Architecture(max_length=AUTHORS_LENGTH)).eval()
    stock, predict = on_stock_kernels(model), cross_encoder(options.encoder)
    scorer = Scorer(deepcopy(model), template, torch.device("cpu"))
    tokenising, (everything, texts) = timed(lambda: sentence_pairs(options.documents, tokenizer))
    sample = random.Random(0).sample(everything, options.sample or len(everything))

    def as_texts(pairs: list[SegmentPair]) -> list[tuple[str, str]]:
        return [(texts[pair.first], texts[pair.second]) for pair in pairs for _ in range(mention_pairs([pair]))]

    padded = partial(per_mention_pair, by_length=False)
    ways = {
        OURS: (1, lambda pairs: lambda: scorer.score(pairs)),
        "the authors' way": (options.share, partial(padded, stock, template)),
        "CrossEncoder.predict": (options.share, lambda pairs: partial(predict, as_texts(pairs))),
        "sorted by length": (options.other_share, partial(per_mention_pair, stock, template, by_length=True)),
        "the authors' way, on our kernels": (options.other_share, partial(padded, scorer.model, template)),
    }
    for precision in ("bf16", "int8"):
        lower = Scorer(deepcopy(model), template, torch.device("cpu"), precision)
        ways[f"{OURS}, {precision}"] = (0.5, partial(partial, lower.score))
    for _, prepare in ways.values():
        prepare(sample[:2])()
    seconds, counts, gaps, peaks = Counter(), Counter(), defaultdict(float), []
    for turn in range(TURNS):
        peaks.append(matmul_rate())
        results = {}
        for name, (share, prepare) in ways.items():
            pairs = sample[turn::TURNS][: max(round(share * len(sample[turn::TURNS])), 1)]
            spent, results[name] = timed(prepare(pairs))
            seconds[name] += spent
            counts[name] += mention_pairs(pairs)
            if isinstance(results[name], ScoredPairs):
                gaps[name] = max(gaps[name], largest_gap(results[OURS], results[name]))
        rates = ", ".join(f"{counts[name] / spent:,.1f}" for name, spent in seconds.items())
        print(f"turn {turn + 1} of {TURNS}; pairs a second so far: {rates}", file=sys.stderr, flush=True)

    # Our clock includes reading and tokenising. CrossEncoder's includes tokenising; the others' neither.
    seconds[OURS] += tokenising * len(sample) / len(everything)
    print(
        f"{options.encoder}, {torch.get_num_threads()} threads, {len(sample):,} of {len(everything):,} sentence pairs"
    )
    for name, spent in seconds.items():
        ratio = (counts[OURS] / seconds[OURS]) / (counts[name] / spent)
        gap = f"; scores within {gaps[name]:g}" if name in gaps and name != OURS else ""
        print(f"{name:<34}{counts[name]:>8,} pairs {counts[name] / spent:>9,.1f}/s {ratio:>7.2f}x{gap}")
    reached, peak = operations(Scorer(stock, template, torch.device("cpu")), sample) / seconds[OURS], max(peaks)
    print(f"{reached / 1e9:.0f} GFLOP/s in linear layers, {reached / peak:.0%} of a large product's {peak / 1e9:.0f}")


if __name__ == "__main__":
    main()
