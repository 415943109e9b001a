"""CoNLL F1 under other rules for weighing the reader's chains against the paired scores, and without the reader.

The scores stay in `--work`. Another reader reuses them unless it finds other mentions.
"""

import argparse
import json
from dataclasses import replace
from itertools import product

from pairedrl.clusters.members import ChainRules
from pairedrl.config import ResolveConfig
from pairedrl.documents.inputs import open_input
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.lease import hold


def annotated_text(document: Document) -> Document:
    """All other text becomes line breaks, which keeps the offsets and costs no pass."""
    text = ["\n"] * len(document.text)
    for start, end in document.annotated or [(0, len(text))]:
        text[start:end] = document.text[start:end]
    mentions = [each for each in document.mentions or [] if "".join(text[each.start : each.end]).strip()]
    return document.model_copy(update={"text": "".join(text), "mentions": mentions})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", help="a dev split of ECB+, from `pairedrl convert`")
    parser.add_argument("--work", required=True, help="a folder for the scores")
    parser.add_argument("--model", default="small-v1")
    parser.add_argument("--reader", default="reader-v1")
    parser.add_argument(
        "--text",
        choices=["given", "annotated", "whole"],
        default="given",
        help="given mentions; or raw text, matched by head: the annotated sentences in gold subtopics, or all of it",
    )
    parser.add_argument("--topics", nargs="+", help="only these gold topics")
    parser.add_argument("--binding", nargs="+", type=float, default=[0, 0.6, 0.7, 0.8, 0.9])
    parser.add_argument("--apart", nargs="+", type=int, default=[0, ChainRules().apart])
    options = parser.parse_args()
    work, is_raw = Location.of(options.work) / options.text, options.text != "given"
    gold = [
        each for each in read_documents(options.documents) if each.gold_topic in (options.topics or [each.gold_topic])
    ]
    if options.text == "annotated":
        gold = [annotated_text(each) for each in gold]
    raw = (
        Document(id=each.id, text=each.text, topic=each.gold_subtopic if options.text == "annotated" else None)
        for each in gold
    )
    write_documents(key := work / "key.jsonl", gold)
    write_documents(source := work / "input.jsonl", raw if is_raw else gold)

    def measure(reader: str, rules: ChainRules | None) -> None:
        config = ResolveConfig(model=options.model, reader=reader, arguments={"source": "given"})
        job = ResolveJob.plan(config, open_input(str(source), config.input), work / ("read" if rules else "plain"))
        with hold(job.work) as lease:
            run = replace(job, early=replace(job.early, rules=rules)).run(Executor(), lease)
        sections = evaluate(key, job.out, match="head" if is_raw else "exact").sections
        scores = {each.kinds[0]: round(100 * each.scores.conll_f1, 1) for each in sections[:-1]}
        passes = {"passes": run.manifest.scored.sentence_pairs}
        print(json.dumps(scores | passes | (rules._asdict() if rules else {"reader": None})), flush=True)

    measure("none", None)
    for rules in product(options.binding, options.apart):
        measure(options.reader, ChainRules(*rules))


if __name__ == "__main__":
    main()
