"""Scores a detector by exact spans, on the sentences whose mentions are complete."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pairedrl.mentions.tags import Found
from pairedrl.schema import Document
from pairedrl.text.sentences import sentences_of
from pairedrl.vocabulary import KINDS, Kind


class Example(NamedTuple):
    sentence: str
    mentions: set[Found]
    """Those that start in it, in its own offsets."""


def annotated_sentences(documents: Iterable[Document]) -> list[Example]:
    """Other sentences may hold mentions that nobody marked, so they say nothing either way."""
    examples = []
    for document in documents:
        ranges = [(0, len(document.text))] if document.annotated is None else document.annotated
        for start, end in sentences_of(document) if document.mentions is not None else []:
            if any(first <= start and end <= last for first, last in ranges):
                inside = (each for each in document.mentions or [] if start <= each.start < end)
                found = {Found(each.start - start, each.end - start, each.kind) for each in inside}
                examples.append(Example(document.text[start:end], found))
    return examples


def score_spans(examples: Sequence[Example], found: Mapping[str, list[Found]]) -> dict[Kind, dict[str, float]]:
    """For each kind that the examples have: its number of gold mentions, precision, recall and F1."""
    scores: dict[Kind, dict[str, float]] = {}
    for kind in KINDS:
        gold = {(row, each) for row, example in enumerate(examples) for each in example.mentions if each.kind == kind}
        ours = {(row, each) for row, (text, _) in enumerate(examples) for each in found[text] if each.kind == kind}
        if gold:
            right = len(gold & ours)
            fractions = {"precision": right / max(len(ours), 1), "recall": right / len(gold)}
            scores[kind] = {"gold": len(gold), **fractions, "f1": 2 * right / (len(gold) + len(ours))}
    return scores
