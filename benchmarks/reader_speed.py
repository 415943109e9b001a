"""Times the work around the reader's network, the reader against the detector and labeller, and long texts."""

import argparse
import multiprocessing
import pickle
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import cycle
from operator import truediv
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any

import psutil
import torch

from benchmarks.possessives import ARTICLES
from benchmarks.resolving import DATA, dev_documents, raw, show
from pairedrl.arguments.annotate import add_arguments, open_source
from pairedrl.config import ArgumentSettings, ResolveConfig, load_config
from pairedrl.documents.tables import Tables
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.detector import load_detector
from pairedrl.mentions.folder import DEFAULT_DETECTOR, DetectorFolder
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.layout import WINDOW
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import GPU_WINDOWS, BatchReader
from pairedrl.model.finding import Limits
from pairedrl.model.folders.loaded import visible_device
from pairedrl.model.precision import ready_to_read
from pairedrl.model.reader import TAPS, Words
from pairedrl.model.roles import SpanScores
from pairedrl.pairs.models import Model
from pairedrl.schema import Document
from pairedrl.vocabulary import FASTEST

_ARTICLES_A_TURN = 10
_SAMPLE_SECONDS = 0.02
_WORDS, _ARTICLES, _REPEATS = 800, 16, 15
_SUREST = Limits(0.985, 0.985, 0.6)
"""These leave about 200 mentions in an article."""


def _use(name: str) -> ReaderUse:
    """Asks for events' arguments, if the reader has the head for them."""
    folder = ReaderFolder.open(name)
    return ReaderUse(folder, roles=folder.info.finds_arguments)


def read_with(name: str) -> Callable[[list[Document]], object]:
    use = _use(name)
    return lambda documents: use.read(Tables.of(documents))


def without_computing(network: Any, run: Callable[[], object]) -> None:
    """Records what each part of the network answers during `run`. From then on it only repeats those answers.

    The words' vectors are cut to one number each, since gathering them is the device's work too.
    """
    heads = network.anchor, network.before, network.after, network.kind_of_thing, network.vector
    links = [each.link for each in (network, network.events) if each]
    calls = [(network, "read"), *((each, "sides_of") for each in links)]
    calls += [(each, "forward") for each in (*heads, *links, network.roles, network.names, network.details) if each]
    if network.events:
        calls.append((network.events, "vectors"))
    answers: dict[tuple[Any, str], list[Any]] = {call: [] for call in calls}

    def recording(function: Callable[..., Any], kept: list[Any]) -> Callable[..., Any]:
        def record(*arguments: Any, **options: Any) -> Any:
            kept.append(answer := function(*arguments, **options))
            if isinstance(answer, Words):
                kept[-1] = Words(*(each[:, :width].clone() for each, width in zip(answer, (1, 1, TAPS), strict=True)))
            elif isinstance(answer, SpanScores):
                kept[-1] = SimpleNamespace(best=cycle([answer.best()]).__next__)
            return answer

        return record

    for call, kept in answers.items():
        setattr(*call, recording(getattr(*call), kept))
    run()
    for call, kept in answers.items():
        setattr(*call, lambda *_, repeated=cycle(kept), **__: next(repeated))  # noqa: B008


def articles_of(texts: list[str]) -> list[Document]:
    """Cuts the texts into articles of `_WORDS` words."""
    words = joined(texts, _WORDS * _ARTICLES).replace("\n", "\n ").split(" ")
    starts = [at for at, word in enumerate(words) if word.strip()][::_WORDS]
    cuts = zip(starts[:_ARTICLES], [*starts[1:], len(words)], strict=False)
    return [Document(id=str(start), text=" ".join(words[start:stop])) for start, stop in cuts]


def milliseconds(work: Callable[[], object]) -> float:
    """Returns the median of the processor's time for one article."""
    times = []
    for _ in range(_REPEATS):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return round(1000 * median(times) / _ARTICLES, 2)


