"""Turns a document with names into the head's targets, and gives its text the other shapes that news comes in."""

import random
import re
from typing import NamedTuple

import numpy as np

from pairedrl.mentions.reader.inputs import lay_out
from pairedrl.model.name_tags import CLASSES, FIRST, LAST, MIDDLE, OUTSIDE, SINGLE
from pairedrl.model.reader_arrays import Text
from pairedrl.schema import Document
from pairedrl.text.sentences import sentences_of
from pairedrl.text.subwords import SubwordTokenizer

UNKNOWN = -100
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)*\b")
_IN_TITLES = re.compile(r"(?<![\w'’])(?!(?:a|an|and|as|at|by|for|in|of|on|or|the|to)\b)[a-z]")
_IN_ALL_WORDS = re.compile(r"(?<![\w'’])[a-z]")
_HEADLINES_MORE = 8
"""A document's first sentence is so many times as likely to be recased as any other."""


class Lesson(NamedTuple):
    text: Text
    targets: np.ndarray
    """[word, 2]: its tag and its class, each of which may be UNKNOWN."""
    names: set[tuple[int, ...]]
    """Each has its first word, last word and class."""


def _upper(match: re.Match[str]) -> str:
    return match[0].upper()


def recased(document: Document, share: float, order: random.Random) -> Document:
    """Puts a share of the sentences in Title Case, in capitals or in small letters, and a few names in capitals."""
    letters, sentences = list(document.text), sentences_of(document)
    for number, (start, end) in enumerate(sentences):
        words = document.text[start:end]
        if order.random() < share * (1 if number else _HEADLINES_MORE):
            forms = _IN_TITLES.sub(_upper, words), _IN_ALL_WORDS.sub(_upper, words), words.upper(), words.lower()
            words = order.choices(forms, (4, 3, 2, 1))[0]
        else:
            words = _CAPITALISED.sub(lambda each: _upper(each) if order.random() < share / 4 else each[0], words)
        if len(words) == end - start:
            letters[start:end] = words
    return document.model_copy(update={"text": "".join(letters), "sentences": sentences})


def lesson_of(document: Document, tokenizer: SubwordTokenizer) -> Lesson | None:
    """Returns None for a document without words. A name that has an unknown word or crosses a sentence is unknown."""
    (layout, *_), text = lay_out(document.model_copy(update={"mentions": None}), [], tokenizer)
    if text is None:
        return None
    targets, names = np.full((len(layout), 2), UNKNOWN), set[tuple[int, ...]]()
    for span in [(0, len(document.text))] if document.annotated is None else document.annotated:
        targets[layout.words_in(span), 0] = OUTSIDE
    for mention in document.mentions or []:
        if mention.kind == "entity" and (words := layout.words_in((mention.start, mention.end))):
            first, last, label = words[0], words[-1], CLASSES.index(mention.type)
            if (targets[words, 0] != OUTSIDE).any() or layout.sentences[first] != layout.sentences[last]:
                targets[words, 0] = np.where(targets[words, 0] == OUTSIDE, UNKNOWN, targets[words, 0])
                continue
            targets[words] = MIDDLE, label
            targets[[first, last], 0] = (FIRST, LAST) if first < last else SINGLE
            names.add((first, last, label))
    return Lesson(text, targets, names)
