"""Mention pairs scored a second, by PairedRL's exact scorer and by its rivals, with one encoder in one run.

    python -m benchmarks.pair_rate data/ecb/test.jsonl

The pairs are the event pairs inside gold subtopics, dealt at random into turns. All ways take each turn, so that a
slow spell of the machine hits them all. The rivals get the first `--fraction` of it. Run it on an idle machine.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import torch

from benchmarks.gpu import CPU, largest_gap, matmul_rate, operations
from benchmarks.rivals import AUTHORS_LENGTH, cross_encoder, on_stock_kernels, per_mention_pair
from pairedrl.documents.tables import Tables
from pairedrl.documents.validation import read_documents
from pairedrl.model.architecture import Architecture
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.pairwise import PairModel
from pairedrl.model.scorer import Scorer
from pairedrl.model.segments import ScoredPairs, Segments
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import to_segments
from pairedrl.text.subwords import SubwordTokenizer

OURS = "PairedRL"
TURNS = 10


def pairs_inside(segments: Segments, groups: Sequence[object]) -> np.ndarray:
    """[pair, 2]: the rows of every two segments of one group that have a mention pair. Mentions are of one kind."""
    members, mentions = defaultdict(list), np.diff(segments.mention_offsets)
    for row, group in enumerate(groups):
        members[group].append(row)
    pairs = np.array([pair for rows in members.values() for pair in combinations_with_replacement(rows, 2)])
    return pairs[(pairs[:, 0] != pairs[:, 1]) | (mentions[pairs[:, 0]] > 1)]


def sentence_pairs(path: str, tokenizer: SubwordTokenizer) -> tuple[Segments, np.ndarray, list[str]]:
    """The segments, their pairs, and their texts."""
    documents = {document.id: document for document in read_documents(path)}
    table = Segmenter(tokenizer, AUTHORS_LENGTH, ("event",)).cut(Tables.of(list(documents.values())))
    segments, places = to_segments(table), table.select(["doc_id", "start", "end"]).to_pylist()
    pairs = pairs_inside(segments, [documents[place["doc_id"]].gold_subtopic for place in places])
    return segments, pairs, [documents[place["doc_id"]].text[place["start"] : place["end"]] for place in places]


def mention_pairs(segments: Segments, pairs: np.ndarray) -> int:
    return len(segments.mention_pairs(*pairs.T)[0])


def timed(work: Callable[[], object]) -> tuple[float, object]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sample", type=int, help="sentence pairs; the default is all")
    parser.add_argument(
        "--fraction", "--share", type=float, default=1.0, help="of the pairs, for the authors' way and CrossEncoder"
    )
    parser.add_argument(
        "--other-fraction", "--other-share", type=float, default=0.03, help="the same, for the other rivals"
    )
    options = parser.parse_args()

    pretrained = load_pretrained(options.encoder)
    tokenizer = SubwordTokenizer(pretrained.tokenizer_definition)
    template = tokenizer.template(2)
    torch.manual_seed(0)
    model = PairModel(pretrained.module, Architecture(max_length=AUTHORS_LENGTH)).eval()
    stock, predict = on_stock_kernels(model), cross_encoder(options.encoder)
    scorer = Scorer(deepcopy(model), template, CPU)
    tokenising, (segments, everything, texts) = timed(lambda: sentence_pairs(options.documents, tokenizer))
    sample = np.random.default_rng(0).permutation(everything)[: options.sample]

    def as_texts(pairs: np.ndarray) -> list[tuple[str, str]]:
        return [(texts[left], texts[right]) for left, right in pairs[segments.mention_pairs(*pairs.T)[0]]]

    def our_way(scorer: Scorer, pairs: np.ndarray) -> Callable[[], ScoredPairs]:
        return partial(scorer.score, segments, *pairs.T)

    padded = partial(per_mention_pair, by_length=False)
    ways = {
        OURS: (1, partial(our_way, scorer)),
        "the authors' way": (options.fraction, partial(padded, stock, template, segments)),
        "CrossEncoder.predict": (options.fraction, lambda pairs: partial(predict, as_texts(pairs))),
        "sorted by length": (
            options.other_fraction,
            partial(per_mention_pair, stock, template, segments, by_length=True),
        ),
        "the authors' way, on our kernels": (options.other_fraction, partial(padded, scorer.model, template, segments)),
    }
    for precision in ("bf16", "int8"):
        lower = Scorer(deepcopy(model), template, CPU, precision)
        ways[f"{OURS}, {precision}"] = (0.5, partial(our_way, lower))
    for _, prepare in ways.values():
        prepare(sample[:2])()
    seconds, counts, gaps, peaks = Counter(), Counter(), defaultdict(float), []
    for turn in range(TURNS):
        peaks.append(matmul_rate(CPU, torch.float32, 2048))
        results = {}
        for name, (fraction, prepare) in ways.items():
            pairs = sample[turn::TURNS][: max(round(fraction * len(sample[turn::TURNS])), 1)]
            spent, results[name] = timed(prepare(pairs))
            seconds[name] += spent
            counts[name] += mention_pairs(segments, pairs)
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
    counted = operations(stock, partial(Scorer(stock, template, CPU).score, segments, *sample.T))
    reached, peak = counted / seconds[OURS], max(peaks)
    print(f"{reached / 1e9:.0f} GFLOP/s in linear layers, {reached / peak:.0%} of a large product's {peak / 1e9:.0f}")


if __name__ == "__main__":
    main()
