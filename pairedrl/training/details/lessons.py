"""Turns a document into what the head for details is asked, and the answers that its labels give."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

from pairedrl.documents.dates import date_of
from pairedrl.mentions.reader.anchors import anchor_of
from pairedrl.mentions.reader.inputs import lay_out
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.times import TENSES, agree, date_counted, date_named, is_counted
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.questions import BASES, DOCUMENT_DATE, OWN_CHOICES, UNKNOWN_DATE, WAYS, questions_of
from pairedrl.model.reader_arrays import ENTITY, EVENT, Anchored, Questions, Tokens
from pairedrl.schema import Document, Mention
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.training.reader.conventions import UNKNOWN
from pairedrl.vocabulary import EVENT_ROLES, MENTION_STATUSES, RANKS, Span

SHARES = DETAILED = 3
"""The events without a `detail` are dealt to so many lessons, by their sentence. The next number has all others."""
_MOST_BASES = 4
"""Of the dates that an earlier expression can name, so many are counted from."""
Array = TypeVar("Array")


class Answers(NamedTuple, Generic[Array]):
    """Holds the labels of some events. UNKNOWN stands where there is none."""

    statuses: Array
    ranks: Array
    own_dates: Array
    offered_dates: Array
    """These two tell which choices give an event's date: [event, OWN_CHOICES], and [offer, way]. Without a label none
    does."""
    roles: Array
    """It has a number for each pair of `Questions.actors`."""


class Lesson(NamedTuple):
    layers: Tensor
    """These are the document's `Words.layers`, on the host."""
    tokens: Tokens
    questions: Questions
    answers: Answers[np.ndarray]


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
    labels: Sequence[str | None], questions: Questions, readings: list[list[set[str]]], written: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Marks the choices that give each date: in the event's own sentence, else anywhere, else those that agree."""
    offers = questions.dates
    own, offered = np.zeros((len(labels), OWN_CHOICES), bool), np.zeros((len(offers.askers), WAYS), bool)
    ends = offers.askers.searchsorted(np.arange(len(labels) + 1))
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


def lessons_of(document: Document, reader: BatchReader, tokenizer: SubwordTokenizer) -> dict[int, Lesson]:
    """Returns the lessons that have an event, by their numbers. The reader finds the entities that take no part."""
    laid_out, text = lay_out(document.model_copy(update={"mentions": None}), [], tokenizer)
    if not text:
        return {}
    layout, words = laid_out.layout, reader.words([text.tokens], tapped=True)
    found, layers = reader.anchors(words, text), words.layers.cpu()
    entities = found.words[found.kinds == ENTITY]
    metas = {anchor_of(layout.text, layout, e): e.meta for e in document.mentions or [] if e.kind == "event"}
    roles = {word: _roles(meta, layout, entities) for word, meta in metas.items()}
    entities = np.union1d(entities, np.array([word for each in roles.values() for word in each or ()], np.int64))
    written = date_of(document.meta, None)
    written = written if written and len(written) == len("2024-03-05") else None
    readings = _readings([layout.text[slice(*span)] for span in laid_out.times], written) if written else []

    def lesson(events: list[int]) -> Lesson:
        kinds, ours = np.repeat([EVENT, ENTITY], [len(events), len(entities)]), [metas[word] for word in events]
        questions = questions_of(text, Anchored(np.append(events, entities), kinds))
        pairs = zip(questions.events[questions.actors.askers], entities[questions.actors.offered], strict=True)
        answers = Answers(
            _number(ours, "status", MENTION_STATUSES),
            _number(ours, "rank", RANKS),
            *_dates([written and date_label(each) for each in ours], questions, readings, written),
            np.array([UNKNOWN if (known := roles[one]) is None else known.get(other, 0) for one, other in pairs], int),
        )
        return Lesson(layers, text.tokens, questions, answers)

    numbers = {
        word: DETAILED if "detail" in meta else int(layout.sentences[word]) % SHARES for word, meta in metas.items()
    }
    return {each: lesson(sorted(word for word in numbers if numbers[word] == each)) for each in set(numbers.values())}
