"""Defines what the reader's network takes and gives for one document. Other workers use it without torch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pairedrl.vocabulary import Span

EVENT, ENTITY, PHRASE = range(3)
"""What a word may anchor. A phrase is an entity in a corpus without events. The first two are also places in KINDS."""
SMALL, CAPITALISED, CAPITALS, NUMBER, SIGN = range(5)
ARTICLE, APART = 1, 2
OF_ANYTHING, OF_PEOPLE = 1, 2
"""These are the sorts of pronoun."""
NAME_WORDS = 6
POSITION, CASE, SENTENCE, QUOTATION, WORD, STEM, BEFORE, MODIFIER, BEFORE_IN_NAME, WHOLE, INITIALS, OPENS = range(12)
TRAITS = OPENS + 1 + NAME_WORDS
"""Numbers that describe a word. Those from WORD on are spellings: equal for equal text, and 0 for a blank."""


class Anchored(NamedTuple):
    """Gives the anchor of each mention and its place in KINDS, in the order of the anchors."""

    words: np.ndarray
    kinds: np.ndarray


class Tokens(NamedTuple):
    """Holds a document's windows end to end, with the encoder's special tokens."""

    ids: np.ndarray
    shapes: np.ndarray
    lengths: np.ndarray
    word_counts: np.ndarray
    """These two are per window: its tokens, and its words after the context."""
    ends: np.ndarray
    """[2, word]: its first and its last token."""
    sentences: np.ndarray
    """[word, 2]: the first word and the stop of its sentence."""


class Edges(NamedTuple):
    """Tells which characters a run of words covers as a mention. The arrays have a row per word."""

    starts: np.ndarray
    ends: np.ndarray
    is_alone: np.ndarray
    """Whether it is a pronoun that takes in no other word."""
    plain_until: np.ndarray
    """The offset of the next bracket, tag or emoji; or -1 if the word itself starts or ends with a sign."""
    trimmed: Callable[[Span, Span, int], Span]
    """Takes a sentence, a span that is not plain, and its anchor's offset. Gives what stays, which may be empty."""
    before_names: np.ndarray
    """Whether it is an ARTICLE, or a word such as "which" that stays APART from the mention of a name; else 0."""


class Text(NamedTuple):
    """Describes a document that has at least one word."""

    tokens: Tokens
    traits: np.ndarray
    """[word, TRAITS]"""
    pronouns: np.ndarray
    """Per word: its sort of pronoun, or 0. One that is OF_ANYTHING may turn out to refer to an event."""
    mentions: Anchored | Edges
    """The given ones, or what it takes to find them."""
    times: np.ndarray
    """The last word of each time expression, in order."""


class Offers(NamedTuple):
    """Lists pairs of something that chooses and something that it may choose, in the order of the former."""

    askers: np.ndarray
    offered: np.ndarray
    slots: np.ndarray
    """The place of each pair among those of its asker."""
    features: np.ndarray
    """[pair, 5]: how far apart the two are, and whether the sentence of the one has the word of the other."""
    in_sentence: np.ndarray


class Questions(NamedTuple):
    """Holds all that the head for details is asked about a document."""

    hints: np.ndarray
    """[word, 4]"""
    events: np.ndarray
    entities: np.ndarray
    times: np.ndarray
    """These three are the numbers of words."""
    actors: Offers
    """Each event is offered the entities of its sentence."""
    dates: Offers
    """Each event is offered some time expressions."""
    bases: Offers
    """Each expression is offered the few before it, to count from."""


class Details(NamedTuple):
    """Holds the chances that the head for details gives. The first three have a row for each event."""

    statuses: np.ndarray
    ranks: np.ndarray
    dates: np.ndarray
    """The columns are an unknown date, the document's, and then the event's slots."""
    ways: np.ndarray
    """Per expression: it looks back or ahead from the document's date, and then the same from each of its slots."""
    roles: np.ndarray
    """Per pair of `Questions.actors`: no role, and then EVENT_ROLES."""


class Scores(NamedTuple):
    """Holds all that the heads say of a document."""

    chances: np.ndarray
    """[word, 3]: of anchoring an EVENT, an ENTITY and a PHRASE."""
    anchored: Anchored
    spans: np.ndarray
    """[mention, 2], in characters; zeros for given mentions."""
    types: np.ndarray
    """[mention, type] logits, for the types of one kind after the other."""
    earlier: np.ndarray
    """[mention, CANDIDATES]: mentions of its kind in ascending order, and then -1."""
    links: np.ndarray
    """The link head's two logits for each candidate that is not -1."""
    pronouns: np.ndarray
    """The mentions that may turn out to be events. The next two have a row for each mention, then one for each of
    these as an event."""
    vectors: np.ndarray
    roles: np.ndarray
    """[row, role, 3]: the first and last word in the sentence of an event's likeliest span, and its probability."""
    names: np.ndarray | None = None
    """[name, 3]: its first word, its last word and its place in TYPES["entity"]. They are in order, and never overlap
    or cross a sentence. It is None if the reader has no head for names."""
    details: tuple[Questions, Details] | None = None
    """Its events and its entities are those rows of `vectors`, in order. It is None without a head for details."""