def around_the_network(reader: str, articles: list[Document], windows: int, limits: Limits | None) -> None:
    """Times all that an actor does for a task but the network's arithmetic: from unpickling to pickling."""
    use, tables = _use(reader), Tables.of(articles)
    network, info = use.folder.load_model(), use.folder.info
    ready_to_read(network, FASTEST, torch.device("cpu"), WINDOW)
    batches, task = (
        BatchReader(network, limits or info.finding.limits(info.kinds), windows=windows),
        pickle.dumps(use.prepare(tables)),
    )

    def actor() -> bytes:
        texts, rest = pickle.loads(task)
        return pickle.dumps((batches.read(texts, roles=use.roles), rest), pickle.HIGHEST_PROTOCOL)

    without_computing(network, actor)
    scores, _ = pickle.loads(inferred := actor())
    show(
        windows_in_a_batch=windows,
        mentions=sum(len(each.types) for each in scores) // _ARTICLES,
        candidates=sum(len(each.links) for each in scores) // _ARTICLES,
        ms_before_actor=milliseconds(lambda: pickle.dumps(use.prepare(tables))),
        ms_in_actor=milliseconds(actor),
        ms_after_actor=milliseconds(lambda: use.finish(pickle.loads(inferred))),
    )


def _seconds(work: Callable[[list[Document]], object], documents: list[Document]) -> float:
    started = time.perf_counter()
    work(documents)
    return time.perf_counter() - started


def in_turns(
    rivals: dict[str, Callable[[list[Document]], object]], articles: list[Document], warming: list[Document]
) -> None:
    """Times two ways of reading. They take turns at going first, so that a change in the load falls on both."""
    for work in rivals.values():
        work(warming)
    seconds = dict.fromkeys(rivals, 0.0)
    for turn, start in enumerate(range(0, len(articles), _ARTICLES_A_TURN)):
        for name in reversed(rivals) if turn % 2 else rivals:
            seconds[name] += _seconds(rivals[name], articles[start : start + _ARTICLES_A_TURN])
    ratio = round(truediv(*seconds.values()), 2)
    rounded = {name: round(value, 2) for name, value in seconds.items()}
    show(articles=len(articles), threads=torch.get_num_threads(), seconds=rounded, ratio=ratio)


def two_passes() -> Callable[[list[Document]], object]:
    detector = load_detector(DetectorFolder.open(DEFAULT_DETECTOR))
    labeller = open_source(ArgumentSettings(), str(visible_device()))
    return lambda batch: add_arguments(detector.mark(batch), labeller, to_entities=True)


def with_roles_for_details(name: str) -> Callable[[list[Document]], object]:
    """Reads with the head for roles of `reader-v1` in the place of the head for details."""
    folder, first = ReaderFolder.open(name), ReaderFolder.open("reader-v1")
    network, info = folder.load_model(), folder.info.model_copy(update={"details": None, "roles": first.info.roles})
    network.details, network.roles = None, first.load_model().roles
    ready_to_read(network, "fp32", visible_device(), WINDOW)
    use, batches = (
        ReaderUse(replace(folder, info=info), roles=True),
        BatchReader(network, info.finding.limits(info.kinds)),
    )

    def read(documents: list[Document]) -> object:
        texts, rest = use.prepare(Tables.of(documents))
        return use.finish((batches.read(texts, roles=True), rest))

    return read


def joined(texts: Iterable[str], words: int) -> str:
    """Joins distinct texts, up to the line that brings so many words."""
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
    parser.add_argument("--only-overhead", action="store_true", help="time only the work around the network")
    parser.add_argument("--only-details", action="store_true", help="time only what the head for details adds")
    options = parser.parse_args()
    if not (folder := Model.open(options.model).open_reader(load_config(ResolveConfig, None, options.set).reader)):
        parser.error(f"{options.model} has no reader; name one with --set reader=PATH")
    reader = folder.location.uri
    articles = raw(read_documents(options.data / ARTICLES))
    if options.only_details:
        rivals = {"reader": read_with(reader), "with_roles_for_details": with_roles_for_details(reader)}
        whole = articles_of([each.text for each in articles])
        return in_turns(rivals, whole * 2, articles[-3:])
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The network's answers are repeated in order, so the documents must be read in turn.
    for windows, limits in ((GPU_WINDOWS, _SUREST), (GPU_WINDOWS, None), (1, None)):
        around_the_network(reader, articles_of([each.text for each in articles]), windows, limits)
    torch.set_num_threads(threads)
    if options.only_overhead:
        return
    more = raw(dev_documents(options.data / "tne", None))
    growth(reader, [each.text for each in articles + more], options.words, warming := more[-3:])
    in_turns({"reader": read_with(reader), "detector_and_labeller": two_passes()}, articles[: options.limit], warming)


if __name__ == "__main__":
    main()
