"""CoNLL F1 of documents that are added in batches, against that of one run; and the ids that each `add` keeps.

python -m benchmarks.batches data/ecb/dev.jsonl
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np

from pairedrl import Resolver, Result
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document
from pairedrl.vocabulary import KINDS


def _scores(key: Path, run: Path) -> list[float]:
    return [100 * evaluate(key, run, kind=kind).sections[0].scores.conll_f1 for kind in KINDS]


def _ids(result: Result, column: str) -> dict[tuple[str, str], str]:
    return {(row["doc_id"], row["mention_id"]): row[column] for row in result.mentions.to_pylist() if row[column]}


def in_batches(resolver: Resolver, documents: list[Document], count: int, out: Path) -> dict[str, float]:
    """The lowest fraction of earlier mentions that kept their id through an `add`, by column."""
    first, *later = ([documents[at] for at in own] for own in np.array_split(range(len(documents)), count))
    result, lowest = resolver.resolve(first, out=out, precision="fp32"), {"cluster_id": 1.0, "entity_id": 1.0}
    for batch in later:
        before = {column: _ids(result, column) for column in lowest}
        result.add(batch)
        aliases = set(result.aliases["old_id"].to_pylist())
        for column, earlier in before.items():
            now = _ids(result, column)
            lowest[column] = min(lowest[column], float(np.mean([now[key] == id for key, id in earlier.items()])))
            if lost := set(earlier.values()) - set(now.values()) - aliases:
                raise SystemExit(f"retired without an alias: {sorted(lost)}")
    return lowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", type=Path, help="documents with gold clusters")
    parser.add_argument("--model", default="small")
    parser.add_argument("--batches", type=int, default=10)
    options = parser.parse_args()
    resolver, documents = Resolver.load(options.model), list(read_documents(options.key))
    orders = {"in the file's order": documents, "shuffled": random.Random(0).sample(documents, len(documents))}
    with tempfile.TemporaryDirectory() as scratch:
        resolver.resolve(documents, out=(whole := Path(scratch, "whole")), precision="fp32")
        print("one run: events {:.2f}, entities {:.2f}".format(*_scores(options.key, whole)), flush=True)
        for name, ordered in orders.items():
            kept = in_batches(resolver, ordered, options.batches, out := Path(scratch, name))
            scores = "events {:.2f}, entities {:.2f}".format(*_scores(options.key, out))
            print(f"{name}: {scores}; kept", *(f"{key} {value:.1%}" for key, value in kept.items()), flush=True)


if __name__ == "__main__":
    main()
