"""The whole `resolve` command, start-up included, against the bare scorer and against the authors' way.

    python -m benchmarks.job_rate data/ecb/test.jsonl --model models/events --topics-file barhom_test_topics.csv
    python -m benchmarks.job_rate data/ecb/test.jsonl --model models/events --topics none

Further flags go to `resolve`, which scores all pairs. The other two are timed before and after it, on random samples
of the job's own pairs. The bare scorer has one process and one thread per core, which is its fastest form.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean

import numpy as np
import torch

from benchmarks.command import pairedrl
from benchmarks.pair_rate import mention_pairs, pairs_inside, timed
from benchmarks.rivals import on_stock_kernels, per_mention_pair
from pairedrl import Resolver
from pairedrl.documents.tables import Tables
from pairedrl.documents.validation import read_documents
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.segments import Segments
from pairedrl.pairs.models import load_neural_scorer
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import to_segments
from pairedrl.runs.run import Run

BARE_PAIRS = 2500
AUTHORS_PAIRS = 60


def sample_pairs(options: argparse.Namespace, folder: ModelFolder, count: int) -> tuple[Segments, np.ndarray]:
    """Drawn evenly from the pairs inside the job's topics, which the baseline finds quickly."""
    documents = sorted(read_documents(options.documents), key=lambda document: document.id)
    found = Resolver.load("lemma").resolve(documents, topics=options.topics, topics_file=options.topics_file).mentions
    topic_of = dict(zip(found["doc_id"].to_pylist(), found["topic_id"].to_pylist(), strict=True))
    architecture = folder.info.architecture
    segmenter = Segmenter(folder.load_tokenizer(), architecture.max_length, ("event",), architecture.similarity)
    table = segmenter.cut(Tables.of(documents))
    segments = to_segments(table)
    pairs = pairs_inside(segments, [topic_of[doc_id] for doc_id in table["doc_id"].to_pylist()])
    return segments, np.random.default_rng(0).choice(pairs, count)


def bare_rate(model: str, segments: Segments, pairs: np.ndarray, start_at: float) -> float:
    torch.set_num_threads(1)
    scorer = load_neural_scorer(ModelFolder.open(model), "fp32")
    scorer.score(segments, *pairs[:20].T)
    time.sleep(max(start_at - time.time(), 0))
    return len(pairs) / timed(lambda: scorer.score(segments, *pairs.T))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents")
    parser.add_argument("--model", required=True, help="a trigger-only model for events")
    parser.add_argument("--topics", default="auto")
    parser.add_argument("--topics-file")
    options, more = parser.parse_known_args()
    cores, folder = len(os.sched_getaffinity(0)), ModelFolder.open(options.model)
    segments, pairs = sample_pairs(options, folder, BARE_PAIRS)
    template, few = folder.load_tokenizer().template(2), pairs[:AUTHORS_PAIRS]
    models = on_stock_kernels(folder.load_model()), load_neural_scorer(folder, "fp32").model
    authors = [per_mention_pair(each, template, segments, few, by_length=False) for each in models]

    def references() -> tuple[float, ...]:
        with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
            rates = [pool.submit(bare_rate, options.model, segments, pairs, time.time() + 12) for _ in range(cores)]
            bare = sum(each.result() for each in rates)
        return bare, *(mention_pairs(segments, few) / timed(way)[0] for way in authors)

    before = references()
    topics = ["--topics-file", options.topics_file] if options.topics_file else ["--topics", options.topics]
    with tempfile.TemporaryDirectory() as out:
        flags = ["--model", options.model, "--candidates", "all", "--out", out, *topics, *more]
        seconds = pairedrl("resolve", options.documents, *flags).seconds
        manifest = Run.open(out).manifest
    bare, authors_rate, on_our_kernels = map(fmean, zip(before, references(), strict=True))
    passes, scored = manifest.scored.sentence_pairs / seconds, manifest.scored.mention_pairs / seconds
    print(f"the command: {seconds:.1f} s; its stages: {manifest.stage_seconds}")
    print(f"{passes:.0f} passes a second, {passes / bare:.1%} of the bare scorer's {bare:.0f}")
    print(f"{scored:,.0f} mention pairs a second, {scored / authors_rate:.1f} times the authors' {authors_rate:.1f}")
    print(f"{scored / on_our_kernels:.1f} times the authors' way on our kernels, at {on_our_kernels:.1f}")


if __name__ == "__main__":
    main()
