"""Reads a side from CoNLL: our export by its comments, and any other file by its brackets."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from urllib.parse import unquote

from pydantic import ValidationError

from pairedrl.evaluation.corpora.columns import GVC_NAME, GVC_SECTIONS, ONTONOTES_ESCAPES, block_names
from pairedrl.evaluation.corpora.meantime import MEANTIME_NAME
from pairedrl.evaluation.formats.brackets import Bracketed
from pairedrl.evaluation.formats.conll import ConllDocument, read_conll
from pairedrl.evaluation.formats.conll_writer import rows_of
from pairedrl.evaluation.formats.tbf import NOTE
from pairedrl.evaluation.formats.writing import escape
from pairedrl.evaluation.sides import Side, SideDocument, SideMention, side_documents
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines
from pairedrl.text.tokens import TokenText

Rows = list[list[str]]

_SPELLINGS = ONTONOTES_ESCAPES | {"//n": "", "NEWLINE": ""}
"""`convert` rewrites these words. Doing the same here gives the text, and so the offsets, of its documents."""


def _word(row: list[str]) -> str:
    if len(row) == 4 and row[2] in GVC_SECTIONS:
        return row[1]
    return row[3] if len(row) > 4 else row[-2] if len(row) > 1 else "-"


def _aliases(name: str, block: ConllDocument) -> tuple[str, ...]:
    """Returns the ids that `convert` may have given a document. An empty one says that its header has no name."""
    if block.part:
        return ()
    nested = GVC_NAME.fullmatch(name) or MEANTIME_NAME.fullmatch(name)
    return name, nested["id"] if nested else unquote(name), *([] if block.name else [""])


def _exported(notes: list[str], blocks: list[ConllDocument]) -> list[SideDocument] | None:
    """Returns the documents in the comments, if writing them again gives exactly the file's rows."""
    try:
        documents = [Document.model_validate_json(note) for note in notes]
    except ValidationError:
        return None
    numbers: dict[str, int] = {}
    expected = [(escape(each.id), row.word, row.coreference) for each in documents for row in rows_of(each, numbers)]
    if expected != [(row[0], _word(row), row[-1]) for block in blocks for row in block.rows]:
        return None
    return [replace(each, scope=each.id if len(blocks) > 1 else "") for each in side_documents(documents)]


def _in_scorer_order(mentions: list[Bracketed]) -> list[tuple[int, Bracketed]]:
    """Orders mentions cluster by cluster, as the reference scorer does. That decides which of two repeats it keeps."""
    rank: dict[str, int] = {}
    for mention in sorted(mentions, key=lambda mention: (mention.first, mention.first != mention.last)):
        rank.setdefault(mention.label, len(rank))
    return sorted(enumerate(mentions, 1), key=lambda numbered: rank[numbered[1].label])


def _members(block: ConllDocument) -> list[tuple[str, list[Rows]]]:
    """Splits a block into the documents that its first column names, as cross-document files need."""
    if any(len(row) < 5 or row[0] != rows[0][0] for rows in block.sentences for row in rows):
        return []
    members = [(name, list(group)) for name, group in groupby(block.sentences, lambda rows: rows[0][0])]
    names = [row[0] for row in block.rows]
    closed = all(names[mention.first] == names[mention.last] for mention in block.mentions)
    return members if closed and 1 < len(members) == len(set(names)) else []


def _documents(name: str, block: ConllDocument, *, whole_blocks: bool) -> list[SideDocument]:
    scope = f"{name}_{block.part}"
    members = [] if whole_blocks else _members(block)
    ordered = _in_scorer_order(block.mentions)
    owners = [number for number, (_, sentences) in enumerate(members) for rows in sentences for _ in rows]
    owned: list[list[tuple[int, Bracketed]]] = [[] for _ in members] or [ordered]
    for number, mention in ordered if members else []:
        owned[owners[mention.first]].append((number, mention))
    documents = []
    offset = 0
    for (member, sentences), found in zip(members or [(name, block.sentences)], owned, strict=True):
        layout = TokenText([_SPELLINGS.get(word, word) for word in map(_word, rows)] for rows in sentences)
        positions = [(each.first - offset, each.last - offset) for _, each in found]
        # The ids are those of `convert`, so that two mentions of one span meet their own twins in its documents.
        mentions = [
            SideMention(layout.span(*position), (scope, each.label), id=f"m{number}", position=position)
            for (number, each), position in zip(found, positions, strict=True)
        ]
        document_id, aliases = f"{member}_{block.part}", _aliases(member, block)
        documents.append(SideDocument(document_id, mentions, layout.text, None, scope, aliases, layout.tokens))
        offset += len(layout.tokens)
    return documents


def from_conll(location: Location, *, whole_blocks: bool = False) -> Side:
    blocks = read_conll(location)
    notes = [line.removeprefix(NOTE) for _, line in numbered_lines(location) if line.startswith(NOTE + " ")]
    if notes and (exported := _exported(notes, blocks)) is not None:
        return Side(location, "documents", exported)
    warnings = [f"{location}: its rows no longer match its {NOTE} comments, so only the rows are read"] if notes else []
    documents = []
    for name, block in zip(block_names(location, blocks), blocks, strict=True):
        documents += _documents(name, block, whole_blocks=whole_blocks)
    if not whole_blocks and max(Counter(document.id for document in documents).values()) > 1:
        return from_conll(location, whole_blocks=True)  # the first column does not name documents after all
    return Side(location, "conll", documents, warnings)
