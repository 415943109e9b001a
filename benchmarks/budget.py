"""CoNLL F1 against the budget of paired passes, on three dev sets with given mentions. Draws docs/budget.svg.

With `--each`, it instead tries some settings one at a time. A repeat reuses the scores.
"""

import argparse
from pathlib import Path
from typing import Any

from benchmarks.accuracy import by_subtopic, converted
from benchmarks.chart import draw
from benchmarks.resolving import DATA, percent, show
from pairedrl import Resolver
from pairedrl.config import ResolveConfig, load_config
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.runs.run import Run

BUDGETS = 0, 0.5, 1, 2, 4
SETS = {"ECB+ dev": "ecb/dev.jsonl", "MEANTIME": "meantime/documents.jsonl", "GVC dev": "gvc/dev.jsonl"}


def measure(model: str, name: str, scratch: Path, settings: dict[str, Any]) -> dict[str, float]:
    """MEANTIME's gold topics are thirty unrelated articles each, so its topics are predicted."""
    key, run = scratch / SETS[name], scratch / f"{Path(model).name}-budget-{name.split()[0]}"
    documents = list(read_documents(key))
    Resolver.load(model).resolve(documents if name == "MEANTIME" else by_subtopic(documents), out=run, **settings)
    scored, sections = Run.open(run).manifest.scored, evaluate(key, run).sections
    figures = {each.kinds[0]: percent(each.scores.conll_f1) for each in sections if len(each.kinds) == 1}
    show(set=name, **settings, spent=round(scored.sentence_pairs / scored.sentences, 2), **figures)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=DATA)
    parser.add_argument("scratch", type=Path, help="for the converted corpora and the runs")
    parser.add_argument("--model", default="small")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=list(SETS))
    parser.add_argument("--each", nargs="+", metavar="KEY=VALUE", help="such as blend.apart=[] or precision=int8")
    parser.add_argument("--picture", type=Path, default=Path("docs/budget.svg"))
    options = parser.parse_args()
    scratch = converted(options.data, options.scratch)
    if options.each:
        for each in ([], *([one] for one in options.each)):
            settings = load_config(ResolveConfig, None, each).model_dump(exclude_unset=True)
            for name in options.sets:
                measure(options.model, name, scratch, settings)
        return
    ways = {f"{each:g}": {"passes_per_sentence": each} for each in BUDGETS} | {"all": {"candidates": "all"}}
    curves = {name: [measure(options.model, name, scratch, each) for each in ways.values()] for name in options.sets}
    options.picture.write_text(draw(curves, list(ways)))


if __name__ == "__main__":
    main()
