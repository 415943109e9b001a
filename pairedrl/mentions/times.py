"""Finds the time expressions of a text, and works out the date that one names.

A pattern finds the words, and dateparser does the calendar. The reader decides the rest: which expression dates an
event, and whether it looks back, looks ahead, or counts from another expression.
"""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

from pairedrl.text.english.calendar import ANY_MONTH, ANY_WEEKDAY, MONTHS, SHORT_MONTHS, WEEKDAYS

Tense = Literal["past", "future"] | None
TENSES: tuple[Tense, ...] = ("past", "future")

_ABBREVIATION = "|".join(name for name in (*SHORT_MONTHS, "Sept") if name != "May")
MONTH = rf"(?:{ANY_MONTH}|(?:{_ABBREVIATION})\b(?:\s?\.)?)"
YEAR = r"(?:1[5-9]|20)\d\d\b"
OF_A_CLOCK = r"\s?(?:UTC|[A-Z]{2,3}T\b|hours|hrs|local)"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d|,\d{3}\b)"
_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
eighteen nineteen"""
_NUMBERS = {word: value for value, word in enumerate(_SMALL.split(), 1)} | {"a": 1, "an": 1}
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}
_COUNT = rf"(?<!hundred\s)(?<!hundred\sand\s)(?<!ty[-\s])(?:\d\d?\d?|(?:(?:{_TENS})[-\s])?(?:{'|'.join(_NUMBERS)}))"
_STEP = r"(?i:last|next|this(?:\s+past|\s+coming)?)"
_UNITS = dict.fromkeys(["day", "morning", "afternoon", "evening", "night"], ("day", 1))
_UNITS |= {"week": ("week", 1), "fortnight": ("week", 2), "month": ("month", 1), "year": ("year", 1)}
_UNITS |= dict.fromkeys(["spring", "summer", "autumn", "fall"], ("year", 1)) | {"decade": ("year", 10)}
_UNIT = f"(?:{'|'.join(_UNITS)})"
_BACK = {"ago", "earlier", "previously", "previous", "preceding", "last", "past"}
TIME = re.compile(
    rf"""(?<![\w$£€.,/])(?=\w)(?:
      (?P<iso>{YEAR}-\d\d-\d\d)
    | (?P<near>(?i:
          (?:the\s+day\s+before\s+)?yesterday|today|(?:the\s+day\s+after\s+)?tomorrow|tonight|last\s+night
        | this\s+(?:morning|afternoon|evening)
      ))
    | (?P<counted>(?i:
          the\s+(?:next|following|previous|preceding|same)\s+(?:{_UNIT}|{ANY_WEEKDAY}|{ANY_MONTH}(?!\s+\d))
        | that\s+(?:same\s+)?{_UNIT}
        | (?:the|{_COUNT})\s+{_UNIT}s?\s+(?:later|earlier|before|after|afterwards?|previously|from\s+now)
        | in\s+{_COUNT}\s+{_UNIT}s?(?!\s+(?:ago|later|earlier))
      ))
    | (?:(?P<step>{_STEP})\s+)?
      (?:
        (?:(?P<check>{ANY_WEEKDAY})\s?,?\s+\(?(?:the\s+)?)?
        (?:(?P<day_first>{_DAY})\s+(?:of\s+)?)?(?P<month>{MONTH})(?:\s+(?:the\s+)?(?P<day>{_DAY}))?
        (?P<until>\s?(?:[-–]|to|and)\s?{_DAY}(?!\s+{MONTH}))?
        (?:(?:\s?,\s*|\s+)(?:of\s+|in\s+|\()?(?P<year>[12]\d\d\d\b(?!{OF_A_CLOCK})|{_STEP}\s+year))?
      | (?P<weekday>{ANY_WEEKDAY})(?:\s+(?:of\s+)?(?P<of_week>{_STEP}\s+week))?
      | (?(step)|(?!))(?P<season>spring|summer|autumn|fall)(?!\s+(?:of\s+)?\d)
      )
    | (?P<feast>(?:Christmas|New\s+Year['’]s)\s+(?:Day|Eve))(?P<feast_year>,?\s+{YEAR})?
    | (?P<weekend>(?i:the|{_STEP})\s+weekend)
    | (?P<relative>(?<![Tt]he\s){_STEP}\s+(?:week|month|year)|(?i:{_COUNT}\s+{_UNIT}s?)\s+ago)
    | (?P<only_year>{YEAR})(?!{OF_A_CLOCK}|\s?B\.?C)
    )(?!\w)""",
    re.VERBOSE,
)
_MIDDLES = {"spring": 4, "summer": 7, "autumn": 10, "fall": 10}
_FEASTS = {"CDay": "December 25", "CEve": "December 24", "NDay": "January 1", "NEve": "December 31"}
_ANY_DAY = date(2000, 1, 1)
_MOST_STEPS = 500
_YEARS = range(1000, 2400)
"""A date that others count from lies in these years, so that no step from it leaves the calendar."""


def agree(one: str, other: str) -> bool:
    """Tells whether two ISO dates can be one, as a day and its month can."""
    return one.startswith(other) or other.startswith(one)


def days_of(iso: str) -> tuple[date, date]:
    """Returns the first and the last day of a year, a month or a day."""
    year, month, day = [*map(int, iso.split("-")), 0, 0][:3]
    return date(year, month or 1, day or 1), date(year, month or 12, day or monthrange(year, month or 12)[1])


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


def _day_of_month(found: re.Match[str]) -> str:
    return "" if found["until"] else found["day"] or found["day_first"] or ""


def _in_year(found: re.Match[str], year: str | int) -> str | None:
    return _iso(_read(f"{_day_of_month(found)} {found['month'][:3]} {year}"))


def _in_month(found: re.Match[str], written: date | None, tense: Tense) -> str | None:
    day, year = _day_of_month(found), found["year"]
    if year and not year.isdigit():
        year = written and _iso(_read(year, written))
    if found["year"]:
        return _in_year(found, year) if year else None
    if not written:
        return None
    near = filter(None, (_in_year(found, written.year + step) for step in (-1, 0, 1)))
    days = {each: date.fromisoformat(f"{each}-15"[:10]) for each in near}
    if found["check"] and day:
        return next((iso for iso, each in days.items() if WEEKDAYS[each.weekday()] == found["check"]), None)
    now, looking = written.isoformat()[: 10 if day else 7], _looking(found["step"], tense)
    may_be_now = _looking(found["step"], None) is None
    fitting = [
        iso for iso in days if (may_be_now if iso == now else looking in (None, "past" if iso < now else "future"))
    ]
    nearest = min(days, key=lambda iso: abs(days[iso] - written), default=None)
    if nearest and day and may_be_now and abs(days[nearest] - written).days <= 31:  # A misread tense is likelier.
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


def _in_season(found: re.Match[str], written: date) -> str:
    """Returns the year. Neither the last summer nor the next is the one that is under way."""
    looking, months = _looking(found["step"], None), written.month - _MIDDLES[found["season"]]
    return str(written.year - (looking == "past" and months <= 1) + (looking == "future" and months >= -1))


def _shifted(words: str, day: date, tense: Tense) -> str | None:
    """Counts words such as "three days later", "a year ago" or "the following Monday" from a day.

    "Two days after" may date what came first or what followed, so there the tense gives the direction.
    """
    parts = words.lower().replace("-", " ").split()
    is_back = tense == "past" if parts[-1] in ("before", "after") else not _BACK.isdisjoint(parts)
    if (name := parts[-1].capitalize()) == MONTHS[day.month - 1] and "same" not in parts:
        return f"{day.year + (-1 if is_back else 1)}-{day.month:02d}"
    if name in WEEKDAYS + MONTHS:
        return None if "same" in parts else _iso(_read(name, day, "past" if is_back else "future"))
    unit, size = next(_UNITS[each.removesuffix("s")] for each in parts if each.removesuffix("s") in _UNITS)
    count = sum(int(each) if each.isdigit() else _NUMBERS.get(each, 0) for each in parts)
    steps = 0 if {"that", "this", "same"} & set(parts) and not {"past", "coming"} & set(parts) else size * (count or 1)
    if unit == "week" and count and "ago" not in parts:  # "A week later" names a day, and "two weeks ago" does not.
        unit, steps = "day", 7 * steps
    if steps > _MOST_STEPS or (size == 10 and count > 10):  # "Aged 18 decades ago" counts no decades.
        return None
    shifted = _read(f"{steps} {unit}s ago" if is_back else f"in {steps} {unit}s", day)
    return shifted and _iso((shifted[0], unit))


def is_counted(words: str) -> bool:
    """Tells whether an expression counts from some date by its very words, as "a year later" does."""
    return bool((found := TIME.fullmatch(words)) and found["counted"])


def _matched(words: str) -> re.Match[str] | None:
    """Refuses letters such as "İ", which match an English word only where case is ignored."""
    found = TIME.fullmatch(" ".join(words.replace("’", "'").split()))
    if found and (feast := found["feast"]):
        return TIME.fullmatch(_FEASTS[feast[0] + feast[-3:]] + (found["feast_year"] or ""))
    return found if found and found[0].isascii() else None


@lru_cache(1 << 14)
def date_named(words: str, written: str | None, tense: Tense) -> str | None:
    """Returns the ISO date of an expression, no more exact than its words. `written` is the document's date."""
    if not (found := _matched(words)):
        return None
    if found["iso"] or found["only_year"]:
        return _iso(_read(words))
    day = date.fromisoformat(written) if written and len(written) == 10 else None
    if found["month"]:
        return _in_month(found, day, tense)
    if not day:
        return None
    if found["near"]:
        parts = words.lower().split()
        days = {"yesterday": -1, "night": -1, "tomorrow": 1}.get(parts[-1], 0) * (2 if "day" in parts else 1)
        return (day + timedelta(days)).isoformat()
    if found["weekend"]:
        return _on_weekend(words, day, tense)
    if found["season"]:
        return _in_season(found, day)
    return _on_weekday(found, day, tense) if found["weekday"] else _shifted(words, day, tense)


@lru_cache(1 << 14)
def date_counted(words: str, base: str, tense: Tense) -> str | None:
    """Returns the date of an expression that counts from another date, as "the next day" and "on 5 May" can."""
    if not (found := _matched(words)) or int(base[:4]) not in _YEARS or found["step"] or found["year"]:
        return None
    if found["counted"]:
        first, last = (_shifted(words, each, tense) for each in days_of(base))
        return first and last and shared(first, last)
    if found["month"]:
        return _in_year(found, base) if len(base) == len("2024") else _in_month(found, days_of(base)[0], tense)
    return date_named(words, base, tense) if found["weekday"] else None
