"""Turns a gold document into the targets of the reader's heads. UNKNOWN stands where its corpus says nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairedrl.documents.formats.markup import blank_tags
from pairedrl.mentions.reader.anchors import PERSONAL_PRONOUNS, anchor_given, pronouns_among
from pairedrl.mentions.reader.folder import CorpusSettings
from pairedrl.mentions.reader.inputs import traits_of
from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader import REACH
from pairedrl.model.reader_arrays import ENTITY, EVENT, PHRASE, Anchored
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.text.sentences import sentences_of
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.training.known import FULLY_LABELLED, NO_CLUSTER, GoldLabels
from pairedrl.training.reader.conventions import UNKNOWN, Conventions, type_of
from pairedrl.vocabulary import KINDS


class Marked(NamedTuple):
    """Holds a document's words, and the mentions on them."""

    document: Document
    layout: Layout
    anchored: Anchored
    mentions: list[Mention]
    """One for each anchor. Of two of a kind that share an anchor, the shorter."""
    annotated: np.ndarray
    """Per word: whether its mentions are complete, which they are nowhere in a partly labelled document."""


def mark(document: Document, tokenizer: SubwordTokenizer) -> Marked | None:
    """Lays a document out up to one sentence past its annotation. Returns None if there is nothing to learn from."""
    text, sentences, given = blank_tags(document.text), sentences_of(document), document.mentions or []
    if document.partly_labelled:
        given = [each for each in given if each.kind == "event"]
    ranges = [(0, len(text))] if document.annotated is None else document.annotated
    last = max([end for _, end in ranges] + [each.end for each in given], default=0)
    layout = Layout.of(text, sentences[: sum(start < last for start, _ in sentences) + 1], tokenizer)
    if document.mentions is None or not len(layout) or not last:
        return None
    anchored, order = anchor_given(text, layout, given)
    _, rows = np.unique(anchored.words * len(KINDS) + anchored.kinds, return_index=True)
    annotated = np.zeros(len(layout), bool)
    for span in () if document.partly_labelled else ranges:
        annotated[layout.words_in(span)] = True
    return Marked(
        document, layout, Anchored(*(each[rows] for each in anchored)), [given[at] for at in order[rows]], annotated
    )


@dataclass(frozen=True)
class Lesson:
    """Holds a document's targets. `anchors` has a row per word, and the arrays after it one per mention."""

    layout: Layout
    anchored: Anchored
    traits: np.ndarray
    topic: str | None
    anchors: np.ndarray
    spans: np.ndarray
    types: np.ndarray
    reaches: np.ndarray
    clusters: np.ndarray
    pronouns: np.ndarray
    judged: np.ndarray
    """Per word: whether the corpus would have marked a mention there."""
    sheet: int
    """This is a hash of the sheet of a partly labelled document, or else FULLY_LABELLED."""
    has_cluster: np.ndarray

    @property
    def is_partly_labelled(self) -> bool:
        return self.sheet != FULLY_LABELLED

    @property
    def kinds(self) -> np.ndarray:
        return self.anchored.kinds


def labels_of(lessons: Sequence[Lesson]) -> GoldLabels:
    """Returns what `known_pairs` needs, for the mentions of these lessons end to end."""
    counts = [len(each.kinds) for each in lessons]
    return GoldLabels(
        np.repeat(np.array([each.sheet for each in lessons], np.int64), counts),
        np.repeat(np.arange(len(lessons)), counts),
        np.concatenate([np.where(each.has_cluster, each.clusters, NO_CLUSTER) for each in lessons]),
    )


def _anchor_targets(marked: Marked, conventions: Conventions, judged: np.ndarray, types: np.ndarray) -> np.ndarray:
    layout, (words, kinds) = marked.layout, marked.anchored
    targets = np.full((len(layout), 3), UNKNOWN, np.int8)
    if marked.document.partly_labelled:
        # Its mentions would be positive examples without any negative one, and ever more words would pass for events.
        return targets
    for kind, output in conventions.outputs.items():
        targets[judged, output] = 0
        targets[words[kinds == KINDS.index(kind)], output] = 1
    # All corpora agree that a person, a firm, a place or a time is no event, and that "his" is an entity.
    entities = kinds == KINDS.index("entity")
    personal = np.array([layout.forms[word].lower() in PERSONAL_PRONOUNS for word in words], bool)
    no_events = words[entities & (types > 0)]
    targets[no_events, EVENT] = targets[no_events, EVENT].clip(min=0)
    targets[words[entities & personal, None], [ENTITY, PHRASE]] = 1
    return targets


def _reaches(marked: Marked, settings: CorpusSettings) -> np.ndarray:
    layout, reaches = marked.layout, np.full((len(marked.mentions), 2), UNKNOWN)
    for row, (word, mention) in enumerate(zip(marked.anchored.words, marked.mentions, strict=True)):
        words = layout.words_in((mention.start, mention.end))
        if mention.kind in settings.extents and word in words:
            reach = np.array([word - words[0], words[-1] - word])
            fits = (reach <= REACH) & (layout.sentences[[words[0], words[-1]]] == layout.sentences[word])
            reaches[row, fits] = reach[fits]
    return reaches


def lesson_of(marked: Marked, conventions: Conventions, settings: CorpusSettings) -> Lesson:
    document, layout, anchored, mentions, annotated = marked
    judged = conventions.judged(layout, annotated & settings.complete)
    types = np.array(list(map(type_of, mentions)), np.int64)
    names = ((one.kind, one.cluster) if one.cluster else (one.kind, document.id, one.id) for one in mentions)
    return Lesson(
        layout,
        anchored,
        traits_of(layout),
        document.gold_topic or document.topic,
        _anchor_targets(marked, conventions, judged, types),
        np.array([(each.start, each.end) for each in mentions], np.int64).reshape(-1, 2),
        types,
        _reaches(marked, settings),
        np.array([key_of(*name) for name in names], np.int64),
        pronouns_among(layout, anchored.words, [each.start for each in mentions]),
        judged,
        key_of(document.gold_topic or "") if document.partly_labelled else FULLY_LABELLED,
        np.array([each.cluster is not None for each in mentions], bool),
    )


def mark_all(documents: Sequence[Document], tokenizer: SubwordTokenizer) -> tuple[list[Marked], Conventions]:
    marked = [each for document in documents if (each := mark(document, tokenizer))]
    return marked, Conventions.of((each.layout, each.anchored, each.annotated) for each in marked)
