"""Runs a daily feed for 60 days under a window of 30, and then compares removing 100 documents with adding them.

    python -m benchmarks.window SCRATCH [--articles FILE] [--model small] [--per-day 12] [--compact]

The articles, which are generated unless a file has them, are dealt in their order to days of equal size. A day adds its
own, removes those that have expired, and reads the changes. The first day also corrects the largest entity. With
`--compact` every seventh day compacts the run. It all runs in one process, and the times need an idle machine.
"""

import argparse
import random
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.generated import REAL, generate
from pairedrl import Resolver, Result
from pairedrl.documents.validation import read_documents
from pairedrl.storage.tables import rows_of, semi_join

_DAYS, _WINDOW, _COMPARED, _BATCH = 60, 30, 14, 100
_START = date(2017, 1, 1)
Record = dict[str, Any]


def _seconds(work: Callable[..., object], *given: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*given, **options)
    return time.perf_counter() - started


def _dated(records: Iterator[Record], count: int, day: int) -> list[Record]:
    return [each | {"date": str(_START + timedelta(day))} for each in islice(records, count)]


def _correct(result: Result) -> None:
    """Takes the second commonest wording out of the largest entity that has two."""
    mentions = list(rows_of(result.mentions, "entity_id", "text"))
    for entity in result.entities["entity_id"].to_pylist():
        if len(wordings := Counter(text for id, text in mentions if id == entity).most_common(2)) == 2:
            result.correct([(f"wording:{wordings[1][0]}", entity, "leaves")])
            return


def _day(result: Result, out: Path, documents: list[Record], day: int, *, compacts: bool) -> dict[str, float]:
    since, figures = result.increment, {"adding, seconds": _seconds(result.add, documents)}
    figures["removing, seconds"] = _seconds(result.remove, before=_START + timedelta(day - _WINDOW + 1))
    figures["reading the changes, seconds"] = _seconds(list, result.changes(since))
    if compacts:
        figures["compacting, seconds"] = 0 if day % 7 else _seconds(result.compact)
    figures["the whole day, seconds"] = sum(figures.values())
    figures["disk, MB"] = sum(each.stat().st_size for each in out.rglob("*") if each.is_file()) / 1e6
    ids = [each["id"] for each in documents]
    figures["mentions of the day"] = len(semi_join(result.mentions, "doc_id", ids))
    return figures | {"mentions in the window": len(result.mentions)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--articles", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--per-day", type=int, default=12)
    parser.add_argument("--compact", action="store_true")
    options = parser.parse_args()
    records = generate(_DAYS * options.per_day + _BATCH, REAL)
    if options.articles:
        records = ({"id": each.id, "text": each.text} | each.meta for each in read_documents(options.articles))
    shutil.rmtree(out := options.scratch / "window", ignore_errors=True)
    _correct(result := Resolver.load(options.model).resolve(_dated(records, options.per_day, 0), out=out))
    days = [
        _day(result, out, _dated(records, options.per_day, day), day, compacts=options.compact)
        for day in range(1, _DAYS)
    ]
    early, late = days[_WINDOW - 1 : _WINDOW - 1 + _COMPARED], days[-_COMPARED:]
    print(f"mean of days {_WINDOW + 1} to {_WINDOW + _COMPARED}, and of the last {_COMPARED}")
    for name in days[0]:
        one, other = (mean(each[name] for each in some) for some in (early, late))
        print(f"  {name}: {one:,.2f} and {other:,.2f}, or {other / one:.2f} times")
    adding = _seconds(result.add, batch := _dated(records, _BATCH, _DAYS))
    scattered = random.Random(0).sample(result.articles["doc_id"].to_pylist(), _BATCH)
    copy = Result.open(shutil.copytree(out, out.with_name("window-copy"), dirs_exist_ok=True))
    removing = _seconds(result.remove, [each["id"] for each in batch]), _seconds(copy.remove, scattered)
    shutil.rmtree(out.with_name("window-copy"))
    print(
        f"adding {_BATCH}: {adding:.1f} s; removing them: {removing[0]:.1f} s; {_BATCH} of any day: {removing[1]:.1f} s"
    )


if __name__ == "__main__":
    main()
