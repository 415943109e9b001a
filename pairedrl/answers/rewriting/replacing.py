"""Replaces one document's pronouns with names, outside its quotations."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pairedrl.answers.rewriting.grammar import substitute
from pairedrl.answers.rewriting.referents import Linked, Referents
from pairedrl.text.quotations import Quotations


class Replacement(NamedTuple):
    start: int
    end: int
    words: str


def replacements(text: str, mentions: Sequence[Linked], entity_names: Mapping[str, str]) -> list[Replacement]:
    """Returns replacements that do not overlap, in the order of the text. `entity_names` is keyed by entity id."""
    found: list[Replacement] = []
    quotations, reaches = Quotations(text), dict(sorted((each.start, each.end) for each in mentions))
    for pronoun, wording in Referents(text, mentions, entity_names).pronouns():
        opens_phrase = reaches[pronoun.start] > pronoun.end
        is_free = not (found and found[-1].end > pronoun.start) and not quotations.touch(pronoun.start, pronoun.end)
        if is_free and (new := substitute(text, pronoun.start, pronoun.end, wording, opens_phrase=opens_phrase)):
            found.append(Replacement(pronoun.start, *new))
    return found


def replaced(text: str, found: Iterable[Replacement]) -> str:
    pieces, done = [], 0
    for start, end, words in found:
        pieces += [text[done:start], words]
        done = end
    return "".join([*pieces, text[done:]])
