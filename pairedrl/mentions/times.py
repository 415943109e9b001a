"""Reads the date that an event's time argument gives, against the date of its document.

A pattern finds the words that name a date, and dateparser does the calendar. What it cannot know is decided here:
whether "on Thursday" looks back or ahead, and whether the words date the event at all, which "since March" does not.
"""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from pairedrl.mentions.tense import Tense, tense_of
from pairedrl.text.english.calendar import ANY_MONTH, ANY_WEEKDAY, SHORT_MONTHS, WEEKDAYS
from pairedrl.text.quotations import Quotations
from pairedrl.vocabulary import Span

_ABBREVIATION = "|".join(name for name in (*SHORT_MONTHS, "Sept") if name != "May")
_MONTH = rf"(?:{ANY_MONTH}|(?:{_ABBREVIATION})\b(?:\s?\.)?)"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d|,\d{3}\b)"
_YEAR = r"(?:1[5-9]|20)\d\d\b"
_OF_A_CLOCK = r"\s?(?:UTC|[A-Z]{2,3}T\b|hours|hrs|local)"
_COUNT = r"\d\d?|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_STEP = r"(?i:last|next|this(?:\spast|\scoming)?)"
_DATE = re.compile(
    rf"""(?<![\w$£€.,/])(?:
      (?P<iso>{_YEAR}-\d\d-\d\d)
    | (?:(?P<step>{_STEP})\s)?
      (?:
        (?:(?P<check>{ANY_WEEKDAY})\s?,?\s\(?(?:the\s)?)?
        (?:(?P<day_first>{_DAY})\s(?:of\s)?)?(?P<month>{_MONTH})(?:\s+(?:the\s)?(?P<day>{_DAY}))?
        (?P<until>\s?(?:[-–]|to|and)\s?{_DAY})?
        (?:(?:\s?,\s*|\s+)(?:of\s|in\s|\()?(?P<year>[12]\d\d\d\b(?!{_OF_A_CLOCK})|{_STEP}\syear))?
      | (?P<weekday>{ANY_WEEKDAY})(?:\s(?:of\s)?(?P<of_week>{_STEP}\sweek))?
      )
    | (?P<near>(?i:yesterday|today|tomorrow|tonight|last\snight|this\s(?:morning|afternoon|evening)))
    | (?P<weekend>(?i:the|{_STEP})\sweekend)
    | (?P<relative>{_STEP}\s(?:week|month|year)|(?i:{_COUNT})\s(?:day|week|month|year)s?\sago)
    | (?P<only_year>{_YEAR})(?!{_OF_A_CLOCK}|\s?B\.?C)
    )(?!\w)""",
    re.VERBOSE,
)
_ONLY_BOUNDS = re.compile(
    r"\b(?:since|until|till|by|before|after|from|between|through|to|than|every|each|unlike|ahead of|prior to|as \w+ as"
    r"|about|around|almost|nearly|some|roughly|over(?! $)|\d+ ?[-–/])"
    r"(?: (?:the|at|least|as|early|earlier|late|later|mid|end|start|middle|beginning|of|noon|midnight|sunset|\d\S*"
    r"|[ap]\.?m\.?))*[ -]*$",
    re.IGNORECASE,
)
_RANGE_GOES_ON = re.compile(
    rf"\s?(?:[-–/]|to|and|or|through)\s?(?:\d\d+\b(?![:.]\d)|{_MONTH}|{ANY_WEEKDAY})|, {_YEAR}(?!{_OF_A_CLOCK})"
)
_ELSEWHERE_BEFORE = re.compile(
    r"\b(?:following|previous|preceding|same|that|one|an?|first|second|third|fourth|final"
    r"|Good|Easter|Palm|Ash|Holy|Maundy|Black|Bloody|Super|Cyber) $"
)
_ELSEWHERE_AFTER = re.compile(
    rf",? (?:(?:in|of) (?:{_MONTH}|\d{{3,4}}\b)|the \d\d?(?:st|nd|rd|th)\b|['’]\d\d\b|\(\d{{4}}"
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
_ANY_YEAR = re.compile(rf"\b{_YEAR}")
_ANY_DAY = date(2000, 1, 1)
_REACH = 200
"""So many characters are read on each side of a time argument."""
_PARAGRAPH = 2000


def shared(one: str, other: str) -> str | None:
    """Returns as much of two dates as they have in common."""
    return next((one[:size] for size in (10, 7, 4) if one[:size] == other[:size]), None)


@lru_cache(1 << 14)
def _read(words: str, written: date = _ANY_DAY, prefer: Literal["past", "future"] = "past") -> tuple[date, str] | None:
    """Returns the day that some words name, and the period around it that they mean."""
    from dateparser.date import DateDataParser

    settings: Any = {"RELATIVE_BASE": datetime(*written.timetuple()[:3]), "PREFER_DATES_FROM": prefer}
    found = DateDataParser(languages=["en"], settings=settings).get_date_data(words)
    return (found.date_obj.date(), found.period) if found.date_obj else None


def _iso(found: tuple[date, str] | None) -> str | None:
    """Writes an ISO date. A week has no form that sorts among the others, so it becomes the month or year around it."""
    if not found:
        return None
    day, period = found
    if period == "week":
        monday = day - timedelta(day.weekday())
        return shared(monday.isoformat(), (monday + timedelta(6)).isoformat())
    return day.isoformat()[: {"year": 4, "month": 7}.get(period, 10)]


def _looking(step: str | None, tense: Tense) -> Tense:
    words = (step or "").lower().split()
    return "past" if {"last", "past"} & set(words) else "future" if {"next", "coming"} & set(words) else tense


def _on_weekday(found: re.Match[str], written: date, tense: Tense) -> str | None:
    name, step = found["weekday"], (found["step"] or "").lower()
    if week := found["of_week"] and _read(found["of_week"], written):
        return (week[0] + timedelta(WEEKDAYS.index(name) - week[0].weekday())).isoformat()
    if name == WEEKDAYS[written.weekday()] and _looking(step, None) is None:
        return written.isoformat()
    before, after = (_read(name, written, prefer) for prefer in ("past", "future"))
    assert before and after
    is_tomorrow = (after[0] - written).days == 1
    day = (after if (_looking(step, tense) or ("future" if is_tomorrow else "past")) == "future" else before)[0]
    if step in ("last", "next") and day.isocalendar()[:2] == written.isocalendar()[:2] and abs(day - written).days < 3:
        # Said on a Wednesday, "next Friday" is in two days for some, and in nine for others.
        return shared(day.isoformat(), (day + timedelta(7 if step == "next" else -7)).isoformat())
    return day.isoformat()


def _in_month(found: re.Match[str], written: date | None, tense: Tense, before: str) -> str | None:
    day = "" if found["until"] else found["day"] or found["day_first"] or ""
    words, year = f"{day} {found['month'][:3]}", found["year"]
    if year and not year.isdigit():
        year = written and _iso(_read(year, written))
    if found["year"]:
        return _iso(_read(f"{words} {year}")) if year else None
    if not written:
        return None
    near = filter(None, (_iso(_read(f"{words} {written.year + step}")) for step in (-1, 0, 1)))
    days = {each: date.fromisoformat(f"{each}-15"[:10]) for each in near}
    if found["check"] and day:
        return next((iso for iso, each in days.items() if WEEKDAYS[each.weekday()] == found["check"]), None)
    if any(abs(int(each) - written.year) > 1 for each in _ANY_YEAR.findall(before)):
        return None  # The text has gone back to another year, which this date may be in.
    now, looking = written.isoformat()[: 10 if day else 7], _looking(found["step"], tense)
    may_be_now = _looking(found["step"], None) is None
    fitting = [
        iso for iso in days if (may_be_now if iso == now else looking in (None, "past" if iso < now else "future"))
    ]
    nearest = min(days, key=lambda iso: abs(days[iso] - written), default=None)
    if nearest and day and abs(days[nearest] - written).days <= 31:  # Likelier than a year off is a misread tense.
        return nearest
    return min(fitting, key=lambda iso: abs(days[iso] - written), default=None)


def _on_weekend(words: str, written: date, tense: Tense) -> str | None:
    saturday = written + timedelta(5 - written.weekday())
    looking = _looking(words, tense) or ("future" if words.lower().startswith("this") else "past")
    if looking == "past" and (saturday > written or words.lower().startswith("last")):
        saturday -= timedelta(7)
    elif saturday <= written and _looking(words, None) == "future":
        saturday += timedelta(7)
    return shared(saturday.isoformat(), (saturday + timedelta(1)).isoformat())


def _is_quoted(found: re.Match[str]) -> bool:
    text, least = found.string, max(found.start() - _PARAGRAPH, 0)
    start = max(text.rfind("\n", least, found.start()) + 1, least)
    paragraph = text[start : found.end() + _PARAGRAPH].partition("\n")[0]
    return Quotations(paragraph).touch(found.start() - start, found.end() - start)


def _against(found: re.Match[str], written: date, tense: Tense) -> str | None:
    if found["weekday"]:
        return _on_weekday(found, written, tense)
    if found["weekend"]:
        return _on_weekend(found["weekend"], written, tense)
    if found["relative"]:
        words = re.sub(r"(?i)this\s+past", "last", re.sub(r"(?i)this\s+coming", "next", found["relative"]))
        return _iso(_read(words, written))
    if _is_quoted(found):  # A speaker's "today" need not be the day of the article.
        return None
    words = found["near"].lower()
    return _iso(_read("yesterday" if "last" in words else "today" if "this" in words else words, written))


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
    overlapping = [each for each in _DATE.finditer(text, start, end) if each.start() < time[1] and each.end() > time[0]]
    if not overlapping:
        return None
    found = overlapping[0]
    if not _is_whole(found, text[start : found.start()], text[found.end() : end]):
        return None
    if found["iso"] or found["only_year"]:
        return _iso(_read(found[0]))
    day = date.fromisoformat(written) if written and len(written) == 10 else None
    tense = tense_of(text, (start, end), event)
    if found["month"]:
        return _in_month(found, day, tense, text[max(start - _REACH, 0) : found.start()])
    return _against(found, day, tense) if day else None
