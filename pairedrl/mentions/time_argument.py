"""Dates an event by its time argument, in a job whose reader has not learnt to choose dates, or that has no reader.

A time argument does not say whether "on Thursday" looks back or ahead, nor whether its words date the event at all,
which "since March" does not. So rules of English decide both.
"""

import re

from pairedrl.mentions.tense import tense_of
from pairedrl.mentions.times import MONTH, OF_A_CLOCK, TIME, YEAR, date_named
from pairedrl.text.english.calendar import ANY_WEEKDAY
from pairedrl.text.quotations import Quotations
from pairedrl.vocabulary import Span

_ONLY_BOUNDS = re.compile(
    r"\b(?:since|until|till|by|before|after|from|between|through|to|than|every|each|unlike|ahead of|prior to|as \w+ as"
    r"|about|around|almost|nearly|some|roughly|over(?! $)|\d+ ?[-–/])"
    r"(?: (?:the|at|least|as|early|earlier|late|later|mid|end|start|middle|beginning|of|noon|midnight|sunset|\d\S*"
    r"|[ap]\.?m\.?))*[ -]*$",
    re.IGNORECASE,
)
_RANGE_GOES_ON = re.compile(
    rf"\s?(?:[-–/]|to|and|or|through)\s?(?:\d\d+\b(?![:.]\d)|{MONTH}|{ANY_WEEKDAY})|, {YEAR}(?!{OF_A_CLOCK})"
)
_ELSEWHERE_BEFORE = re.compile(
    r"\b(?:following|previous|preceding|same|that|one|an?|first|second|third|fourth|final"
    r"|Good|Easter|Palm|Ash|Holy|Maundy|Black|Bloody|Super|Cyber) $"
)
_ELSEWHERE_AFTER = re.compile(
    rf",? (?:(?:in|of) (?:{MONTH}|\d{{3,4}}\b)|the \d\d?(?:st|nd|rd|th)\b|['’]\d\d\b|\(\d{{4}}"
    r"|(?:of )?(?:last|next|that|the \w+) (?:year|month)|[\w-]+ (?:day|week|month|year)s? (?:ago|earlier|later))"
)
"""With these words around it, a weekday or a month is not the nearest one, as in "the first Monday in June"."""
_CUT_SHORT = {
    "relative": re.compile(
        r"(?:\b(?:[Tt]he|[Hh]is|[Hh]er|[Ii]ts|[Tt]heir|or|half|(?:hundred|thousand)(?: and)?|\w+ty) |\w-|['’]s )$"
    ),
    "only_year": re.compile(r"\b[Aa]t $"),
}
"""These words before a group's match make it no date: "twenty-five years ago", "his last year", "at 1600"."""
_ANY_YEAR = re.compile(rf"\b{YEAR}")
_REACH = 200
"""So many characters are read on each side of a time argument."""
_PARAGRAPH = 2000


def _is_quoted(found: re.Match[str]) -> bool:
    text, least = found.string, max(found.start() - _PARAGRAPH, 0)
    start = max(text.rfind("\n", least, found.start()) + 1, least)
    paragraph = text[start : found.end() + _PARAGRAPH].partition("\n")[0]
    return Quotations(paragraph).touch(found.start() - start, found.end() - start)


def _is_whole(found: re.Match[str], before: str, after: str) -> bool:
    """Tells whether the matched words alone say when the event happened."""
    if _ONLY_BOUNDS.search(before) or _RANGE_GOES_ON.match(after):
        return False
    if found["weekday"] or (found["month"] and not found["year"]):
        is_modifier = found["month"] and before.lower().endswith((" a ", " an "))  # "a March 5 vote"
        return not ((_ELSEWHERE_BEFORE.search(before) and not is_modifier) or _ELSEWHERE_AFTER.match(after))
    return not any(found[group] and pattern.search(before) for group, pattern in _CUT_SHORT.items())


def date_in(text: str, sentence: Span, event: Span, time: Span, written: str | None) -> str | None:
    """Returns an ISO date, no more exact than the words. It counts from the document's, `written`, if that is a day."""
    start, end = max(sentence[0], time[0] - _REACH), min(sentence[1], time[1] + _REACH)
    overlapping = (each for each in TIME.finditer(text, start, end) if each.start() < time[1] and each.end() > time[0])
    found = next(overlapping, None)
    if not found or found["counted"] or not _is_whole(found, text[start : found.start()], text[found.end() : end]):
        return None
    if found["near"] and _is_quoted(found):  # A speaker's "today" need not be the day of the article.
        return None
    if found["month"] and written and not (found["year"] or found["check"]):
        years = _ANY_YEAR.findall(text, max(start - _REACH, 0), found.start())
        if any(abs(int(each) - int(written[:4])) > 1 for each in years):
            return None  # The text has gone back to another year, which this date may be in.
    return date_named(found[0], written, tense_of(text, (start, end), event))
