"""Full ECB+ articles as raw text: the whole command's time for some models, or their F1 in some topics."""

import argparse
import json
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks.command import pairedrl
from benchmarks.resolving import percent, raw, show
from pairedrl import Resolver
from pairedrl.config import ResolveConfig, load_config
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location


def time_the_command(documents: list[Document], models: list[str], flags: list[str], scratch: Path) -> None:
    """The first model gets a dry run, and then runs before and after the others. Each ratio is to its mean."""
    for document in documents:
        Location.of(scratch / "articles" / f"{document.id}.txt").write_bytes(document.text.encode())
    command, seconds = ("resolve", scratch / "articles", *flags), []
    show(dry_run_seconds=round(pairedrl(*command, "--model", models[0], "--out", scratch / "dry", "--dry-run").seconds))
    for number, model in enumerate([*models, models[0]]):
        seconds.append(pairedrl(*command, "--model", model, "--out", run := scratch / str(number)).seconds)
        manifest = Run.open(run).manifest
        show(model=model, seconds=round(seconds[-1], 1), **asdict(manifest.scored), stages=manifest.stage_seconds)
    for model, own in zip(models[1:], seconds[1:], strict=False):
        show(model=model, times_as_long=round(2 * own / (seconds[0] + seconds[-1]), 2))


def time_fastcoref(documents: list[Document], python: str, scratch: Path) -> None:
    """It finds only the entities inside each document, so it stands beside the reader. Loading counts for neither."""
    (texts := scratch / "texts.json").write_text(json.dumps([each.text for each in documents]))
    side = Path(__file__).with_name("fastcoref_side.py")
    theirs = float(subprocess.run([python, "-P", side, texts], stdout=subprocess.PIPE, check=True).stdout)
    resolver, settings = Resolver.load("small"), {"topics": "document", "arguments": {"source": "given"}}
    resolver.resolve(raw(documents[:2]), **settings)
    resolver.resolve(raw(documents), out=scratch / "chains", **settings)
    show(fastcoref_seconds=round(theirs, 1), our_seconds=Run.open(scratch / "chains").manifest.seconds)


def score(documents: list[Document], models: list[str], assignments: list[str], scratch: Path) -> None:
    """Only the annotated sentences count."""
    write_documents(Location.of(key := scratch / "key.jsonl"), documents)
    settings = load_config(ResolveConfig, None, assignments).model_dump(exclude_unset=True)
    for model in models:
        Resolver.load(model).resolve(raw(documents), out=(run := scratch / "run"), **settings)
        figures = {
            f"{each.kinds[0]}_{match}": percent(each.scores.conll_f1)
            for match in ("exact", "head")
            for each in evaluate(key, run, match=match).sections[:-1]
        }
        show(model=model, **asdict(Run.open(run).manifest.scored), **figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", help="a split of ECB+, from `pairedrl convert`")
    parser.add_argument("--articles", type=int, default=100, help="time the command on the first so many")
    parser.add_argument("--models", nargs="+", default=["small", "small-v1"])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of `resolve`")
    parser.add_argument("--topics", nargs="+", help="instead, give F1 on these gold topics")
    parser.add_argument("--fastcoref", metavar="PYTHON", help="instead, time fastcoref, which this interpreter has")
    options = parser.parse_args()
    documents = list(read_documents(options.documents))
    with tempfile.TemporaryDirectory() as scratch:
        if options.topics:
            chosen = [each for each in documents if each.gold_topic in options.topics]
            score(chosen, options.models, options.set, Path(scratch))
        elif options.fastcoref:
            time_fastcoref(documents[: options.articles], options.fastcoref, Path(scratch))
        else:
            flags = [part for each in options.set for part in ("--set", each)]
            time_the_command(documents[: options.articles], options.models, flags, Path(scratch))


if __name__ == "__main__":
    main()
