"""Gives gold documents the other shapes that users' text comes in."""

import random
from collections.abc import Sequence

from pairedrl.mentions.reader.anchors import head_span
from pairedrl.schema import Document, Mention
from pairedrl.training.reader.lessons import Marked
from pairedrl.vocabulary import Span

_EXCERPT_SENTENCES = 2, 4


def _sentences(marked: Marked) -> list[Span]:
    layout = marked.layout
    starts, ends = layout.starts[layout.bounds[:-1]], layout.ends[layout.bounds[1:] - 1]
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def recased(marked: Marked, order: random.Random) -> Document:
    """Puts a text in capitals like wire copy, or in small letters like chat, unless its offsets would move."""
    document = marked.document
    text = order.choice([str.upper, str.upper, str.lower])(document.text)
    changes = {"text": text, "sentences": _sentences(marked)}
    return document.model_copy(update=changes) if len(text) == len(document.text) else document


def _moved(mention: Mention, shift: int, name: str) -> Mention:
    meta = {"minimal": [at + shift for at in head_span(mention)]}
    place = {"start": mention.start + shift, "end": mention.end + shift}
    return mention.model_copy(update={"id": name, "meta": meta, "arguments": {}} | place)


def excerpt(sources: Sequence[Marked], order: random.Random) -> Document:
    """Joins a few annotated sentences in a row from each source.

    An article names its people early, so whole ones seldom show a speaker who is first named after the quotation.
    """
    text, sentences, mentions = "", [], list[Mention]()
    for marked in sources:
        whole = marked.annotated[marked.layout.bounds[:-1]]
        spans = [span for span, is_annotated in zip(_sentences(marked), whole, strict=True) if is_annotated]
        count = -(-order.randint(*_EXCERPT_SENTENCES) // len(sources))
        first = order.randint(0, max(len(spans) - count, 0))
        for start, end in spans[first : first + count]:
            inside = [each for each in marked.mentions if start <= each.start and each.end <= end]
            mentions += [
                _moved(each, len(text) - start, str(number)) for number, each in enumerate(inside, len(mentions))
            ]
            sentences.append((len(text), len(text) + end - start))
            text += marked.document.text[start:end] + " "
    return Document(id="excerpt", text=text, sentences=sentences, mentions=mentions)
