"""Resolves whole news articles from raw text, and scores their events, names and stories against a model's labels."""

import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.news_labels import Labels, read_lines
from benchmarks.news_scores import Response, name_misses, score
from benchmarks.resolving import System, parser_of, show
from pairedrl.storage import Location
from pairedrl.storage.folders import MARK, refuse_foreign

Articles = Sequence[dict[str, Any]]
FEED = "dev-feed"
SETS = (FEED, "dev-world")
_KEPT = {"documents": ("mentions-", "vectors-", "arguments-"), "work": ("scores-", MARK)}
"""In these folders of a run, what the networks wrote has names that start so. The mark lets a job use the folder."""


def forget_decisions(run: Path) -> None:
    """Deletes all of a run but the reader's tables and the paired scores.

    A part is named after settings and not after code, so any other part could be stale. Without its manifest, the
    folder is that of an interrupted first job, and no ids or added documents are carried over.
    """
    refuse_foreign(Location.of(run / "work"))
    stale = [each for each in run.glob("*") if each.name not in _KEPT]
    stale += [each for name, kept in _KEPT.items() for each in run.glob(f"{name}/*") if not each.name.startswith(kept)]
    for each in stale:
        if each.is_dir():
            shutil.rmtree(each)
        else:
            each.unlink()


def by_day(articles: Articles) -> list[Articles]:
    days = defaultdict(list)
    for article in articles:
        days[article["date"]].append(article)
    return [days[date] for date in sorted(days)]


def resolve_anew(system: System, batches: Sequence[Articles], run: Path) -> None:
    """Resolves the first batch into the folder, and adds the others one by one."""
    forget_decisions(run)
    result = system.resolver.resolve(batches[0], out=run, **system.settings)
    for batch in batches[1:]:
        result.add(batch)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME", help="folders in news/; both dev sets")
    parser.add_argument("--by-day", action="store_true", help=f"also add the days of {FEED} one by one")
    parser.add_argument("--misses", action="store_true", help="list the names that are not whole and clean")
    parser.add_argument("--runs", type=Path, default=Path("runs/news"), metavar="DIR", help="where the runs are kept")
    options = parser.parse_args()
    files = {name: options.data / "news" / name / "articles.jsonl.gz" for name in options.sets}
    if missing := [file for file in files.values() if not file.exists()]:
        parser.error(f"{missing[0]} does not exist")
    if options.by_day and FEED not in files:
        parser.error(f"--by-day needs {FEED} among --sets")
    system = System.of(options)
    for name, file in files.items():
        articles, labels = read_lines(file)[: options.limit], Labels.read(file.parent)
        ways = {file.parent.name: [articles]}
        if options.by_day and name == FEED:
            ways[f"{FEED}-by-day"] = by_day(articles)
        for way, batches in ways.items():
            # A run keeps the output of one reader only, so each model has its own.
            run, started = options.runs / Path(options.model).name / way, time.monotonic()
            resolve_anew(system, batches, run)
            seconds, response = round(time.monotonic() - started, 1), Response.read(run)
            for miss in name_misses(labels.names, response) if options.misses else ():
                show(set=way, **miss)
            show(set=way, articles=len(articles), **score(labels, response), seconds=seconds, run=str(run))


if __name__ == "__main__":
    main()
