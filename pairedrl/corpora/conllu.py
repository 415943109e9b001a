"""CoNLL-U with coreference in `Entity=`, as in CorefUD, GUM and OntoGUM."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pairedrl.corpora.corpus import Corpus, Labelling, mention_fields
from pairedrl.corpora.release import stem
from pairedrl.errors import InputError
from pairedrl.formats.brackets import Bracketed, BracketMatcher
from pairedrl.formats.text import numbered_lines
from pairedrl.storage import Location
from pairedrl.text.tokens import TokenText

_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:\s+id\s*=\s*(.*?))?\s*")
_ENTITY_FIELDS = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)\s*")
_ROW_ID = re.compile(r"(?P<first>\d{1,9})(?:-(?P<last>\d{1,9})|(?P<empty>\.\d+))?")
_PIECE = re.compile(r"(?P<cluster>.*)\[(?P<number>\d{1,4})/(?P<of>\d{1,4})\]")


def _cluster_of(label: str) -> str:
    return label.partition("-")[0]


@dataclass
class _Draft:
    """One document while its rows are read."""

    id: str
    line: int
    matcher: BracketMatcher
    type_field: int | None
    sentences: list[list[str]] = field(default_factory=lambda: [[]])
    attached: set[int] = field(default_factory=set)
    tokens: int = 0
    _space_follows: bool = True
    _fused: tuple[int, str, bool] = (0, "", True)
    """Of the multiword token being read: its last word, its unspelled rest, whether a space follows it."""

    def end_sentence(self) -> None:
        self.sentences.append([])
        self._fused = (0, "", True)

    def read(self, row_id: re.Match[str], form: str, misc: dict[str, str], line: int) -> None:
        space_follows = misc.get("SpaceAfter") != "No"
        if row_id["last"]:
            self._fused = (int(row_id["last"]), form, space_follows)
            return
        if not self._space_follows:
            self.attached.add(self.tokens)
        self.matcher.read(misc.get("Entity", ""), self.tokens, line)
        self.sentences[-1].append("" if row_id["empty"] else form)
        self.tokens += 1
        if row_id["empty"]:
            return
        last, rest, space_follows_whole = self._fused
        if int(row_id["first"]) < last:
            # "don't" is spelled by "do" and "n't"; "del" is not by "de" and "el", which stay apart.
            space_follows = not rest.startswith(form)
            self._fused = (last, rest.removeprefix(form), space_follows_whole)
        elif int(row_id["first"]) == last:
            if rest != form:
                self.attached.discard(self.tokens - 1)
            space_follows = space_follows_whole
        self._space_follows = space_follows


def _whole_mentions(place: str, spans: list[Bracketed]) -> list[tuple[str, list[Bracketed]]]:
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
            raise InputError(f"{place}: {piece[0]} does not follow the piece before it")
        pieces.append(span)
    for (cluster, total), waiting in unfinished.items():
        if any(len(pieces) < total for pieces in waiting):
            raise InputError(f"{place}: a mention of {cluster} lacks its piece [{total}/{total}]")
    return mentions


def _fields(place: str, draft: _Draft, labelling: Labelling, corpus: Corpus) -> dict[str, Any]:
    layout = TokenText(draft.sentences, draft.attached)
    mentions: list[dict[str, Any]] = []
    for label, pieces in _whole_mentions(place, draft.matcher.finish()):
        spans = [span for piece in pieces if (span := layout.span(piece.first, piece.last))]
        if not spans:
            corpus.note("mentions of empty nodes only (zero anaphora), left out")
            continue
        whole = (spans[0][0], max(end for _, end in spans))
        cluster = labelling.cluster(draft.id, label)
        mention = mention_fields(f"m{len(mentions) + 1}", labelling.kind, whole, cluster=cluster)
        values = pieces[0].label.split("-")
        if draft.type_field is not None and draft.type_field < len(values):
            mention["type"] = values[draft.type_field] or None
        if len(spans) > 1:
            corpus.note("discontinuous mentions, kept from first word to last")
            mention["meta"] = {"pieces": [list(span) for span in spans]}
        mentions.append(mention)
    return {"id": draft.id, "text": layout.text, "sentences": layout.visible_sentences, "mentions": mentions}


def _drafts(file: Location, corpus: Corpus) -> list[_Draft]:
    drafts = [_Draft(stem(file), 1, BracketMatcher(file, _cluster_of), None)]
    for number, line in numbered_lines(file):
        draft, line = drafts[-1], line.strip()
        if header := _NEW_DOCUMENT.fullmatch(line):
            name = header[1] or f"{stem(file)}-{len(drafts)}"
            drafts.append(_Draft(name, number, BracketMatcher(file, _cluster_of), draft.type_field))
        elif declared := _ENTITY_FIELDS.fullmatch(line):
            names = declared[1].split("-")
            if names[0] not in ("eid", "GRP"):
                raise InputError(f"{file}, line {number}: global.Entity must start with eid or GRP, as in CorefUD 1.0")
            draft.type_field = names.index("etype") if "etype" in names else None
        elif not line:
            draft.end_sentence()
        elif not line.startswith("#"):
            cells = [cell.strip() for cell in line.split("\t")]
            if len(cells) != 10 or not (row_id := _ROW_ID.fullmatch(cells[0])):
                raise InputError(f"{file}, line {number}: expected a word's number and 9 more tab-separated columns")
            misc = {key: value for key, _, value in (item.partition("=") for item in cells[9].split("|"))}
            corpus.note("bridging and split-antecedent links, left out", len(misc.keys() & {"Bridge", "SplitAnte"}))
            if row_id["last"] and "Entity" in misc:
                raise InputError(f"{file}, line {number}: Entity= belongs on the words of a multiword token")
            draft.read(row_id, cells[1], misc, number)
    return drafts if drafts[0].tokens else drafts[1:]


def read_conllu(files: dict[Location, str], labelling: Labelling) -> Corpus:
    corpus = Corpus()
    for file, split in files.items():
        if not (drafts := _drafts(file, corpus)):
            raise InputError(f"{file}: holds no sentence")
        for draft in drafts:
            place = f"{file}, document at line {draft.line}"
            corpus.add(place, split, **_fields(place, draft, labelling, corpus))
    return corpus
