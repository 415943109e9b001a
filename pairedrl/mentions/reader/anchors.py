"""Finds the word that stands for a given mention. Corpora disagree on its extent, but seldom on this word."""

from collections.abc import Sequence

import numpy as np

from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader_arrays import CAPITALS, NUMBER, SIGN, Anchored
from pairedrl.schema import Mention
from pairedrl.text.lemmas import head_word
from pairedrl.vocabulary import KINDS, Span

_PERSONAL = """i me my mine myself you your yours yourself yourselves he him his himself she her hers herself it its
itself we us our ours ourselves they them their theirs themselves"""
PERSONAL_PRONOUNS = frozenset(_PERSONAL.split())
_OTHER_PRONOUNS = frozenset({"this", "that", "these", "those", "who", "whom", "whose", "which", "what"})
_APOSTROPHES = {"'", "’"}


def is_pronoun(layout: Layout, word: int) -> bool:
    """Tells whether a word is a pronoun. US, IT and WHO are names, unless their neighbours are in capitals too."""
    form = layout.forms[word]
    if form in ("US", "IT", "WHO") and (layout.cases[max(word - 2, 0) : word + 3] == CAPITALS).sum() < 3:
        return False
    return form.lower() in PERSONAL_PRONOUNS or form.lower() in _OTHER_PRONOUNS


def pronouns_among(layout: Layout, anchors: np.ndarray, starts: np.ndarray | list[int]) -> np.ndarray:
    """Tells which mentions are pronouns. "The coal mine" and "World War I" are none: words precede their anchors."""
    firsts = layout.ends.searchsorted(np.array(starts, np.int64), "right")
    rows = zip(firsts.tolist(), anchors.tolist(), strict=True)
    return np.array(
        [is_pronoun(layout, at) and (first >= at or (layout.cases[first:at] == SIGN).all()) for first, at in rows], bool
    )


def is_possessor(layout: Layout, word: int) -> bool:
    """Tells whether a word is a possessor, as "Miller" is in "Miller's play"."""
    mark, letter = [*layout.forms[word + 1 : word + 3], "", ""][:2]
    return mark in _APOSTROPHES and (letter.lower() == "s" or layout.forms[word].endswith("s"))


def head_span(mention: Mention) -> Span:
    """Returns where to look for the anchor: `meta.minimal` if that lies inside the mention, as in GUM, or all of it."""
    match mention.meta.get("minimal"):
        case [int(start), int(end)] if mention.start <= start < end <= mention.end:
            return start, end
    return mention.start, mention.end


def anchor_of(text: str, layout: Layout, mention: Mention) -> int:
    """Returns the head, or the last word of a name. A mention without a visible word takes the nearest one."""
    span = head_span(mention)
    words = layout.words_in(span)
    anchor = layout.words_in(head_word(text, span)[:2]).start
    # The rule stops short in "more than 100 cows" and in "1,500 cows".
    while anchor + 2 in words and layout.cases[anchor + 2] == NUMBER and _is_in_number(layout, anchor):
        anchor = max(layout.words_in(head_word(text, (layout.starts[anchor + 2], span[1]))[:2]).start, anchor + 2)
    return min(anchor, len(layout) - 1)


def _is_in_number(layout: Layout, word: int) -> bool:
    between = layout.forms[word + 1].lower()
    if layout.cases[word] == NUMBER and layout.cases[word + 1] == SIGN:
        return between == ":" or len(layout.forms[word + 2]) == 3
    is_range = layout.cases[word] == NUMBER or layout.forms[word].lower() == "up"
    return between in ("than", "as") or (between == "to" and is_range)


def anchor_given(text: str, layout: Layout, mentions: Sequence[Mention]) -> tuple[Anchored, np.ndarray]:
    """Returns the anchors, and the mention of each. Of two with one anchor, the shorter comes first."""
    words = np.array([anchor_of(text, layout, each) for each in mentions], np.int64)
    kinds = np.array([KINDS.index(each.kind) for each in mentions], np.int64)
    keys = [(words[at], one.end - one.start, one.start, kinds[at], one.id) for at, one in enumerate(mentions)]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    return Anchored(words[order], kinds[order]), order
