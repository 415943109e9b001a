"""Writes CSV in which a spreadsheet finds no formula to run."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pairedrl.schema import Document

_MENTION = "doc_id", "mention_id", "kind", "start", "end", "text"
COLUMNS = (*_MENTION, "topic_id", "cluster_id", "confidence", "type", "entity_id")
LONG_CHARACTERS = 500
"""A document's `meta` is repeated in the row of each of its mentions, so longer values come only on request."""
_BLOCK_CHARACTERS = 1 << 20

Clustered = Iterable[tuple[Document, Mapping[str, Sequence[Any]]]]
"""Each document comes with the topic, cluster, confidence and entity of its mentions, by their ids."""

# Text that already starts with apostrophes gets one more, so that `unguard` is exact.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-+=@＝＋－＠])")


def guard(value: Any) -> Any:
    """Makes a cell of any JSON value. An apostrophe in front makes a spreadsheet show text as text."""
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _is_long(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) > LONG_CHARACTERS


def _meta_keys(documents: Clustered, warnings: list[str], *, long_meta: bool) -> tuple[list[str], list[str]]:
    """Returns the documents' `meta` keys, without any that has only long values, and the mentions' `meta` keys."""
    short: set[str] = set()
    of_mentions: set[str] = set()
    long: Counter[str] = Counter()
    for document, _ in documents:
        left_out = {key for key, value in document.meta.items() if not long_meta and _is_long(guard(value))}
        long.update(left_out)
        short.update(document.meta.keys() - left_out)
        of_mentions.update(key for mention in document.mentions or [] for key in mention.meta)
    if long:
        named = ", ".join(f"meta.{key} in {count:,} document{'s' * (count > 1)}" for key, count in sorted(long.items()))
        warnings.append(
            f"values of over {LONG_CHARACTERS} characters were left out: {named}. "
            "--long-meta (long_meta=True) repeats them in each mention's row; a .jsonl export holds them once"
        )
    return sorted(short), sorted(of_mentions)


def sheet_blocks(rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """Yields a CSV file piece by piece, from a header and rows that are guarded."""
    sheet = io.StringIO()
    sheet.write("\ufeff")  # without it Excel does not read UTF-8
    writer = csv.writer(sheet)
    for row in rows:
        writer.writerow(row)
        if sheet.tell() > _BLOCK_CHARACTERS:
            yield sheet.getvalue().encode()
            sheet.seek(0)
            sheet.truncate()
    yield sheet.getvalue().encode()


def _mention_rows(read: Callable[[], Clustered], warnings: list[str], *, long_meta: bool) -> Iterator[list[Any]]:
    document_keys, mention_keys = _meta_keys(read(), warnings, long_meta=long_meta)
    yield [*COLUMNS, *(f"meta.{key}" for key in document_keys), *(f"mention_meta.{key}" for key in mention_keys)]
    for document, assignments in read():
        meta = [guard(document.meta.get(key)) for key in document_keys]
        meta = [cell if long_meta or not _is_long(cell) else None for cell in meta]
        for mention in document.mentions or []:
            span = mention.start, mention.end, document.text[mention.start : mention.end]
            *assignment, entity = assignments[mention.id]
            row = [document.id, mention.id, mention.kind, *span, *assignment, mention.type, entity]
            yield [*map(guard, row), *meta, *(guard(mention.meta.get(key)) for key in mention_keys)]


def csv_blocks(read: Callable[[], Clustered], warnings: list[str], *, long_meta: bool = False) -> Iterator[bytes]:
    """Yields a CSV file with a row per mention. The header needs every key, so `read` is called twice."""
    return sheet_blocks(_mention_rows(read, warnings, long_meta=long_meta))
