"""Turns a document into what the head for events is asked, and the answers that its labels give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pairedrl.documents.dates import date_of
from pairedrl.mentions.reader.anchors import anchor_of
from pairedrl.mentions.reader.inputs import LaidOut, lay_out
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.times import TENSES, agree, date_counted, date_named, is_counted
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.questions import BASES, DOCUMENT_DATE, OWN_CHOICES, UNKNOWN_DATE, WAYS, questions_of
from pairedrl.model.reader_arrays import ENTITY, EVENT, Anchored, Questions, Tokens
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.text.sentences import sentences_of
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.training.known import FULLY_LABELLED, NO_CLUSTER, UNLABELLED, GoldLabels
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.vocabulary import EVENT_ROLES, MENTION_STATUSES, RANKS, Span

_MOST_BASES = 4
"""Of the dates that an earlier expression can name, so many are counted from."""


class Answers(NamedTuple):
    """Holds the labels of a document's events. UNKNOWN stands where there is none."""

    statuses: np.ndarray
    ranks: np.ndarray
    own_dates: np.ndarray
    offered_dates: np.ndarray
    """These two tell which choices give an event's date: [event, OWN_CHOICES], and [offer, way]. Without a label none
    does."""
    roles: np.ndarray
    """It has a number for each pair of `Questions.actors`."""


@dataclass(frozen=True)
class Lesson:
    tokens: Tokens
    questions: Questions
    traits: np.ndarray
    """This and `clusters` have a row for each event."""
    clusters: np.ndarray
    sheet: int
    answers: Answers
    starts: np.ndarray
    """Per word: its offset in the text."""

    def for_encoder(self, document: Document, tokenizer: SubwordTokenizer) -> Tokens:
        """Returns the input of another encoder, for the same words."""
        layout = Layout.of(document.text, sentences_of(document), tokenizer)
        tokens = layout.tokens([special for special, _ in tokenizer.template(1)])
        words = layout.ends.searchsorted(self.starts, "right").clip(max=len(layout) - 1)
        counts = np.diff(words.searchsorted(tokens.word_counts.cumsum()), prepend=0)
        return tokens._replace(word_counts=counts, ends=tokens.ends[:, words], sentences=self.tokens.sentences)


def labels_of(lessons: Sequence[Lesson]) -> GoldLabels:
    counts = [len(each.clusters) for each in lessons]
    return GoldLabels(
        np.repeat(np.array([each.sheet for each in lessons], np.int64), counts),
        np.repeat(np.arange(len(lessons)), counts),
        np.concatenate([each.clusters for each in lessons]),
    )


def _readings(wordings: Sequence[str], written: str) -> list[list[set[str]]]:
    """Returns the dates that each expression can name in each way. "Monday" counts from no other without need."""
    readings: list[list[set[str]]] = []
    for words in wordings:
        ways = [{date_named(words, written, tense)} for tense in TENSES]
        plain = set() if is_counted(words) else ways[0] | ways[1]
        for earlier in readings[: -BASES - 1 : -1]:
            bases = list(dict.fromkeys(date for way in earlier for date in sorted(way)))[:_MOST_BASES]
            ways += [{date_counted(words, base, tense) for base in bases} - plain for tense in TENSES]
        readings.append([set(filter(None, each)) for each in ways] + [set()] * (WAYS - len(ways)))
    return readings


def date_label(meta: dict[str, Any]) -> str | None:
    """Returns a mention's date, "" if it is known to have none, and None if it has no label.

    A sheet leaves most small events undated, whether their article dates them or not.
    """
    detail = meta.get("detail", {})
    is_labelled = "date" in detail or meta.get("rank") in RANKS[:2]
    return detail.get("date") or meta.get("date") or ("" if is_labelled else None)


