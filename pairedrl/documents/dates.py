"""A document's date, read as people write it. It becomes ISO text as exact as it is: 2024-03-05, 2024-03 or 2024."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from dateutil import parser

from pairedrl.formats.columns import path_to
from pairedrl.vocabulary import DateOrder

AMBIGUOUS, UNREADABLE = "ambiguous_date", "unreadable_date"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?!\d).*)?)?", re.DOTALL)
_COMPACT = re.compile(r"((?:19|20)\d\d|1[5-8]\d\d(?=\d{4}$))(\d\d)(\d\d)(?:T.*|(?:[0-5]\d){0,3})")
_TUPLE = re.compile(r"[\[(](\d{4}), (\d\d?), (\d\d?)\b")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?!\d)")
_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_PADDING = re.compile(r"(?i)^(?:last )?(?:published|updated|posted)(?: on)?:? | \([a-z ]+\)$|(?<=\d{4})\.0$")
"""A label, the name of a time zone, and what makes whole numbers floats in a column with blanks."""
_SETTLED = "date (as read)"
_LONGEST = 100
_YEARS = range(1500, 2200)
"""Databases write 0001-01-01 or 9999-12-31 where they have no date."""
_SPREADSHEET_DAYS = range(20_000, 80_000)
"""From 1954 to 2119."""


class Readings(NamedTuple):
    """What a written date means in each order. Most mean the same in both."""

    dmy: str | None = None
    mdy: str | None = None

    @property
    def sort(self) -> str:
        """`dmy` or `mdy` if it makes sense in that order alone."""
        if self.dmy == self.mdy:
            return "clear" if self.dmy else UNREADABLE
        return AMBIGUOUS if all(self) else "dmy" if self.dmy else "mdy"

    def chosen(self, order: DateOrder | None) -> str | None:
        return getattr(self, order or "", None) if self.sort == AMBIGUOUS else self.dmy or self.mdy


def _iso(year: int, *rest: int) -> str | None:
    with suppress(ValueError):
        return date(year, *(*rest, 1, 1)[:2]).isoformat()[: 4 + 3 * len(rest)] if year in _YEARS else None
    return None


def _in_century(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _counted(number: float) -> str | None:
    """A spreadsheet's days, or the seconds from 1970 in any of the units that programs write."""
    if int(number) in _SPREADSHEET_DAYS:
        return (date(1899, 12, 30) + timedelta(int(number))).isoformat()
    seconds = next((each for power in (0, 3, 6, 9) if abs(each := number / 10**power) < 5e9), None)
    return (date(1970, 1, 1) + timedelta(seconds=seconds)).isoformat() if seconds and abs(number) >= 1e8 else None


def _in_words(text: str) -> str | None:
    """The parser fills what is missing from a default, so what differs between two defaults was not written."""
    try:
        one, other = (parser.parse(text, default=datetime(*each), ignoretz=True) for each in ((4, 1, 1), (8, 3, 15)))
    except (ValueError, OverflowError):
        return None
    # It takes the 7 of "March 5-7, 2024" for the year.
    written = re.search(r"(?<![+\d])(?<!\d[ :]-)\d{4}\b", text) or re.search(r"(?<=\d[- ][A-Za-z]{3}[- ])\d\d\b", text)
    if one.year != other.year or not written or int(written[0]) not in (one.year, one.year % 100):
        return None
    known = 1 if one.month != other.month else 2 + (one.day == other.day)
    return _iso(*(_in_century(int(written[0])), one.month, one.day)[:known])


def _year_last(parts: re.Match[str]) -> Readings:
    first, mark, second, year = int(parts[1]), parts[2], int(parts[3]), _in_century(int(parts[4]))
    if len(parts[4]) == 2 and mark == "-":  # The year may just as well be the first number.
        return Readings()
    both = Readings(_iso(year, second, first), _iso(year, first, second))
    return Readings(both.dmy, both.dmy) if mark == "." and both.dmy else both  # Who writes dots puts the day first.


@lru_cache(1 << 12)
def readings_of(written: str) -> Readings:
    text = _PADDING.sub("", " ".join(written.split())) if len(written) <= _LONGEST else ""
    parts = _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _TUPLE.match(text)
    found = _iso(*map(int, filter(None, parts.groups()))) if parts else None
    if not found and _NUMBER.fullmatch(text):
        found = _counted(float(text))
    elif not parts:
        if (parts := _YEAR_LAST.search(text)) and not _MONTH.search(text):
            return _year_last(parts)
        found = _in_words(text)
    return Readings(found, found)


def written_date(meta: Mapping[str, Any]) -> str | None:
    value = meta.get(_SETTLED) or (meta[path[0]] if (path := path_to(meta, "date")) else None)
    return None if value is None else str(value).strip() or None


def with_settled_date(meta: dict[str, Any], order: DateOrder | None) -> dict[str, Any]:
    """With the ISO form of a date that has an order, so that it stays whatever other documents it meets later."""
    readings = readings_of(written_date(meta) or "")
    return meta | {_SETTLED: found} if readings.dmy != readings.mdy and (found := readings.chosen(order)) else meta


def date_of(meta: Mapping[str, Any], order: DateOrder | None) -> str | None:
    """None if it has none, or one that cannot be read."""
    return readings_of(written).chosen(order) if (written := written_date(meta)) else None


def order_shown(sorts: Mapping[str, int], otherwise: DateOrder | None = None) -> DateOrder | None:
    """The order of some dates, if those that make sense in only one order agree."""
    shown = [order for order in get_args(DateOrder) if sorts.get(order)]
    return otherwise if not shown else shown[0] if len(shown) == 1 else None


def placed_date(place: str, written: str) -> str:
    return f"{place}: the date {written[:_LONGEST]!r}"


def date_warnings(sorts: Mapping[str, int], examples: Mapping[str, str], order: DateOrder | None) -> list[str]:
    causes = {UNREADABLE: "cannot be read; write it as 2024-03-05 or 5 March 2024"}
    if not order:
        causes[AMBIGUOUS] = (
            "is ambiguous, since the day or the month may come first; give `resolve` --set input.date_order=dmy or mdy"
        )
    return [
        f"{examples[sort]} {cause}. Documents left without a date for this reason: {sorts[sort]:,}"
        for sort, cause in causes.items()
        if sorts.get(sort)
    ]
