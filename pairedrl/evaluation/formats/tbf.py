"""Parses .tbf, the event nugget and coreference format of TAC KBP 2015-2017."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines
from pairedrl.vocabulary import Span

BEGIN, END, COREFERENCE = "#BeginOfDocument", "#EndOfDocument", "@Coreference"
NOTE = "#pairedrl"
"""It opens the comment in which `export` keeps, as JSON, what the format cannot state."""

_CHARACTERS = re.compile(r"\d{1,15},\d{1,15}(;\d{1,15},\d{1,15})*")
_TOKENS = re.compile(r"t?\d+(,t?\d+)*")
_FIELDS = "system, document, mention id, span, text, type, realis"


@dataclass(frozen=True)
class TbfMention:
    """Holds a mention by its `spans` or by its `tokens`. The other of the two is empty."""

    id: str
    spans: tuple[Span, ...]
    """These are character ranges in text order, with exclusive ends. A discontinuous mention has several."""
    tokens: tuple[str, ...]
    """These are token ids in numeric order, as used before 2016. `read_token_table` gives their characters."""
    text: str
    type: str
    realis: str
    line: int


@dataclass(frozen=True)
class TbfDocument:
    id: str
    mentions: list[TbfMention]
    clusters: list[list[str]]
    """It lists the mention ids of each `@Coreference` line. A mention in none of them is a singleton."""
    line: int
    note: dict[str, Any] = field(default_factory=dict)


class _Line(NamedTuple):
    location: Location
    number: int
    text: str

    @property
    def fields(self) -> list[str]:
        return [each.strip() for each in self.text.split("\t")]

    @property
    def is_mention(self) -> bool:
        return not self.text.startswith(("#", "@"))

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.location}, line {self.number}: {cause}")


def _lines(location: Location) -> Iterator[_Line]:
    for number, text in numbered_lines(location):
        if text := text.lstrip("\ufeff ").rstrip():
            yield _Line(location, number, text)


def _blocks(lines: list[_Line]) -> Iterator[list[_Line]]:
    """Yields each document's header with the lines under it."""
    block: list[_Line] = []
    for line in lines:
        if line.text.startswith(BEGIN):
            if block:
                raise line.error(f"the document of line {block[0].number} has no {END}")
            block = [line]
        elif block and line.text.startswith(END):
            yield block
            block = []
        elif block:
            block.append(line)
        elif line.text.startswith(END) or not line.text.startswith("#"):
            raise line.error(f"outside any document; a .tbf document opens with `{BEGIN} <id>`")
    if block:
        raise block[0].error(f"the document has no {END}; is the file cut short?")


def _counts_tokens(lines: list[_Line]) -> bool:
    """Tells whether spans are token ids. Some files drop the `t`, so `3,4` could be either: the whole file decides."""
    rows = [line.fields for line in lines if line.is_mention and len(line.fields) > 4]
    if any(row[3].startswith("t") for row in rows):
        return True
    one_id_per_word = all(row[3].count(",") + 1 == len(row[4].split()) for row in rows)
    return one_id_per_word and not all(_CHARACTERS.fullmatch(row[3]) for row in rows)


def _mention(line: _Line, document_id: str, *, counts_tokens: bool) -> TbfMention:
    fields = line.fields
    if len(fields) < 7:
        raise line.error(f"a mention needs 7 tab-separated fields ({_FIELDS}), found {len(fields)}")
    _, document, mention_id, span, text, event_type, realis = fields[:7]
    if document != document_id:
        raise line.error(f"the mention names document {document!r} but stands in {document_id!r}")
    if not mention_id:
        raise line.error("the mention has no id")
    span = span.replace(" ", "")
    if counts_tokens:
        if not _TOKENS.fullmatch(span):
            raise line.error(f"the span {span!r} is not token ids such as `t3,t4`, as the file's others are")
        tokens = tuple(sorted(set(span.split(",")), key=lambda token: (len(token), token)))
        return TbfMention(mention_id, (), tokens, text, event_type, realis, line.number)
    if not _CHARACTERS.fullmatch(span):
        raise line.error(f"the span {span!r} is not `begin,end`, or several of them joined by `;`")
    spans = tuple(sorted((int(start), int(end)) for start, end in re.findall(r"(\d+),(\d+)", span)))
    if any(end <= start for start, end in spans):
        raise line.error(f"in the span {span!r} the end is exclusive and must come after the start")
    return TbfMention(mention_id, spans, (), text, event_type, realis, line.number)


