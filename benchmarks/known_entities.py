"""Measures how much longer `resolve` takes with a large table of the user's own entities. It needs an idle machine.

The table has the feed's labelled names, and is filled up with names made of the articles' own capitalised words. Whole
commands are timed, in the order without, with, with and without the table, so that a drift of the machine cancels out.
"""

import csv
import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from statistics import mean

from benchmarks.command import pairedrl
from benchmarks.news import FEED
from benchmarks.news_labels import Labels, read_lines
from benchmarks.resolving import parser_of, show
from pairedrl.runs.known_entities import count_found
from pairedrl.runs.run import Run

_FORMS = [
    ("person", "{0} {1}", ""),
    ("person", "{0} {2} {1}", "{0} {1}"),
    ("organization", "{0} {1} Inc.", ""),
    ("organization", "{0} {1} {2}", "{0} {1}|{1} {2} Group"),
    ("place", "{0} {1}", ""),
]


def rows_for(labelled: Sequence[str], texts: Sequence[str]) -> Iterator[tuple[str, str, str, str]]:
    """Yields rows without end. They have 0.6 aliases on average."""
    yield from ((f"labelled-{number}", name, "", "") for number, name in enumerate(labelled))
    words, draw = sorted({word for text in texts for word in re.findall(r"\b[A-Z][a-z]{2,}", text)}), random.Random(0)
    for number in count():
        (type, name, aliases), drawn = draw.choice(_FORMS), draw.sample(words, 3)
        yield f"made-{number}", name.format(*drawn), type, aliases.format(*drawn)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the size of the table")
    options = parser.parse_args()
    if not (file := options.data / "news" / FEED / "articles.jsonl.gz").exists():
        parser.error(f"{file} does not exist")
    feed, labelled = read_lines(file), [each.name for each in Labels.read(file.parent).names]
    articles, settings = feed[: options.limit], [word for each in options.set for word in ("--set", each)]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with (table := scratch / "table.csv").open("w", encoding="utf-8", newline="") as lines:
            rows = islice(rows_for(labelled, [each["text"] for each in feed]), options.rows)
            csv.writer(lines).writerows([("id", "name", "type", "aliases"), *rows])

        def resolve(name: str, documents: Sequence[object], *flags: object) -> float:
            (source := scratch / f"{name}.jsonl").write_text("\n".join(map(json.dumps, documents)))
            command = "resolve", source, "--out", scratch / name, "--model", options.model, *settings, *flags
            return pairedrl(*command).seconds

        resolve("warm", articles[:1])
        plain = [resolve("plain-0", articles)]
        listed = [resolve(f"listed-{number}", articles, "--entities", table) for number in range(2)]
        plain.append(resolve("plain-1", articles))
        show(
            articles=len(articles),
            rows=options.rows,
            rows_found=count_found(Run.open(scratch / "listed-0")),
            seconds_without=[round(each, 1) for each in plain],
            seconds_with=[round(each, 1) for each in listed],
            ratio=round(mean(listed) / mean(plain), 3),
            seconds_to_apply_later=round(pairedrl("correct", scratch / "plain-0", "--entities", table).seconds, 1),
        )


if __name__ == "__main__":
    main()
