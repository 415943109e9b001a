"""Times this code on whole articles of `dev-feed`, against another checkout or against fastcoref."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.news_labels import read_lines
from benchmarks.resolving import show
from pairedrl import Resolver
from pairedrl.runs.run import Run

_HERE = Path(__file__).absolute().parent
_WORDS = 800


def _python(checkout: Path, *arguments: object) -> tuple[float, str]:
    """Returns the seconds and the output of a process that imports the package of this checkout."""
    started, variables = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-P", *map(str, arguments)]
    output = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True).stdout
    return time.perf_counter() - started, output


def whole_command(articles: Path, other: Path, scratch: Path) -> None:
    """This code runs before and after the other, and the ratio is to the mean of its two times."""
    seconds = []
    for number, checkout in enumerate((_HERE.parent, other, _HERE.parent)):
        seconds.append(
            _python(checkout, "-m", "pairedrl", "resolve", articles, "--out", run := scratch / str(number))[0]
        )
        stages = json.loads((run / "manifest.json").read_text())["stage_seconds"]
        show(checkout=str(checkout), seconds=round(seconds[-1], 1), stages={k: v for k, v in stages.items() if v > 0.5})
    show(times_as_fast=round(2 * seconds[1] / (seconds[0] + seconds[2]), 2))


def outside_networks(articles: Path, other: Path) -> None:
    words = sum(len(each["text"].split()) for each in read_lines(articles))
    ours, theirs = (float(_python(each, _HERE / "outside_side.py", articles)[1]) for each in (_HERE.parent, other))
    each = [round(1000 * seconds * _WORDS / words) for seconds in (ours, theirs)]
    show(milliseconds_for_800_words=each[0], those_of_the_other=each[1], share=round(ours / theirs, 2))


def fastcoref(articles: Path, python: str, scratch: Path) -> None:
    """It finds only the entities inside each document, so it stands beside the reader. Loading counts for neither."""
    documents = read_lines(articles)
    (texts := scratch / "texts.json").write_text(json.dumps([each["text"] for each in documents]))
    side = _HERE / "fastcoref_side.py"
    theirs = float(subprocess.run([python, "-P", side, texts], stdout=subprocess.PIPE, check=True).stdout)
    resolver = Resolver.load("small")
    resolver.resolve(documents[:2], topics="document")
    resolver.resolve(documents, out=scratch / "chains", topics="document")
    ours = Run.open(scratch / "chains").manifest.seconds
    show(fastcoref_seconds=round(theirs, 1), our_seconds=ours, times_as_fast=round(theirs / ours, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has news/")
    parser.add_argument("--articles", type=int, default=100)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="time the whole command")
    parser.add_argument("--outside", type=Path, metavar="CHECKOUT", help="time the work outside the networks")
    parser.add_argument("--fastcoref", metavar="PYTHON", help="time fastcoref, which this interpreter has")
    options = parser.parse_args()
    if not (options.against or options.outside or options.fastcoref):
        parser.error("give --against, --outside or --fastcoref")
    documents = read_lines(options.data / "news/dev-feed/articles.jsonl.gz")[: options.articles]
    with tempfile.TemporaryDirectory() as folder:
        articles = (scratch := Path(folder)) / "articles.jsonl"
        articles.write_text("".join(json.dumps(each) + "\n" for each in documents))
        if options.against:
            whole_command(articles, options.against.absolute(), scratch)
        if options.outside:
            outside_networks(articles, options.outside.absolute())
        if options.fastcoref:
            fastcoref(articles, options.fastcoref, scratch)


if __name__ == "__main__":
    main()
