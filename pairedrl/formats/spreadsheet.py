"""CSV with a row per mention, in which a spreadsheet finds no formula to run."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pairedrl.schema import Document

COLUMNS = ("doc_id", "mention_id", "kind", "start", "end", "text", "topic_id", "cluster_id", "confidence", "type")

# Text that already starts with apostrophes gets one more, so that `unguard` is exact.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-+=@＝＋－＠])")


def guard(value: Any) -> Any:
    """A cell for any JSON value. An apostrophe in front makes a spreadsheet show text as text."""
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def render_csv(documents: Sequence[Document], placements: Mapping[tuple[str, str], Sequence[Any]]) -> str:
    """`placements` has the topic, cluster and confidence of each mention, by document id and mention id."""
    mentions = [(document, mention) for document in documents for mention in document.mentions or []]
    document_keys = sorted({key for document in documents for key in document.meta})
    mention_keys = sorted({key for _, mention in mentions for key in mention.meta})
    sheet = io.StringIO()
    sheet.write("\ufeff")  # without it Excel does not read UTF-8
    writer = csv.writer(sheet)
    writer.writerow(
        [*COLUMNS, *(f"meta.{key}" for key in document_keys), *(f"mention_meta.{key}" for key in mention_keys)]
    )
    for document, mention in mentions:
        text = document.text[mention.start : mention.end]
        placement = placements[document.id, mention.id]
        row = [document.id, mention.id, mention.kind, mention.start, mention.end, text, *placement, mention.type]
        writer.writerow(
            map(guard, [*row, *map(document.meta.get, document_keys), *map(mention.meta.get, mention_keys)])
        )
    return sheet.getvalue()
