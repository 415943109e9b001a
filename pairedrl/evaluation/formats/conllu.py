"""Parses CoNLL-U with coreference in `Entity=`, as in CorefUD, GUM and OntoGUM."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.evaluation.formats.brackets import Bracketed, BracketMatcher
from pairedrl.storage import Location
from pairedrl.storage.decoding.text import numbered_lines

_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:\s+id\s*=\s*(.*?))?\s*")
_ENTITY_FIELDS = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)\s*")
_ROW_ID = re.compile(r"(?P<first>\d{1,9})(?:-(?P<last>\d{1,9})|(?P<empty>\.\d+))?")
_PIECE = re.compile(r"(?P<cluster>.*)\[(?P<number>\d{1,4})/(?P<of>\d{1,4})\]")


class Node(NamedTuple):
    """Holds a word, or an empty node such as a dropped pronoun. The row of a multiword token is neither."""

    sentence: int
    id: str
    form: str
    parent: str
    """This is the HEAD column."""
    dependencies: str
    """This is the DEPS column, which alone attaches an empty node."""

    @property
    def is_empty(self) -> bool:
        return "." in self.id


class ConlluMention(NamedTuple):
    cluster: str
    pieces: list[range]
    """Each is a range of the document's nodes."""
    type: str | None
    head: int | None
    """This is the node that its `head` field names."""
    minimal: range | None = None
    """This is the first unbroken run of the nodes that its `minspan` field names."""


@dataclass
class ConlluDocument:
    name: str
    """It is empty if the file gives none."""
    line: int
    nodes: list[Node] = field(default_factory=list)
    attached: set[int] = field(default_factory=set)
    """These nodes have no space before them."""
    mentions: list[ConlluMention] = field(default_factory=list)
    other_links: int = 0
    """It counts bridging and split antecedents, which are not coreference."""
    stray_heads: int = 0
    """It counts the `head` fields that name no word of their mention."""


def _cluster_of(label: str) -> str:
    return label.partition("-")[0]


def _whole_mentions(where: str, spans: list[Bracketed]) -> list[tuple[str, list[Bracketed]]]:
    """Joins the pieces `e1[1/2]` and `e1[2/2]` of each discontinuous mention."""
    mentions = []
    unfinished: dict[tuple[str, int], list[list[Bracketed]]] = defaultdict(list)
    for span in spans:
        if not (piece := _PIECE.fullmatch(_cluster_of(span.label))):
            mentions.append((_cluster_of(span.label), [span]))
            continue
        number, total = int(piece["number"]), int(piece["of"])
        waiting = unfinished[piece["cluster"], total]
        if number == 1:
            waiting.append([])
            mentions.append((piece["cluster"], waiting[-1]))
        pieces = next((each for each in reversed(waiting) if len(each) == number - 1), None)
        if pieces is None or number > total:
            raise InputError(f"{where}: {piece[0]} does not follow the piece before it")
        pieces.append(span)
    for (cluster, total), waiting in unfinished.items():
        if any(len(pieces) < total for pieces in waiting):
            raise InputError(f"{where}: a mention of {cluster} lacks its piece [{total}/{total}]")
    return mentions


def _first_run(numbers: str, words: list[int]) -> range | None:
    """Returns the first unbroken run of the words that `numbers` names. It counts them from 1, as in "2,3,5"."""
    named = set(numbers.split(","))
    for is_named, run in groupby(enumerate(words, 1), lambda word: str(word[0]) in named):
        if is_named:
            nodes = [node for _, node in run]
            return range(nodes[0], nodes[-1] + 1)
    return None


class _Draft:
    """Builds one document while its rows are read."""

    def __init__(self, file: Location, name: str, line: int, entity_fields: list[str]) -> None:
        self.document, self.entity_fields = ConlluDocument(name, line), entity_fields
        self._where, self._matcher = f"{file}, document at line {line}", BracketMatcher(file, _cluster_of)
        self._sentence, self._space_follows = 0, True
        self._fused = (0, "", True)
        """It holds the current multiword token's last word, its unspelled rest, and whether a space follows it."""

    def end_sentence(self) -> None:
        if self.document.nodes:
            self._sentence = self.document.nodes[-1].sentence + 1
        self._fused = (0, "", True)

    def read(self, row_id: re.Match[str], cells: list[str], misc: dict[str, str], line: int) -> None:
        form, space_follows, index = cells[1], misc.get("SpaceAfter") != "No", len(self.document.nodes)
        self.document.other_links += len(misc.keys() & {"Bridge", "SplitAnte"})
        if row_id["last"]:
            self._fused = (int(row_id["last"]), form, space_follows)
            return
        if not self._space_follows:
            self.document.attached.add(index)
        self._matcher.read(misc.get("Entity", ""), index, line)
        self.document.nodes.append(Node(self._sentence, cells[0], form, cells[6], cells[8]))
        if row_id["empty"]:
            return
        last, rest, space_follows_whole = self._fused
        if int(row_id["first"]) < last:
            # "don't" is spelled by "do" and "n't"; "del" is not by "de" and "el", which stay apart.
            space_follows = not rest.startswith(form)
            self._fused = (last, rest.removeprefix(form), space_follows_whole)
        elif int(row_id["first"]) == last:
            if rest != form:
                self.document.attached.discard(index)
            space_follows = space_follows_whole
        self._space_follows = space_follows

    def finish(self) -> ConlluDocument:
        for cluster, spans in _whole_mentions(self._where, self._matcher.finish()):
            values = dict(zip(self.entity_fields, spans[0].label.split("-"), strict=False))
            pieces = [range(span.first, span.last + 1) for span in spans]
            nodes = sorted({node for piece in pieces for node in piece})
            head = {str(number): node for number, node in enumerate(nodes, 1)}.get(values.get("head", ""))
            self.document.stray_heads += head is None and bool(values.get("head"))
            words = [node for node in nodes if not self.document.nodes[node].is_empty]
            minimal = _first_run(values.get("minspan", ""), words)
            self.document.mentions.append(ConlluMention(cluster, pieces, values.get("etype") or None, head, minimal))
        return self.document


def read_conllu(file: Location) -> list[ConlluDocument]:
    drafts = [_Draft(file, "", 1, [])]
    for number, line in numbered_lines(file):
        draft, line = drafts[-1], line.strip()
        if header := _NEW_DOCUMENT.fullmatch(line):
            drafts.append(_Draft(file, header[1] or "", number, draft.entity_fields))
        elif declared := _ENTITY_FIELDS.fullmatch(line):
            draft.entity_fields = declared[1].split("-")
            if draft.entity_fields[0] not in ("eid", "GRP"):
                raise InputError(f"{file}, line {number}: global.Entity must start with eid or GRP, as in CorefUD 1.0")
        elif not line:
            draft.end_sentence()
        elif not line.startswith("#"):
            cells = [cell.strip() for cell in line.split("\t")]
            if len(cells) != 10 or not (row_id := _ROW_ID.fullmatch(cells[0])):
                raise InputError(f"{file}, line {number}: expected a word's number and 9 more tab-separated columns")
            misc = {key: value for key, _, value in (item.strip().partition("=") for item in cells[9].split("|"))}
            if row_id["last"] and "Entity" in misc:
                raise InputError(f"{file}, line {number}: Entity= belongs on the words of a multiword token")
            draft.read(row_id, cells, misc, number)
    if not (drafts := drafts if drafts[0].document.nodes else drafts[1:]):
        raise InputError(f"{file}: holds no sentence")
    return [draft.finish() for draft in drafts]
