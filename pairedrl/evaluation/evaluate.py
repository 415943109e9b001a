"""Scores a response against a key, each in any of the formats."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from pairedrl.config import InputSettings
from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.alignment import MatchedDocuments, Memberships, align, match_documents
from pairedrl.evaluation.found import Tally, count_found
from pairedrl.evaluation.from_conllu import without_empty_nodes
from pairedrl.evaluation.labelled import Where
from pairedrl.evaluation.links import LinkKey, numbered
from pairedrl.evaluation.metrics import ABSENT, Metric, Scores, score_labels
from pairedrl.evaluation.reading import read_side
from pairedrl.evaluation.sides import Side
from pairedrl.vocabulary import KINDS, Kind


@dataclass(frozen=True)
class Section:
    """Holds the scores of one kind, or of both together."""

    kinds: tuple[Kind, ...]
    """It is empty if neither side says."""
    scores: Scores
    key_mentions: int
    response_mentions: int
    units: int
    """It counts the stretches that were scored apart and summed, and is 1 if the whole set is one document."""
    found: dict[str, Tally] = field(default_factory=dict)
    """It counts the key's mentions that the response has, by `exact` and by `head`. It is empty if none differs."""


@dataclass(frozen=True)
class LinkSection:
    """Holds the scores of the links between the articles of a key's partly labelled documents."""

    metric: Metric
    key_recall: float | None
    """This is the recall for the events whose rank is `key`, if any of those spans articles."""
    sheets: int
    key_mentions: int
    found_mentions: int
    """It counts the key's mentions that overlap one of the response's."""


@dataclass(frozen=True)
class Evaluation:
    sections: list[Section]
    """There is one per kind and, if there are two kinds, a last one for both. They cover fully labelled documents."""
    warnings: list[str]
    links: LinkSection | None = None

    @property
    def scores(self) -> Scores:
        if not self.sections:
            raise InputError("the key is partly labelled, so only its links between articles have a score")
        return self.sections[-1].scores


def _names(side: Side) -> set[str]:
    return {name for document in side.documents for name in (document.id, *document.aliases)}


def _against(side: Side, other: Side) -> Side:
    """Chooses among the ways to read a side, by the other side's format."""
    if side.format == "conllu" and other.format != "conllu":
        return without_empty_nodes(side)
    if side.format == "conll" and other.format != "conll" and not _names(side) & _names(other):
        whole = read_side(side.location, whole_blocks=True)  # as `convert` reads it
        return whole if _names(whole) & _names(other) else side
    return side


def _read(key: Where, response: Where, settings: InputSettings) -> tuple[Side, Side]:
    sides = read_side(key, settings), read_side(response, settings, is_response=True)
    if all(side.format == "conll" for side in sides):
        # The reference scorer reads no column but the last, so the first may differ where the headers agree.
        ids, scopes = ([{getattr(each, name) for each in side.documents} for side in sides] for name in ("id", "scope"))
        if ids[0] != ids[1] and scopes[0] == scopes[1]:
            return read_side(key, whole_blocks=True), read_side(response, whole_blocks=True)
    return _against(*sides), _against(*reversed(sides))


def _kinds(key: Side, response: Side, asked: Kind | None, warnings: list[str]) -> list[Kind]:
    if asked:
        if key.kinds and asked not in key.kinds:
            raise InputError(f"{key.location}: the key has no {asked} mentions; change --kind")
        return [asked]
    for silent, other in ((key, response), (response, key)):
        if len(other.kinds) > 1 and not silent.kinds and any(document.mentions for document in silent.documents):
            raise InputError(f"{silent.location} does not say whether it holds events or entities; give --kind")
    shared = (response.kinds or key.kinds) & (key.kinds or response.kinds)
    for kind in response.kinds - shared:
        if not shared:
            raise InputError(f"{key.location}: the key has no {kind} mentions, and the response has no others")
        warnings.append(f"the key has no {kind} mentions, so those of the response are not scored")
    return [kind for kind in KINDS if kind in shared]


def _section(kinds: list[Kind], by_kind: list[Memberships], *, singletons: bool) -> Section:
    """Scores these kinds together. Their scopes are kept apart, so counts are summed and no event matches an entity."""
    key = np.concatenate([one.key for one in by_kind])
    response = np.concatenate([one.response for one in by_kind])
    scopes = np.concatenate([one.scopes * len(by_kind) + number for number, one in enumerate(by_kind)])
    scores = score_labels(key, response, singletons=singletons, documents=scopes)
    counts = int((key != ABSENT).sum()), int((response != ABSENT).sum())
    return Section(tuple(kinds), scores, *counts, max(len(np.unique(one.scopes)) for one in by_kind))


def _has_texts(documents: MatchedDocuments) -> bool:
    """Tells whether every document that both sides annotate has a text, which heads need."""
    both = [(key, response) for key, response in documents if key.mentions and response.mentions]
    return all(key.text is not None or response.text is not None for key, response in both)


