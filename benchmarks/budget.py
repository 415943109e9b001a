"""Measures F1 against the budget of paired passes, on dev sets, and draws docs/budget.svg.

With `--each`, it instead tries some settings one at a time. A repeat reuses the scores.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.accuracy import by_subtopic, converted
from benchmarks.chart import draw
from benchmarks.news_labels import Labels, read_lines
from benchmarks.news_scores import Response, score
from benchmarks.resolving import DATA, percent, show
from pairedrl import Resolver
from pairedrl.config import ResolveConfig, load_config
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.runs.run import Run

NEWS = "dev-feed", "dev-world"
CORPORA = {"ECB+ dev": "ecb/dev.jsonl", "MEANTIME": "meantime/documents.jsonl", "GVC dev": "gvc/dev.jsonl"}


def measure(model: str, name: str, data: Path, scratch: Path, settings: dict[str, Any]) -> dict[str, float]:
    """Returns the link F1 of raw news, or the CoNLL F1 of each kind of given mention.

    MEANTIME's gold topics are thirty unrelated articles each, so its topics are predicted.
    """
    run, resolver = scratch / f"{Path(model).name}-budget-{name.split()[0]}", Resolver.load(model)
    if name in NEWS:
        resolver.resolve(read_lines(data / "news" / name / "articles.jsonl.gz"), out=run, **settings)
        figures = {"event": score(Labels.read(data / "news" / name), Response.read(run))["events"]["f1"]}
    else:
        documents = list(read_documents(key := scratch / CORPORA[name]))
        resolver.resolve(documents if name == "MEANTIME" else by_subtopic(documents), out=run, **settings)
        sections = evaluate(key, run).sections
        figures = {each.kinds[0]: percent(each.scores.conll_f1) for each in sections if len(each.kinds) == 1}
    scored = Run.open(run).manifest.scored
    show(model=model, set=name, **settings, spent=round(scored.sentence_pairs / scored.sentences, 2), **figures)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=DATA)
    parser.add_argument("scratch", type=Path, help="for the converted corpora and the runs")
    parser.add_argument("--models", nargs="+", default=["small", "base"])
    parser.add_argument("--sets", nargs="+", default=["dev-world", "ECB+ dev"], choices=[*NEWS, *CORPORA])
    parser.add_argument("--budgets", nargs="+", type=float, default=[0, 0.5, 1, 2], metavar="PASSES")
    parser.add_argument("--each", nargs="+", metavar="KEY=VALUE", help="such as blend.apart=[] or precision=int8")
    parser.add_argument("--picture", type=Path, default=Path("docs/budget.svg"))
    options = parser.parse_args()
    scratch, ways = converted(options.data, options.scratch), [{"passes_per_sentence": n} for n in options.budgets]
    if options.each:
        assignments = [], *([one] for one in options.each)
        ways = [load_config(ResolveConfig, None, each).model_dump(exclude_unset=True) for each in assignments]
    panels: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name in options.sets:
        for model in options.models:
            for settings in ways:
                for kind, figure in measure(model, name, options.data, scratch, settings).items():
                    panels[f"{name}, {kind} {'link' if name in NEWS else 'CoNLL'} F1"][model].append(figure)
    if not options.each:
        options.picture.write_text(draw(panels, [f"{each:g}" for each in options.budgets]))


if __name__ == "__main__":
    main()
