"""Scores found mentions by their spans and by their heads, on the sentences whose mentions are complete."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pairedrl.evaluation.found import Tally
from pairedrl.evaluation.sides import side_documents
from pairedrl.mentions.tags import Found
from pairedrl.schema import Document
from pairedrl.text.lemmas import head_word
from pairedrl.text.sentences import sentences_of
from pairedrl.vocabulary import KINDS, Kind, Span


class Example(NamedTuple):
    sentence: str
    mentions: set[Found]
    """These are the mentions that start in the sentence, with offsets into it."""


def scored_sentences(document: Document) -> list[Span]:
    """Returns the fully annotated sentences. The others may hold mentions that nobody marked, and so prove nothing."""
    ranges = [(0, len(document.text))] if document.annotated is None else document.annotated
    sentences = sentences_of(document) if document.mentions is not None and not document.partly_labelled else []
    return [(start, end) for start, end in sentences if any(first <= start and end <= last for first, last in ranges)]


def annotated_sentences(documents: Iterable[Document]) -> list[Example]:
    examples = []
    for document in documents:
        for start, end in scored_sentences(document):
            inside = (each for each in document.mentions or [] if start <= each.start < end)
            found = {Found(each.start - start, each.end - start, each.kind) for each in inside}
            examples.append(Example(document.text[start:end], found))
    return examples


def score_spans(examples: Sequence[Example], found: Mapping[str, list[Found]]) -> dict[Kind, dict[str, float]]:
    """Returns the number of gold mentions, precision, recall and F1 for each kind that the examples have."""
    scores: dict[Kind, dict[str, float]] = {}
    for kind in KINDS:
        gold = {(row, each) for row, example in enumerate(examples) for each in example.mentions if each.kind == kind}
        ours = {(row, each) for row, (text, _) in enumerate(examples) for each in found[text] if each.kind == kind}
        if gold:
            scores[kind] = {"gold": len(gold), **Tally(len(gold & ours), len(gold), len(ours)).to_dict()}
    return scores


def _count_matches(key: Document, response: Document, sentences: list[Span], kind: Kind) -> tuple[Tally, Tally]:
    """Counts the matches by span and by head. A head that the key gives to a span holds on both sides."""
    given = {each.span: each.head for each in side_documents([key])[0].mentions}
    spans = [
        {
            (each.start, each.end)
            for each in side.mentions or []
            if each.kind == kind and any(start <= each.start < end for start, end in sentences)
        }
        for side in (key, response)
    ]
    gold, ours = (Counter(head_word(key.text, given.get(span) or span).start for span in side) for side in spans)
    sizes = gold.total(), ours.total()
    return Tally(len(spans[0] & spans[1]), *sizes), Tally((gold & ours).total(), *sizes)


def score_documents(keys: Sequence[Document], responses: Sequence[Document]) -> dict[Kind, dict[str, Any]]:
    """Scores as `score_spans` does, and again by head under `head`. Each response has the text of its key."""
    scores: dict[Kind, dict[str, Any]] = {}
    sentences = list(map(scored_sentences, keys))
    for kind in KINDS:
        counts = [_count_matches(*each, kind) for each in zip(keys, responses, sentences, strict=True)]
        exact, by_head = (sum((each[way] for each in counts), Tally()) for way in (0, 1))
        if exact.key:
            scores[kind] = {"gold": exact.key, **exact.to_dict(), "head": by_head.to_dict()}
    return scores
