"""The time of `match` on an open run, against that of resolving the article alone. Needs an idle machine.

    python -m benchmarks.matching articles.jsonl RUN

It asks about the articles nearest to 500 words. RUN is made from all the others, unless it is there.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from pairedrl import Resolver, Result
from pairedrl.documents.validation import read_documents

_WORDS, _ARTICLES, _TIMES = 500, 20, 3


def _seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(_TIMES):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("articles", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--model", default="small")
    options = parser.parse_args()
    resolver = Resolver.load(options.model)
    articles = sorted(read_documents(options.articles), key=lambda each: abs(len(each.text.split()) - _WORDS))
    if not options.run.exists():
        resolver.resolve(articles[_ARTICLES:], out=options.run)
    run, rows = Result.open(options.run), []
    for article in articles[:_ARTICLES]:
        in_topic = bool(run.match(article)["topic_id"].drop_null())
        rows.append((in_topic, *(_seconds(partial(call, article)) for call in (resolver.resolve, run.match))))
    for in_topic, name in ((True, "in a known topic"), (False, "in none")):
        if own := [row[1:] for row in rows if row[0] == in_topic]:
            alone, matching = map(median, zip(*own, strict=True))
            ratios = [matching / alone for alone, matching in own]
            print(
                f"{len(own)} articles {name}: alone {alone:.2f} s, match {matching:.2f} s; "
                f"ratio {median(ratios):.2f}, at most {max(ratios):.2f}"
            )


if __name__ == "__main__":
    main()
