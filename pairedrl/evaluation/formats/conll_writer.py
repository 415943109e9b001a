"""Writes CoNLL-2012 columns, with each document's exact mentions and `meta` in a comment ahead of its block."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.evaluation.formats.brackets import BracketMatcher
from pairedrl.evaluation.formats.tbf import NOTE
from pairedrl.evaluation.formats.writing import clusters_across, escape
from pairedrl.schema import Document
from pairedrl.vocabulary import Span

_UNUSED_COLUMNS = ("-", "-", "-", "-", "-", "-", "*")


class Row(NamedTuple):
    sentence: int
    word: str
    coreference: str


def _tokens(document: Document) -> list[Span]:
    """Cuts the text at white space, which keeps a corpus's tokens, and at the edges of mentions and sentences."""
    spans = [(mention.start, mention.end) for mention in document.mentions or []] + (document.sentences or [])
    cuts = sorted({offset for span in spans for offset in span})
    tokens: list[Span] = []
    for word in re.finditer(r"\S+", document.text):
        inside = cuts[bisect_right(cuts, word.start()) : bisect_left(cuts, word.end())]
        tokens += pairwise([word.start(), *inside, word.end()])
    return tokens


def _token_spans(document: Document, tokens: list[Span]) -> Iterator[tuple[str, int, int]]:
    """Yields each mention's cluster, first token and last token."""
    for mention in document.mentions or []:
        first, last = bisect_left(tokens, (mention.start, 0)), bisect_left(tokens, (mention.end, 0)) - 1
        if last < first:
            raise InputError(
                f"mention {mention.id!r} of document {document.id!r} is only white space, which CoNLL cannot mark; "
                "export to .jsonl or .csv"
            )
        yield str(mention.cluster), first, last


def rows_of(document: Document, numbers: dict[str, int]) -> list[Row]:
    """Returns a document's rows, and adds its new clusters to `numbers`, which numbers those of the whole file."""
    tokens = _tokens(document)
    # Openings, then whole mentions, then closings: the order in which the reference scorer pairs them.
    brackets: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    for cluster, first, last in _token_spans(document, tokens):
        number = numbers.setdefault(cluster, len(numbers))
        if first == last:
            brackets[first].append((1, 0, f"({number})"))
        else:
            brackets[first].append((0, -last, f"({number}"))
            brackets[last].append((2, -first, f"{number})"))
    starts = [start for start, _ in document.sentences or []]
    return [
        Row(
            bisect_right(starts, start),
            document.text[start:end],
            "|".join(bracket for *_, bracket in sorted(brackets.get(index, []))) or "-",
        )
        for index, (start, end) in enumerate(tokens)
    ]


def _hidden(document: Document, rows: list[Row], numbers: dict[str, int]) -> int:
    """Counts the mentions that a parser of the brackets alone would drop as repeats, or pair with the wrong end."""
    matcher = BracketMatcher(document.id)
    for index, row in enumerate(rows):
        matcher.read(row.coreference, index, index)
    seen = {(first, last): (int(label), first, last) for label, first, last in matcher.finish()}
    meant = Counter((numbers[cluster], *span) for cluster, *span in _token_spans(document, _tokens(document)))
    return (meant - Counter(seen.values())).total()


def _lines(name: str, rows: list[Row]) -> Iterator[str]:
    position = 0
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        yield "\t".join([name, "0", str(position), row.word, *_UNUSED_COLUMNS, row.coreference])
        position += 1
        if following is None or following.sentence != row.sentence:
            yield ""
            position = 0


def render_conll(documents: list[Document], warnings: list[str]) -> str:
    """Writes a block per document, or one for all if clusters cross documents, since scorers never link two blocks."""
    one_block = clusters_across(documents) > 0 or not documents
    blocks = [("all", documents)] if one_block else [(escape(document.id), [document]) for document in documents]
    numbers: dict[str, int] = {}
    lines = []
    hidden = 0
    for name, members in blocks:
        lines += [f"{NOTE} {document.to_json()}" for document in members]
        lines.append(f"#begin document ({name}); part 000")
        for document in members:
            rows = rows_of(document, numbers)
            hidden += _hidden(document, rows, numbers)
            lines += _lines(escape(document.id), rows)
        lines.append("#end document")
    if hidden:
        warnings.append(
            f"{hidden} mentions share a span with another or cross one of their own cluster, which CoNLL brackets "
            f"cannot tell apart; `pairedrl evaluate` reads them from the {NOTE} comments, other tools will not"
        )
    return "\n".join(lines) + "\n"