def _link_section(key: Side, response: Side, documents: MatchedDocuments, warnings: list[str]) -> LinkSection:
    """Scores the partly labelled documents. Their labels are found by offsets, so both sides need the same text."""
    labels = LinkKey.of(each.partly_labelled for each, _ in documents if each.partly_labelled)
    labels.check(key.location)
    if response.format not in ("documents", "csv"):
        raise InputError(f"{response.location}: against a partly labelled key, give a run, documents or CSV")
    if changed := [ours.id for ours, theirs in documents if theirs.text not in (None, ours.text)]:
        raise InputError(f"{response.location}: the text of {changed[0]!r} is not the key's, so their offsets differ")
    mentions = [(ours.id, each) for ours, theirs in documents for each in theirs.of_kind("event").mentions]
    if unplaced := [doc_id for doc_id, each in mentions if each.span is None]:
        raise InputError(f"{response.location}: a mention of {unplaced[0]!r} lacks `start` and `end`")
    if not mentions:
        warnings.append("the response has no event mentions in the partly labelled documents")
    rows = labels.rows_in((doc_id, each.span) for doc_id, each in mentions if each.span)
    links = labels.links(numbered(each.cluster for _, each in mentions), rows)
    of_key_events = links.among(labels.is_key)
    key_recall = of_key_events.metric.recall if of_key_events.labelled.any() else None
    return LinkSection(links.metric, key_recall, len(np.unique(labels.sheets)), len(rows), int((rows >= 0).sum()))


def _apart_from_sheets(
    key: Side, response: Side, warnings: list[str], *, wanted: bool
) -> tuple[Side, Side, LinkSection | None]:
    """Returns both sides without the key's partly labelled documents, and the scores of those if they are `wanted`."""
    full = [each for each in key.documents if not each.partly_labelled]
    if not (wanted or full):
        raise ConfigError(
            f"{key.location}: is partly labelled, so only the links between its articles' events can be scored; "
            "leave out --kind entity and --within-documents"
        )
    notes: list[str] = []
    documents = [pair for pair in match_documents(key, response, notes) if pair[0].partly_labelled]
    if not wanted:
        warnings.append(f"the key's {len(documents)} partly labelled documents say nothing of this, and are not scored")
    elif not full:
        warnings += notes
    elif lacking := [ours.id for ours, theirs in documents if ours.mentions and not theirs.mentions]:
        warnings.append(f"the response lacks {len(lacking)} of the partly labelled documents, such as {lacking[0]!r}")
    taken = {theirs.id for _, theirs in documents}
    rest = replace(response, documents=[each for each in response.documents if each.id not in taken])
    return replace(key, documents=full), rest, _link_section(key, response, documents, warnings) if wanted else None


def evaluate(
    key: Where,
    response: Where,
    *,
    kind: Kind | None = None,
    singletons: bool = True,
    within_documents: bool = False,
    match: Literal["exact", "head"] = "exact",
    input: InputSettings | None = None,
) -> Evaluation:
    """Scores a response against a key. `input` says how to read a side that holds documents, as for `resolve`."""
    if match not in ("exact", "head"):
        raise ConfigError(f"match is 'exact' or 'head', not {match!r}")
    key_side, response_side = _read(key, response, input or InputSettings())
    warnings = [*key_side.warnings, *response_side.warnings]
    links = None
    if any(each.partly_labelled for each in key_side.documents):
        key_side, response_side, links = _apart_from_sheets(
            key_side, response_side, warnings, wanted=kind != "entity" and not within_documents
        )
        if not key_side.documents:
            return Evaluation([], warnings, links)
    kinds = _kinds(key_side, response_side, kind, warnings)
    documents = match_documents(key_side, response_side, warnings)
    line_up = partial(
        align, key_side, response_side, documents, singletons=singletons, within_documents=within_documents
    )
    by_kind, sections = [], []
    passes: list[Kind | None] = [*kinds] or [None]
    for each in passes:
        memberships, mismatches = line_up(each, by_head=match == "head")
        warnings += [f"{each} mentions: {warning}" if len(kinds) > 1 else warning for warning in mismatches]
        by_kind.append(memberships)
        sections.append(_section([each] if each else [], [memberships], singletons=singletons))
    if len(kinds) > 1:
        sections.append(_section(kinds, by_kind, singletons=singletons))

    def found(way: str) -> list[Tally]:
        """Counts the found mentions for each section."""
        aligned = by_kind if way == match else [line_up(each, by_head=way == "head")[0] for each in passes]
        counts = [count_found(each, singletons=singletons) for each in aligned]
        return [*counts, sum(counts, Tally())][: len(sections)]

    if (exact := found("exact"))[-1].differs:
        ways = {"exact": exact} | ({"head": found("head")} if _has_texts(documents) else {})
        sections = [replace(each, found={way: ways[way][row] for way in ways}) for row, each in enumerate(sections)]
    if not sections[-1].key_mentions:
        warnings.append("the key has no mentions, so every score is 0")
    return Evaluation(sections, warnings, links)
