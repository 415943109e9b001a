"""Reads a side from a table with a row per mention, such as `export` writes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pairedrl.documents.formats.delimited import TITLE_LINES, find_header, possible_headers, read_table
from pairedrl.documents.formats.spreadsheet import unguard
from pairedrl.errors import InputError
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import TextFile
from pairedrl.vocabulary import KINDS

_REQUIRED = ("doc_id", "start", "end", "cluster_id")
NO_HEADER = f"no header row names the columns {', '.join(_REQUIRED)}"
_OFFSET = re.compile(r"(\d{1,15})(?:[.,]0{1,2})?")


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def is_mention_table(location: Location) -> bool:
    """Tells whether a CSV file has a row per mention. Otherwise it may be a table of documents."""
    head = list(islice(TextFile.of(location).lines(), TITLE_LINES))
    return find_header(possible_headers(location, head), [{name} for name in _REQUIRED], _column) is not None


def _records(location: Location) -> Iterator[tuple[int, dict[str, str]]]:
    header, rows = read_table(location, [{name} for name in _REQUIRED], _column)
    for line, cells in rows:
        if any(name in _REQUIRED for name in header[len(cells) :]):
            raise InputError(f"{location}, line {line}: the row has only {len(cells)} cells")
        if [_column(cell) for cell in cells] != header:
            yield line, dict(zip(header, map(unguard, cells), strict=False))


def _mention(where: str, record: dict[str, str]) -> SideMention:
    cells = defaultdict(str, {name: cell.strip() for name, cell in record.items()})
    start, end = (_OFFSET.fullmatch(cells[name]) for name in ("start", "end"))
    if not start or not end or int(end[1]) <= int(start[1]):
        raise InputError(f"{where}: start {cells['start']!r} and end {cells['end']!r} are not a span of characters")
    kind = next((kind for kind in KINDS if kind == cells["kind"].lower()), None)
    if "kind" in record and not kind:
        raise InputError(f"{where}: the kind is {cells['kind']!r}, not event or entity")
    if not record["doc_id"]:
        raise InputError(f"{where}: the row has no doc_id")
    span = int(start[1]), int(end[1])
    mention_id, text = record.get("mention_id") or None, cells["text"] or None
    return SideMention(span, cells["cluster_id"] or None, kind, mention_id, cells["type"] or None, text)


def from_csv(location: Location) -> Side:
    mentions: dict[str, list[SideMention]] = defaultdict(list)
    first_seen: dict[tuple[str, str], int] = {}
    for line, record in _records(location):
        mention = _mention(f"{location}, line {line}", record)
        if mention.id and (earlier := first_seen.setdefault((record["doc_id"], mention.id), line)) != line:
            raise InputError(f"{location}, line {line}: the mention {mention.id!r} is already listed at line {earlier}")
        mentions[record["doc_id"]].append(mention)
    documents = [SideDocument(name, found, aliases=(name.strip(),)) for name, found in mentions.items()]
    return Side(location, "csv", documents)
