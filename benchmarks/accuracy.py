"""Recomputes the shipped models' figures in docs/results.md, in this process. A repeat reuses the scores."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.command import pairedrl
from pairedrl import Resolver
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.models import Model
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of

_BINS = 15
CASES = ("barhom", "predicted", "stories", "dev", "dev_stories", "meantime", "gvc", "detected")
_KEYS = {"dev": "ecb/dev.jsonl", "dev_stories": "ecb/dev.jsonl", "gvc": "gvc/dev.jsonl"}
_KEYS |= {"meantime": "meantime/documents.jsonl"}


def calibration_error(probabilities: np.ndarray, linked: np.ndarray) -> float:
    """The gap between mean probability and fraction of links in bins of one width, weighted by their pairs."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - linked)).sum() / len(linked))


def calibration(run: Path, documents: list[Document], kind: str) -> float:
    """Over the pairs that the run scored."""
    gold = {
        key_of(document.id, each.id): each.cluster or (document.id, each.id)
        for document in documents
        for each in document.mentions or []
        if each.kind == kind
    }
    [folder] = run.glob("work/scores-*")
    scored = pa.concat_tables(
        Location.of(part).read_table(["left", "right", "score"]) for part in folder.glob("*.parquet")
    )
    left, right, scores = scored.filter(pc.field("left").isin(list(gold))).to_pydict().values()
    linked = np.array([gold[one] == gold[other] for one, other in zip(left, right, strict=True)])
    return calibration_error(np.array(scores) / SCORE_SCALE, linked)


def by_subtopic(documents: list[Document]) -> list[Document]:
    return [each.model_copy(update={"topic": each.gold_subtopic or each.gold_topic}) for each in documents]


def annotated_text(document: Document) -> Document:
    """Without mentions, and with only the sentences that can be scored. Topics still see the whole text."""
    return document.model_copy(update={"mentions": None, "sentences": document.annotated})


def converted(data: Path, scratch: Path) -> Path:
    for source, name in (("ecbplus", "ecb"), ("gvc", "gvc"), ("meantime", "meantime")):
        if not (scratch / name).exists():
            pairedrl("convert", data / source, scratch / name)
    return scratch


def measure(model: str, case: str, data: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    """A model that works on a budget has its default settings, and any other scores all pairs except on MEANTIME."""
    key, on_budget = scratch / _KEYS.get(case, "ecb/test.jsonl"), Model.open(model).blend is not None
    documents, settings = list(read_documents(key)), {} if on_budget or case == "meantime" else {"candidates": "all"}
    if case in ("dev", "gvc"):
        documents = by_subtopic(documents)
    elif case in ("stories", "dev_stories"):
        documents = [each.model_copy(update={"topic": each.gold_topic}) for each in documents]
    elif case in ("barhom", "detected"):
        settings["topics_file"] = str(data / "ecbplus/barhom_test_topics.csv")
    run = scratch / f"{Path(model).name}-{case}"
    given = list(map(annotated_text, documents)) if case == "detected" else documents
    Resolver.load(model).resolve(given, out=run, **settings)
    ways = (True, "exact"), (False, "exact"), (True, "head")
    sections = (evaluate(key, run, singletons=singletons, match=match).sections for singletons, match in ways)
    for kept, dropped, by_head in zip(*sections, strict=True):
        if len(kept.kinds) == 1:
            figures = {name: getattr(kept.scores, name).f1 for name in ("muc", "bcub", "ceafe")}
            figures |= {"conll_f1": kept.scores.conll_f1, "no_singletons": dropped.scores.conll_f1}
            if case == "detected":
                figures["by_head"] = by_head.scores.conll_f1
            if case == "dev" and not on_budget:
                figures["calibration_error"] = calibration(run, documents, kept.kinds[0])
            rounded = {name: round(100 * value, 2) for name, value in figures.items()}
            yield {"model": model, "case": case, "kind": kept.kinds[0]} | rounded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public corpora, as in docs/corpora.md")
    parser.add_argument("scratch", type=Path, help="for the converted corpora and the runs")
    parser.add_argument("--models", nargs="+", default=["lemma", "small", "base", "small-v1", "base-v1"])
    parser.add_argument("--cases", nargs="+", default=CASES, choices=CASES)
    options = parser.parse_args()
    converted(options.data, options.scratch)
    for model in options.models:
        for case in options.cases:
            for row in measure(model, case, options.data, options.scratch):
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
