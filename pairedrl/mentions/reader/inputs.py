"""Lays documents out as the arrays that the reader's network takes. It needs no torch."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairedrl.documents.formats.markup import blank_tags
from pairedrl.mentions.edges import MAY_TRIM, trim
from pairedrl.mentions.reader.anchors import PERSONAL_PRONOUNS, anchor_given, is_pronoun
from pairedrl.mentions.reader.layout import CONTEXT, QUICK_CONTEXT, Layout
from pairedrl.mentions.tags import Found
from pairedrl.mentions.times import TIME
from pairedrl.model.reader_arrays import (
    APART,
    ARTICLE,
    CAPITALISED,
    CAPITALS,
    NAME_WORDS,
    OF_ANYTHING,
    OF_PEOPLE,
    TRAITS,
    WORD,
    Edges,
    Text,
    Tokens,
)
from pairedrl.schema import Document
from pairedrl.text.english.pronouns import IT, THEY
from pairedrl.text.sentences import sentences_of
from pairedrl.text.spans import spans_outside
from pairedrl.text.subwords import SubwordTokenizer
from pairedrl.vocabulary import Span

_INSIDE_NAMES = {".", "-", "&"}
_FUNCTION_WORDS = (
    "a an the this that these those his her its their our my your s of in on at to by for with from and or as"
)
_NO_MODIFIERS = frozenset(_FUNCTION_WORDS.split())
_GOES_ON = _INSIDE_NAMES | {"of", "for"}
_ALWAYS_ALONE = PERSONAL_PRONOUNS - {"mine", "i"}
"""Those two also end "the coal mine" and "World War I"."""
_OF_PEOPLE = PERSONAL_PRONOUNS - IT - THEY - {"itself", "themselves"} | {"who", "whom"}
_APART = """both either neither all each that which who whom whose what when where while why how if whether because but
and or nor as than since until after before"""
_BEFORE_NAMES = dict.fromkeys(("a", "an", "the"), ARTICLE) | dict.fromkeys(_APART.split(), APART)


class LaidOut(NamedTuple):
    """Holds what is needed of a document once the network has read it."""

    layout: Layout
    order: np.ndarray | None
    """For given mentions: which of them each anchor stands for. None if they are to be found."""
    times: list[Span]
    """These are the characters of its time expressions."""


def _name_words(layout: Layout, anchor: int, step: int, joiners: set[str]) -> list[str]:
    """Returns the capitalised words on one side of an anchor, nearest first."""
    first, stop = layout.bounds[layout.sentences[anchor] : layout.sentences[anchor] + 2]
    words: list[str] = []
    at = anchor + step
    while first <= at < stop and len(words) < NAME_WORDS:
        at += step * (layout.forms[at] in joiners)
        if not (first <= at < stop and layout.cases[at] in (CAPITALISED, CAPITALS)):
            break
        words.append(layout.forms[at].lower())
        at += step
    return [word for word in words if word != "the"]


def name_before(layout: Layout, anchor: int) -> list[str]:
    return _name_words(layout, anchor, -1, _INSIDE_NAMES)


def _name_spellings(layout: Layout, anchor: int) -> list[str]:
    """Returns the traits from BEFORE_IN_NAME on, for a capitalised word."""
    word, before = layout.forms[anchor].lower(), name_before(layout, anchor)
    name = [*reversed(before), word, *_name_words(layout, anchor, 1, _GOES_ON)]
    acronym = word if layout.cases[anchor] == CAPITALS else ""
    initials = "".join(each[0] for each in name) if len(name) > 1 else acronym
    return [before[0] if before else "", " ".join(name), initials, name[0], *(name + [""] * NAME_WORDS)[:NAME_WORDS]]


def traits_of(layout: Layout) -> np.ndarray:
    """Returns [word, TRAITS], from which the candidates and their features are made."""
    numbers, traits = {"": 0}, np.zeros((TRAITS, len(layout)), np.int32)

    def numbered(spellings: list[str]) -> list[int]:
        return [numbers.setdefault(each, len(numbers)) for each in spellings]

    words = [form.lower() for form in layout.forms]
    previous = ["", *words][:-1]
    modifiers = [each if each.isalnum() and each not in _NO_MODIFIERS else "" for each in previous]
    traits[:WORD] = np.arange(len(layout)), layout.cases, layout.sentences, layout.quotations
    traits[WORD : WORD + 4] = list(map(numbered, (words, [word[:4] for word in words], previous, modifiers)))
    for word in np.flatnonzero(np.isin(layout.cases, (CAPITALISED, CAPITALS))).tolist():
        if not is_pronoun(layout, word):
            traits[WORD + 4 :, word] = numbered(_name_spellings(layout, word))
    return traits.T.copy()


def _trimmed(text: str, sentence: Span, span: Span, anchor: int) -> Span:
    at = sentence[0]
    pieces = trim(text[at : sentence[1]], Found(span[0] - at, span[1] - at, "entity"))
    return next(((at + start, at + end) for start, end, _ in pieces if at + start <= anchor < at + end), (0, 0))


def _edges(text: str, layout: Layout, pronouns: np.ndarray) -> Edges:
    marks = np.array([*(each.start() for each in MAY_TRIM.finditer(text)), len(text)])
    is_plain = [form[0].isalnum() and form[-1].isalnum() for form in layout.forms]
    plain_until = np.where(is_plain, marks[marks.searchsorted(layout.starts)], -1)
    is_alone = pronouns & [form.lower() in _ALWAYS_ALONE for form in layout.forms]
    before_names = np.array([_BEFORE_NAMES.get(form.lower(), 0) for form in layout.forms], np.int8)
    return Edges(layout.starts, layout.ends, is_alone, plain_until, partial(_trimmed, text), before_names)


def _times(layout: Layout) -> tuple[list[Span], np.ndarray]:
    """Returns the time expressions, by their characters and by their last words."""
    spans = [found.span() for sentence in layout.sentence_spans() for found in TIME.finditer(layout.text, *sentence)]
    words = [(span, each) for span in spans if (each := layout.words_in(span))]
    return [span for span, _ in words], np.array([each[-1] for _, each in words], np.int64)


def lay_out(
    document: Document, boilerplate: list[Span], tokenizer: SubwordTokenizer, overlap: int = CONTEXT
) -> tuple[LaidOut, Text | None]:
    """Lays a document out for the network, or gives no text where that would have nothing to read."""
    text, sentences, given = blank_tags(document.text), sentences_of(document), document.mentions
    layout = Layout.of(text, spans_outside(text, sentences, boilerplate) if given is None else sentences, tokenizer)
    if not len(layout) or given == []:
        return LaidOut(layout, None, []), None
    tokens, traits = layout.tokens([special for special, _ in tokenizer.template(1)], overlap), traits_of(layout)
    spans, times = _times(layout)
    if given:
        anchored, order = anchor_given(text, layout, given)
        return LaidOut(layout, order, spans), Text(tokens, traits, np.zeros(len(layout), bool), anchored, times)
    pronouns = np.array([is_pronoun(layout, word) for word in range(len(layout))])
    edges = _edges(document.text, layout, pronouns)
    sorts = np.where([form.lower() in _OF_PEOPLE for form in layout.forms], OF_PEOPLE, OF_ANYTHING).astype(np.int8)
    return LaidOut(layout, None, spans), Text(tokens, traits, pronouns * sorts, edges, times)


def sample_of(tokenizer: SubwordTokenizer) -> Tokens:
    """Lays out an invented article with the usual parts of a real one, from which int8 takes its scales."""
    text = Path(__file__).with_name("sample.txt").read_text(encoding="utf-8")
    layout = Layout.of(text, sentences_of(Document(id="sample", text=text)), tokenizer)
    return layout.tokens([special for special, _ in tokenizer.template(1)], QUICK_CONTEXT)
