"""What the benchmarks of reading share: their options, and a model's answer as documents."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pairedrl import Resolver, Result
from pairedrl.config import ResolveConfig, load_config
from pairedrl.documents.validation import write_documents
from pairedrl.evaluation.corpora.convert import read_corpus
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document, Mention
from pairedrl.storage import Location
from pairedrl.text.words import split_words
from pairedrl.vocabulary import Span

DATA = "the folder of public corpora, as in docs/corpora.md"


def parser_of(description: str | None, data: str = DATA, limit: int | None = None) -> argparse.ArgumentParser:
    """Returns a parser with the shared options, to which a benchmark may add its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=data)
    parser.add_argument("--model", default="small")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of `resolve`")
    parser.add_argument("--limit", type=int, default=limit, metavar="N", help="take only the first so many")
    return parser


def options_of(description: str | None, data: str = DATA, limit: int | None = None) -> argparse.Namespace:
    return parser_of(description, data, limit).parse_args()


def dev_documents(source: Path, limit: int | None) -> list[Document]:
    return read_corpus(Location.of(source))[1].splits["dev"][:limit]


def raw(documents: Iterable[Document]) -> list[Document]:
    """No mentions, sentences or anything else that the corpus knows."""
    return [Document(id=each.id, text=each.text) for each in documents]


@dataclass(frozen=True)
class System:
    resolver: Resolver
    settings: dict[str, Any]
    """From --set. They win over a benchmark's own."""

    @classmethod
    def of(cls, options: argparse.Namespace) -> "System":
        settings = load_config(ResolveConfig, None, options.set).model_dump(exclude_unset=True)
        return cls(Resolver.load(options.model), settings)

    def result(self, documents: Sequence[Document], **own: Any) -> Result:
        """Resolves the documents. Stray markup stays, since a key's offsets count it."""
        return self.resolver.resolve(documents, **{"topics": "document", "keep_markup": True} | own | self.settings)

    def resolve(self, documents: Sequence[Document], **own: Any) -> list[Document]:
        """Returns the documents with the mentions and clusters of their result."""
        return with_mentions(documents, self.result(documents, **own))


def with_mentions(documents: Sequence[Document], result: Result, *, by_entity: bool = False) -> list[Document]:
    """Gives the documents the result's mentions. With `by_entity`, an entity's id stands for its mentions' cluster."""
    mentions = defaultdict(list)
    for row in result.mentions.to_pylist():
        place = {key: row[key] for key in ("kind", "start", "end")}
        cluster = row["entity_id"] if by_entity and row["entity_id"] else row["cluster_id"]
        mentions[row["doc_id"]].append(Mention(id=row["mention_id"], cluster=cluster, **place))
    return [Document(id=each.id, text=each.text, mentions=mentions[each.id]) for each in documents]


def last_word_mention(document: Document, span: Span) -> Mention | None:
    """The shortest mention that covers the span's last word."""
    words = split_words(document.text, *span)
    last = next((word for word in reversed(words) if word.form[0].isalnum()), words[-1])
    covering = (each for each in document.mentions or [] if each.start <= last.start and last.end <= each.end)
    return min(covering, key=lambda each: (each.end - each.start, each.kind), default=None)


def percent(fraction: float) -> float:
    return round(100 * fraction, 1)


def entity_scores(key: Path | list[Document], response: list[Document], *, singletons: bool = True) -> dict[str, float]:
    """CoNLL F1 with each document scored alone, and the mentions' F1 if they differ; exactly and by head."""
    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(key, Path):
            write_documents(Location.of(f"{scratch}/key.jsonl"), key)
            key = Path(scratch, "key.jsonl")
        write_documents(answer := Location.of(f"{scratch}/response.jsonl"), response)
        exact, by_head = (
            evaluate(key, answer, kind="entity", singletons=singletons, within_documents=True, match=match).sections[-1]
            for match in ("exact", "head")
        )
    scores = {"conll_f1": exact.scores.conll_f1, "conll_f1_by_head": by_head.scores.conll_f1}
    scores |= {"mention_f1" + "_by_head" * (way == "head"): each.to_dict()["f1"] for way, each in exact.found.items()}
    return {name: percent(value) for name, value in scores.items()}


def show(**row: object) -> None:
    print(json.dumps(row), flush=True)
