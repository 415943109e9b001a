"""Reads GAP, where each row of a TSV file labels one pronoun against two names."""

from contextlib import suppress
from typing import Any

from pairedrl.errors import InputError
from pairedrl.evaluation.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import TextFile, numbered_lines
from pairedrl.vocabulary import Span

PRONOUN, NAMES = "pronoun", ("A", "B")
"""These are the ids of a document's three mentions."""
_COLUMNS = ("ID", "Text", "Pronoun", "Pronoun-offset", "A", "A-offset", "A-coref", "B", "B-offset", "B-coref")
_HEADER_CHARACTERS = 1000


def is_gap(file: Location) -> bool:
    """Tells whether a file is GAP. An unreadable table is not, since it may only lie beside some other corpus."""
    with suppress(InputError):
        head = TextFile.of(file).head(_HEADER_CHARACTERS)
        return "Pronoun-offset" in head and "A-offset" in head
    return False


def _span(where: str, row: dict[str, str], column: str) -> Span:
    words, offset = row[column], row[f"{column}-offset"].strip()
    if not (offset.isdecimal() and len(offset) < 10):
        raise InputError(f"{where}: {column}-offset is {offset[:40]!r}, and not a number of characters")
    start, end = int(offset), int(offset) + len(words)
    if (found := row["Text"][start:end]) != words:
        raise InputError(f"{where}: {column} is {words!r}, but the text has {found!r} at {start}")
    return start, end


def _is_right(where: str, row: dict[str, str], name: str) -> bool:
    if (label := row[f"{name}-coref"].strip()).upper() not in ("TRUE", "FALSE"):
        raise InputError(f"{where}: {name}-coref is {label[:40]!r}, and not TRUE or FALSE")
    return label.upper() == "TRUE"


def _mentions(where: str, row: dict[str, str]) -> list[dict[str, Any]]:
    right = [name for name in NAMES if _is_right(where, row, name)]
    clusters = dict.fromkeys([PRONOUN, *right] if right else [], Labelling().cluster(row["ID"], PRONOUN))
    mentions = [mention_fields(PRONOUN, "entity", _span(where, row, "Pronoun"), cluster=clusters.get(PRONOUN))]
    mentions += [
        mention_fields(name, "entity", _span(where, row, name), type="person", cluster=clusters.get(name))
        for name in NAMES
    ]
    return sorted(mentions, key=lambda mention: (mention["start"], -mention["end"]))


def read_gap(files: dict[Location, str]) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        lines = [(number, line) for number, line in numbered_lines(file) if line.strip()]
        header = [cell.strip() for cell in lines[0][1].split("\t")] if lines else []
        if lacking := [column for column in _COLUMNS if column not in header]:
            raise InputError(f"{file}: not GAP, whose first line also names {', '.join(lacking)}, with tabs between")
        if len(lines) == 1:
            raise InputError(f"{file}: holds no row below its header")
        # GAP's "development" is for training: its "validation" is the set to choose on.
        split = "train" if split == "dev" and "development" in file.name.lower() else split
        for number, line in lines[1:]:
            where = f"{file}, line {number}"
            cells = line.split("\t")  # GAP quotes no cell: its quotes are text.
            if len(cells) != len(header):
                raise InputError(f"{where}: has {len(cells)} tab-separated cells, and the header has {len(header)}")
            row = dict(zip(header, cells, strict=True))
            meta = {"url": url} if (url := row.get("URL", "").strip()) else {}
            fields = {"id": row["ID"], "text": row["Text"], "mentions": _mentions(where, row), "meta": meta}
            corpus.add(where, split, annotated=[], **fields)
    return corpus
