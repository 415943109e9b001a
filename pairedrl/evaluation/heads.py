"""Gives every mention of a document its words and its head, for matching by head."""

from bisect import bisect_left, bisect_right
from dataclasses import replace

from pairedrl.evaluation.locating import BothSides, Located
from pairedrl.text.lemmas import head_word
from pairedrl.text.words import split_words
from pairedrl.vocabulary import Span


class _Words:
    """Numbers a document's words, and finds heads among them."""

    def __init__(self, text: str, tokens: list[Span], parents: list[int | None]) -> None:
        self._text, self._parents = text, parents
        self._spans = tokens or [(word.start, word.end) for word in split_words(text)]

    def within(self, span: Span) -> range:
        first = bisect_right(self._spans, span[0], key=lambda each: each[1])
        return range(first, bisect_left(self._spans, span[1], key=lambda each: each[0]))

    def head_by_rule(self, span: Span) -> int | None:
        word = head_word(self._text, span)
        return next(iter(self.within((word.start, word.end))), None)

    def _ancestry(self, word: int | None) -> set[int]:
        line: set[int] = set()
        while word is not None and word not in line:
            line.add(word)
            word = self._parents[word]
        return line

    def head_in_tree(self, words: list[int]) -> int:
        """Returns the word that governs the others, or else the first whose parent is outside, punctuation last."""
        inside = set(words)
        tops = [word for word in words if self._parents[word] not in inside] or words
        if len(tops) > 1 and (governing := set(tops).intersection(*map(self._ancestry, tops))):
            return min(governing)
        return min(tops, key=lambda word: not any(map(str.isalnum, self._text[slice(*self._spans[word])])))


def with_heads(both: BothSides, text: str) -> tuple[BothSides, int]:
    """Adds the heads, and counts those found by rule. Mentions of one span then differ if their heads do."""
    words = _Words(text, both.tokens, both.parents)
    given = {each.position: each.given_head for each in (*both.response, *both.key) if each.given_head}
    by_rule = 0

    def headed(each: Located) -> Located:
        nonlocal by_rule
        if each.position is None:
            return each
        inside = [word for piece in each.pieces for word in words.within(piece)]
        head: object
        if each.mention.zero:
            head = each.mention.zero.node
        elif span := each.given_head or given.get(each.position):
            head = words.head_by_rule(span)
        elif both.parents and inside:
            head = words.head_in_tree(inside)
        else:
            by_rule += 1
            head = words.head_by_rule(each.pieces[0]) if each.pieces else None
        nodes = each.mention.empty_nodes | frozenset(inside)
        return each._replace(position=(each.position, head), head=head, words=nodes)

    key, response = (list(map(headed, side)) for side in (both.key, both.response))
    return replace(both, key=key, response=response), by_rule