def _clusters(lines: list[_Line], mentions: dict[str, TbfMention]) -> list[list[str]]:
    clusters = []
    listed_at: dict[str, int] = {}
    for line in (line for line in lines if line.text.startswith("@")):
        if len(line.fields) != 3:
            raise line.error("a relation needs 3 tab-separated fields (name, relation id, mention ids)")
        members = [member.strip() for member in line.fields[2].split(",")]
        if unknown := [member for member in members if member not in mentions]:
            raise line.error(f"the relation names {unknown[0]!r}, which is not a mention of this document")
        name = line.fields[0]
        if name != COREFERENCE:
            if name.lower().startswith("@coref"):
                raise line.error(f"unknown relation {name}; write {COREFERENCE}")
            continue
        on_span: dict[object, str] = {}
        for member in members:
            if member in listed_at:
                raise line.error(f"{member!r} is already in the cluster of line {listed_at[member]}; join the two")
            listed_at[member] = line.number
            if (twin := on_span.setdefault(mentions[member].spans or mentions[member].tokens, member)) != member:
                raise line.error(f"{twin!r} and {member!r} have the same span, which .tbf forbids within a cluster")
        clusters.append(members)
    return clusters


def _note(lines: list[_Line]) -> dict[str, Any]:
    line = next((line for line in lines if line.text.startswith(NOTE + " ")), None)
    if line is None:
        return {}
    try:
        return dict(json.loads(line.text.removeprefix(NOTE)))
    except (TypeError, ValueError) as error:
        raise line.error(f"the {NOTE} comment is not a JSON object; export the run again") from error


def read_tbf(location: Location) -> list[TbfDocument]:
    """Parses every document of a file. Relations other than coreference, such as `@After`, are checked and left out."""
    lines = list(_lines(location))
    counts_tokens = _counts_tokens(lines)
    documents: dict[str, TbfDocument] = {}
    for header, *body in _blocks(lines):
        name = header.text.removeprefix(BEGIN).strip()
        if not name:
            raise header.error(f"{BEGIN} has no document id")
        if name in documents:
            raise header.error(f"the document id {name!r} is already used at line {documents[name].line}")
        mentions: dict[str, TbfMention] = {}
        for line in (line for line in body if line.is_mention):
            mention = _mention(line, name, counts_tokens=counts_tokens)
            if mention.id in mentions:
                raise line.error(f"the mention id {mention.id!r} is already used at line {mentions[mention.id].line}")
            mentions[mention.id] = mention
        clusters = _clusters(body, mentions)
        documents[name] = TbfDocument(name, list(mentions.values()), clusters, header.number, _note(body))
    if not documents:
        raise InputError(f"{location}: holds no document; a .tbf document opens with `{BEGIN} <id>`")
    return list(documents.values())


def read_token_table(location: Location) -> dict[str, Span]:
    """Reads the characters of each token id from a `<document>.tab`. The ends that it returns are exclusive."""
    table = {}
    for row, line in enumerate(_lines(location)):
        fields = line.fields
        if len(fields) < 4 or not (fields[2].isdecimal() and fields[3].isdecimal()):
            if row == 0 and len(fields) >= 4:
                continue  # column names
            raise line.error("expected 4 tab-separated fields: token id, string, first character, last character")
        start, last = int(fields[2]), int(fields[3])
        # The specification gives the last character, but some tables give the one after it.
        table[fields[0]] = (start, last if last - start == len(fields[1]) else last + 1)
    return table
