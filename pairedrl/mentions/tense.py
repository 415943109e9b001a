"""Tells whether a sentence has an event as past or as still to come, as far as the words around it show."""

import re

from pairedrl.mentions.times import Tense
from pairedrl.text.lemmas import head_lemma, head_word
from pairedrl.vocabulary import Span

_AHEAD = (
    r"will|won['’]t|shall|['’]ll|would|could|may|might|upcoming|forthcoming|(?:is|are)(?: \w+ing)? to"
    r"|(?:is|are|be|been)(?: \w+)? (?:scheduled|expected|planned|slated|set|due|likely|postponed)"
    r"|(?:plans?|hopes?|expects?|intends?|aims?|going|preparing) to|(?<!was )(?<!were )(?:re)?scheduled|planned for"
)
_BEHIND = r"was|were|had|did|ha(?:s|ve) been|following"
_CUE = re.compile(rf"(?:\b|(?=['’]))(?:(?P<future>{_AHEAD})|(?P<past>{_BEHIND}))\b")
_NOT_FINITE = re.compile(r"\b(?:be|being|is|are|to|have)(?: \w+ly)? $")
_PAST_WORD = re.compile(r"\b(?:[a-z]{3,}ed|said|told|took|began|came|made|won|went|left|held|saw)\b")


def is_past_form(text: str, event: Span) -> bool:
    form = head_word(text, event).form.lower()
    return not form.endswith(("ing", "s")) and form != head_lemma(text, event)


def tense_of(text: str, sentence: Span, event: Span) -> Tense:
    """Tells the tense by the event's form, then the nearest cue before it, then one after it, then any past verb."""
    before, after = text[sentence[0] : event[0]], text[event[0] : sentence[1]]
    if is_past_form(text, event) and not _NOT_FINITE.search(before) and not _CUE.match(after):
        return "past"
    cues = [*_CUE.finditer(before + after[: event[1] - event[0]])][-1:] or [*_CUE.finditer(after)]
    if cues:
        return "future" if cues[0]["future"] else "past"
    return "past" if _PAST_WORD.search(before + after) and not before.endswith(" to ") else None
