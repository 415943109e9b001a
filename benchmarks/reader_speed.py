"""The reader's time against that of the detector and the role labeller, and its time and memory on long texts."""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import psutil
import torch

from benchmarks.possessives import ARTICLES
from benchmarks.resolving import DATA, dev_documents, raw, show
from pairedrl.arguments.annotate import add_arguments, open_source
from pairedrl.config import ArgumentSettings, ResolveConfig, load_config
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.detector import load_detector
from pairedrl.mentions.folder import DEFAULT_DETECTOR, DetectorFolder
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.reader import load_reader
from pairedrl.model.folders.loaded import visible_device
from pairedrl.pairs.models import Model
from pairedrl.schema import Document

_ARTICLES_A_TURN = 10
_SAMPLE_SECONDS = 0.02


def read_with(name: str):
    """With events' arguments, if it has the head for them."""
    folder = ReaderFolder.open(name)
    return partial(load_reader(folder).read, roles=bool(folder.info.roles))


def _seconds(work: Callable[[list[Document]], object], documents: list[Document]) -> float:
    started = time.perf_counter()
    work(documents)
    return time.perf_counter() - started


def against_two_passes(reader: str, articles: list[Document], warming: list[Document]) -> None:
    """They take turns at going first, so that a change in the machine's load falls on both."""
    detector = load_detector(DetectorFolder.open(DEFAULT_DETECTOR))
    labeller = open_source(ArgumentSettings(), str(visible_device()))
    rivals = {
        "reader": read_with(reader),
        "detector_and_labeller": lambda batch: add_arguments(detector.mark(batch), labeller, to_entities=True),
    }
    for work in rivals.values():
        work(warming)
    seconds = dict.fromkeys(rivals, 0.0)
    for turn, start in enumerate(range(0, len(articles), _ARTICLES_A_TURN)):
        for name in reversed(rivals) if turn % 2 else rivals:
            seconds[name] += _seconds(rivals[name], articles[start : start + _ARTICLES_A_TURN])
    ratio = round(seconds["reader"] / seconds["detector_and_labeller"], 2)
    rounded = {name: round(value, 2) for name, value in seconds.items()}
    show(articles=len(articles), threads=torch.get_num_threads(), seconds=rounded, ratio=ratio)


def joined(texts: Iterable[str], words: int) -> str:
    """Distinct texts, up to the line that brings so many words."""
    lines, total = [], 0
    for line in "\n\n".join(dict.fromkeys(texts)).split("\n"):
        lines.append(line)
        if (total := total + len(line.split())) >= words:
            return "\n".join(lines)
    raise SystemExit(f"the articles have {total:,} words, and {words:,} are needed")


def _read_alone(reader: str, text: str, warming: list[Document]) -> dict[str, float]:
    """Memory is sampled, since the kernel's own peak is that of loading the weights."""
    read, process = read_with(reader), psutil.Process()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(read, warming).result()
        samples = [process.memory_info().rss]
        reading = thread.submit(_seconds, read, [Document(id="long", text=text)])
        while wait([reading], _SAMPLE_SECONDS).not_done:
            samples.append(process.memory_info().rss)
    return {"seconds": round(reading.result(), 2), "mb_before": samples[0] // 10**6, "peak_mb": max(samples) // 10**6}


def growth(reader: str, texts: list[str], lengths: list[int], warming: list[Document]) -> None:
    seconds = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for text in [joined(texts, words) for words in lengths]:
            usage = pool.submit(_read_alone, reader, text, warming).result()
            show(words=len(text.split()), **usage)
            seconds.append(usage["seconds"])
    show(ratio_of_seconds=round(seconds[-1] / seconds[0], 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=DATA)
    parser.add_argument("--model", default="small", help="the model whose reader is timed")
    parser.add_argument("--set", action="append", default=[], metavar="reader=PATH", help="another reader")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="how many articles the rivals read")
    parser.add_argument("--words", type=int, nargs=2, default=[10_000, 100_000], help="the two long texts")
    options = parser.parse_args()
    if not (folder := Model.open(options.model).open_reader(load_config(ResolveConfig, None, options.set).reader)):
        parser.error(f"{options.model} has no reader; name one with --set reader=PATH")
    reader = folder.location.uri
    articles = raw(read_documents(options.data / ARTICLES))
    more = raw(dev_documents(options.data / "tne", None))
    growth(reader, [each.text for each in articles + more], options.words, warming := more[-3:])
    against_two_passes(reader, articles[: options.limit], warming)


if __name__ == "__main__":
    main()
