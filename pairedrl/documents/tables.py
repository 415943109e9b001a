"""Documents as the tables that travel between stages, and back. Offsets count code points; the end is exclusive."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic_core import to_json

from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import rows_by, rows_of, table_of
from pairedrl.text.sentences import sentences_of

_TEXT, _KEY, _OFFSET = pa.string(), pa.int64(), pa.int32()
_SPAN = {"start": _OFFSET, "end": _OFFSET}
CHANCES = pa.list_(pa.uint8())
"""These are in 255ths."""
_DETAILS = {
    "statuses": CHANCES,
    "ranks": CHANCES,
    # `steps` is empty for the document's date, and else has the expression after those that it counts from.
    "times": pa.list_(pa.struct({"steps": _TEXT, "chance": pa.uint8()} | _SPAN)),
    "actors": pa.list_(pa.struct({"key": _KEY, "roles": CHANCES})),
}
_READ = {  # null without the reader
    "chain": _OFFSET,  # the place of the chain's first mention among the document's
    "antecedent": _KEY,  # the earlier member that it was linked to
    "score": pa.uint16(),  # of that link, in ten-thousandths
    "pronoun": pa.bool_(),
    "anchor_start": _OFFSET,  # of its head word; this and the rest are null in parts of version 0.2.0
    "anchor_end": _OFFSET,
    "best_link": _OFFSET,  # the place of its antecedent, or of the one that a lower threshold would give it
    "best_score": pa.uint16(),  # the highest threshold at which that link holds, in ten-thousandths
    "name": _TEXT,  # the name that it gives, or "" for none
    "facts": _TEXT,  # what the words around that name state, with spaces between
    "details": pa.struct(_DETAILS),  # of an event, if the reader has learnt them
}
SCHEMAS = {
    "documents": pa.schema(
        {
            "doc_id": _TEXT,
            "text": pa.large_string(),
            "topic": _TEXT,
            "annotated": pa.list_(pa.list_(_OFFSET)),
            "has_sentences": pa.bool_(),  # an empty list is not the same as none given
            "has_mentions": pa.bool_(),
            "gold_topic": _TEXT,
            "gold_subtopic": _TEXT,
            "meta": pa.large_string(),
        }
    ),
    "sentences": pa.schema({"doc_id": _TEXT, "index": _OFFSET} | _SPAN),
    "mentions": pa.schema(
        {"key": _KEY, "doc_id": _TEXT, "mention_id": _TEXT, "kind": _TEXT}
        | _SPAN
        | {"type": _TEXT, "meta": pa.large_string()}
        | _READ
    ),
    "arguments": pa.schema({"key": _KEY, "role": _TEXT} | _SPAN | {"filler": _KEY}),
    "gold": pa.schema({"key": _KEY, "cluster": _TEXT}),
}


def _dumped(meta: dict[str, Any]) -> str | None:
    return to_json(meta, inf_nan_mode="null").decode() if meta else None


@dataclass(frozen=True)
class Tables:
    documents: pa.Table
    sentences: pa.Table
    mentions: pa.Table
    arguments: pa.Table
    gold: pa.Table

    @classmethod
    def of(cls, documents: Sequence[Document], *, gold: bool = True, split: bool = True) -> "Tables":
        """Without `split`, a document that has no sentences gets none."""
        rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in SCHEMAS}
        unread = [None] * len(_READ)
        for each in documents:
            has = each.sentences is not None, each.mentions is not None
            topics = (each.gold_topic, each.gold_subtopic) if gold else (None, None)
            given = each.id, each.text, each.topic, each.annotated
            rows["documents"].append((*given, *has, *topics, _dumped(each.meta)))
            if split or each.sentences is not None:
                rows["sentences"] += [(each.id, index, *span) for index, span in enumerate(sentences_of(each))]
            keyed = [(key_of(each.id, mention.id), mention) for mention in each.mentions or []]
            rows["mentions"] += [
                (key, each.id, one.id, one.kind, one.start, one.end, one.type, _dumped(one.meta), *unread)
                for key, one in keyed
            ]
            if roles := [(key, role, *span) for key, one in keyed for role, span in one.arguments.items()]:
                entities = {(one.start, one.end): key for key, one in reversed(keyed) if one.kind == "entity"}
                rows["arguments"] += [(*row, entities.get(row[2:])) for row in roles]
            if gold:
                rows["gold"] += [(key, one.cluster) for key, one in keyed if one.cluster is not None]
        return cls(**{name: table_of(rows[name], schema) for name, schema in SCHEMAS.items()})

    def to_documents(self, *, split: bool = False, searched: bool = False, wanted: Any = None) -> list[Document]:
        """They were valid when they were stored, so they are not validated again.

        `split` and `searched` say that sentences and mentions have been looked for, so that no rows mean an empty list.
        With `wanted`, only the documents with those ids are made.
        """
        sentences = rows_by(self.sentences, "doc_id", "start", "end")
        mentions = rows_by(self.mentions, "doc_id", "key", "mention_id", "kind", "start", "end", "type", "meta")
        roles = rows_by(self.arguments, "key", "role", "start", "end")
        clusters = dict(rows_of(self.gold, "key", "cluster"))

        def mention(key: int, name: str, kind: Any, start: int, end: int, type: str | None, meta: str) -> Mention:
            return Mention.model_construct(
                id=name,
                kind=kind,
                start=start,
                end=end,
                type=type,
                cluster=clusters.get(key),
                arguments={role: tuple(span) for role, *span in roles.get(key, ())},
                meta=json.loads(meta) if meta else {},
            )

        def listed(values: list[Any], is_known: bool) -> list[Any] | None:
            return values if values or is_known else None

        return [
            Document.model_construct(
                id=row["doc_id"],
                text=row["text"],
                topic=row["topic"],
                sentences=listed(sentences[row["doc_id"]], row["has_sentences"] or split),
                annotated=row["annotated"] and list(map(tuple, row["annotated"])),
                mentions=listed([mention(*each) for each in mentions[row["doc_id"]]], row["has_mentions"] or searched),
                gold_topic=row["gold_topic"],
                gold_subtopic=row["gold_subtopic"],
                meta=json.loads(row["meta"]) if row["meta"] else {},
            )
            for row in self.documents.to_pylist()
            if wanted is None or row["doc_id"] in wanted
        ]