def _dates(
    labels: Sequence[str | None], questions: Questions, wordings: Sequence[str], written: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Marks the choices that give each date: in the event's own sentence, else anywhere, else those that agree."""
    offers = questions.dates
    own, offered = np.zeros((len(labels), OWN_CHOICES), bool), np.zeros((len(offers.askers), WAYS), bool)
    if not written or len(written) < len("2024-03-05") or all(each is None for each in labels):
        return own, offered
    readings, ends = _readings(wordings, written), offers.askers.searchsorted(np.arange(len(labels) + 1))
    for event, label in enumerate(labels):
        rows = slice(*ends[event : event + 2])
        if label:
            theirs = [way for time in offers.offered[rows] for way in readings[time]]
            right = np.array([label in way for way in theirs], bool).reshape(-1, WAYS)
            if (near := right & offers.in_sentence[rows, None]).any():
                right = near
            elif label == written:
                own[event, DOCUMENT_DATE] = True
            elif not right.any():
                agreeing = [any(agree(label, each) for each in way) for way in theirs]
                right = np.array(agreeing, bool).reshape(-1, WAYS) & offers.in_sentence[rows, None]
            offered[rows] = right
        own[event, UNKNOWN_DATE] = label is not None and not (own[event].any() or offered[rows].any())
    return own, offered


def _anchor(layout: Layout, span: Span, found: np.ndarray) -> int:
    """Returns the anchor of a participant: its head if the reader has an entity there, else the last one inside it."""
    head = anchor_of(layout.text, layout, Mention.model_construct(start=span[0], end=span[1], meta={}))
    words = layout.words_in(span)
    inside = found[found.searchsorted(words.start) : found.searchsorted(words.stop)]
    return head if head in inside or not len(inside) else int(inside[-1])


def _roles(meta: dict[str, Any], layout: Layout, found: np.ndarray) -> dict[int, int] | None:
    """Returns the number of each participant's role by its anchor, or None without a label."""
    if "detail" not in meta:
        return None
    listed = ((span, at) for at, role in enumerate(EVENT_ROLES, 1) for span in meta["detail"].get(role, ()))
    return {_anchor(layout, span, found): at for span, at in listed}


def _number(metas: Sequence[dict[str, Any]], name: str, values: Sequence[str]) -> np.ndarray:
    labels = (each.get("detail", {}).get(name) or each.get(name) for each in metas)
    return np.array([values.index(each) if each in values else UNKNOWN for each in labels], np.int64)


def _answers(
    metas: Sequence[dict[str, Any]],
    roles: Sequence[dict[int, int] | None],
    questions: Questions,
    laid_out: LaidOut,
    written: str | None,
) -> Answers:
    wordings, actors = [laid_out.layout.text[slice(*span)] for span in laid_out.times], questions.actors
    pairs = zip(map(roles.__getitem__, actors.askers), questions.entities[actors.offered].tolist(), strict=True)
    return Answers(
        _number(metas, "status", MENTION_STATUSES),
        _number(metas, "rank", RANKS),
        *_dates(list(map(date_label, metas)), questions, wordings, written),
        np.array([UNKNOWN if known is None else known.get(word, 0) for known, word in pairs], np.int64),
    )


def lesson_of(document: Document, reader: BatchReader, tokenizer: SubwordTokenizer) -> Lesson | None:
    """Returns None without an event. The reader finds the entities, and also the events if none is given."""
    laid_out, text = lay_out(document.model_copy(update={"mentions": None}), [], tokenizer)
    if not text:
        return None
    layout, found = laid_out.layout, reader.anchors(text)
    events, entities = (found.words[found.kinds == kind] for kind in (EVENT, ENTITY))
    given = sorted((each for each in document.mentions or [] if each.kind == "event"), key=lambda e: e.start - e.end)
    if by_anchor := {anchor_of(layout.text, layout, each): each for each in given}:
        events = np.array(sorted(by_anchor))
    if not len(events):
        return None
    mentions = [by_anchor.get(word) for word in events.tolist()]
    metas = [each.meta if each else {} for each in mentions]
    roles = [_roles(each, layout, entities) for each in metas]
    entities = np.union1d(entities, np.array([word for each in roles for word in each or ()], np.int64))
    questions = questions_of(
        text, Anchored(np.append(events, entities), np.repeat([EVENT, ENTITY], [len(events), len(entities)]))
    )
    return Lesson(
        text.tokens,
        questions,
        text.traits[events],
        np.array([key_of(each.cluster) if each and each.cluster else NO_CLUSTER for each in mentions], np.int64),
        UNLABELLED if not given else key_of(document.gold_topic or "") if document.partly_labelled else FULLY_LABELLED,
        _answers(metas, roles, questions, laid_out, date_of(document.meta, None)),
        layout.starts,
    )
