"""Times the reader's three steps on whole articles in each precision, on one core, and its memory on long texts."""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from benchmarks.news_labels import read_lines
from benchmarks.resolving import show
from pairedrl.documents.tables import Tables
from pairedrl.mentions.reader.folder import DEFAULT_READER, ReaderFolder
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.linear import HAS_BF16
from pairedrl.schema import Document
from pairedrl.vocabulary import FASTEST

_SAMPLE_SECONDS, _WORDS = 0.02, 800


def _use(reader: str, precision: str) -> ReaderUse:
    folder = ReaderFolder.open(reader)
    return ReaderUse(folder, roles=folder.info.finds_arguments, precision=precision)


def _tables(texts: list[str]) -> Tables:
    return Tables.of([Document(id=str(number), text=text) for number, text in enumerate(texts)])


def _timed(step: Callable[[Any], Any], given: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return step(given), time.perf_counter() - started


def by_precision(reader: str, texts: list[str]) -> None:
    """The first half of the texts only warms the kernels and the caches. Anchors are compared with those in fp32."""
    warming, texts, exact = texts[: len(texts) // 2], texts[len(texts) // 2 :], None
    for precision in ("fp32", *(["bf16"] if HAS_BF16 else []), "int8"):
        (use := _use(reader, precision)).read(_tables(warming))
        prepared, before = _timed(use.prepare, _tables(texts))
        inferred, network = _timed(use.infer, prepared)
        seconds = {"before": before, "network": network, "after": _timed(use.finish, inferred)[1]}
        anchors = np.concatenate([each.chances for each in inferred[0]]) > 0.5
        exact, articles = anchors if exact is None else exact, sum(len(each.split()) for each in texts) / _WORDS
        milliseconds = {f"ms_{step}": round(1000 * each / articles) for step, each in seconds.items()}
        show(
            precision=precision,
            **milliseconds,
            percent_of_anchors_changed=round(100 * (anchors != exact).sum() / exact.sum(), 1),
        )


def _read_alone(reader: str, text: str) -> dict[str, float]:
    """Memory is sampled, since the kernel's own peak is that of loading the weights."""
    use, process = _use(reader, FASTEST), psutil.Process()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(use.read, _tables([text[:5000]])).result()
        samples = [process.memory_info().rss]
        reading = thread.submit(_timed, use.read, _tables([text]))
        while wait([reading], _SAMPLE_SECONDS).not_done:
            samples.append(process.memory_info().rss)
    return {
        "seconds": round(reading.result()[1], 1),
        "mb_before": samples[0] // 10**6,
        "peak_mb": max(samples) // 10**6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has news/")
    parser.add_argument("--reader", default=DEFAULT_READER)
    parser.add_argument("--articles", type=int, default=30)
    parser.add_argument("--words", type=int, nargs="*", default=[10_000, 100_000], help="the lengths of the long texts")
    options = parser.parse_args()
    texts = [each["text"] for each in read_lines(options.data / "news/dev-feed/articles.jsonl.gz")]
    torch.set_num_threads(1)
    by_precision(options.reader, texts[: options.articles])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for words in options.words:
            text = " ".join("\n\n".join(texts).split(" ")[:words])
            show(words=len(text.split()), **pool.submit(_read_alone, options.reader, text).result())


if __name__ == "__main__":
    main()
