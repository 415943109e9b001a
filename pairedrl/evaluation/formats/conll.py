"""Parses CoNLL-2012 files and their look-alikes: any columns, with coreference in the last."""

import re
from dataclasses import dataclass

from pairedrl.errors import InputError
from pairedrl.evaluation.formats.brackets import Bracketed, BracketMatcher
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines

BEGIN = re.compile(r"#\s*begin\s+document\s*(?P<name>.*?)[\s;]*(?:(?<=[\s;)])part\s*(?P<part>\d{1,9})[\s;]*)?$", re.I)
_END = re.compile(r"#\s*end\s+document", re.I)
_ROW_OF_A_HASH = re.compile(r"#\S*(\t| +(-|[\d()|]*[()]\d*) *$)")
"""It matches a row whose first column starts with `#`, which is not a comment."""
_BRACKETS_AND_BAR = re.compile(r"(?=.*(\(\w|\w\))).*\|")
"""It matches the start of a last column that has a space after each bar."""


@dataclass(frozen=True)
class ConllDocument:
    name: str
    """It is empty if the header gives none."""
    part: int
    sentences: list[list[list[str]]]
    """Each sentence is a list of rows, and each row a list of columns."""
    mentions: list[Bracketed]
    """They are in the order in which their brackets open, and repeats are kept."""

    @property
    def rows(self) -> list[list[str]]:
        return [row for sentence in self.sentences for row in sentence]


def _cells(line: str) -> list[str]:
    if "\t" in line.strip():
        return [cell.strip(" ") for cell in line.split("\t")]
    cells = re.findall(r"[^ \t]+", line)
    while len(cells) > 1 and _BRACKETS_AND_BAR.fullmatch(cells[-2]):
        cells[-2:] = [cells[-2] + cells[-1]]
    return cells


def _filled(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _document(location: Location, name: str, part: int, lines: list[tuple[int, str]]) -> ConllDocument:
    rows = [(number, _cells(line) if line.strip() else []) for number, line in lines]
    width = max((_filled(cells) for _, cells in rows), default=0)
    matcher = BracketMatcher(location)
    sentences: list[list[list[str]]] = [[]]
    token = 0
    for number, cells in rows:
        if not cells:
            sentences.append([])
            continue
        # A trailing tab ends an empty last column in LitBank, and is only padding in the scorer's test cases.
        if len(cells) != width:
            cells = cells[: _filled(cells)]
        matcher.read(cells[-1], token, number)
        sentences[-1].append(cells)
        token += 1
    return ConllDocument(name, part, [sentence for sentence in sentences if sentence], matcher.finish())


def read_conll(location: Location) -> list[ConllDocument]:
    """Parses the documents of one file. Each part of an OntoNotes text is a separate document."""
    documents = []
    header: tuple[str, int] | None = None
    opened_at = 0
    lines: list[tuple[int, str]] = []
    for number, line in numbered_lines(location):
        if begin := BEGIN.match(line.strip()):
            if header:
                raise InputError(f"{location}, line {number}: the document of line {opened_at} has no '#end document'")
            name = begin["name"]
            header = (name[1:-1] if name.startswith("(") and name.endswith(")") else name, int(begin["part"] or 0))
            opened_at, lines = number, []
        elif _END.match(line.strip()):
            if not header:
                raise InputError(f"{location}, line {number}: '#end document' without '#begin document'")
            documents.append(_document(location, *header, lines))
            header = None
        elif line.startswith("#") and not _ROW_OF_A_HASH.match(line):
            continue
        elif header:
            lines.append((number, line))
        elif line.strip() and not line.startswith("#"):
            raise InputError(f"{location}, line {number}: a row outside '#begin document' and '#end document'")
    if header:
        raise InputError(f"{location}, line {opened_at}: this document has no '#end document'; is the file cut short?")
    if not documents:
        raise InputError(f"{location}: holds no '#begin document' line")
    return documents
