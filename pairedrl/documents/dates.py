"""Reads a document's date as people write it, into ISO text that is as exact: 2024-03-05, 2024-03 or 2024."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from dateutil import parser

from pairedrl.documents.formats.columns import bare_name, path_to
from pairedrl.text.english.calendar import ANY_SHORT_MONTH
from pairedrl.vocabulary import DateOrder

CLEAR, AMBIGUOUS, UNREADABLE = "clear", "ambiguous_date", "unreadable_date"
DOTTED = "dotted_date"
"""This is a date such as 03.04.2024. Who writes dots puts the day first, unless the order is known to be another."""
DAY_OR_YEAR = "day_or_year_date"
"""This is a date such as 19/10/03, which starts with the day or the year, and cannot start with the month."""
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/._](\d\d?)(?:[-/._](\d\d?)(?!\d).*)?)?", re.DOTALL)
_COMPACT = re.compile(r"((?:19|20)\d\d|1[5-8]\d\d(?=\d{4}$))(0\d|1[0-2])(\d\d)(?:T.*|(?:[0-5]\d){0,3})")
_TUPLE = re.compile(r"[\[(](\d{4}), (\d\d?), (\d\d?)\b")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?) ?([-/.,_\\–]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?!\d)")
_SPACED = re.compile(r"(?<![-\d:/.])(?<!\d{4} )(\d\d?)( )(\d\d?),? (\d{4}|\d\d)(?![\d:])")
_RUN_TOGETHER = re.compile(r"(\d\d)()(\d\d)((?:19|20)?\d\d)(?:[ T]\d\d?:\d\d.*)?")
_MONTH = re.compile(ANY_SHORT_MONTH, re.IGNORECASE)
_NUMBER = re.compile(r"-?[1-9]\d*(?:\.\d+)?")
_PADDING = re.compile(r"(?i)^(?:last )?(?:published|updated|posted)(?: on)?:? | \([a-z ]+\)$|(?<=\d{4})\.0$")
"""This matches a label, the name of a time zone, and the ".0" that whole numbers get in a column with blanks."""
_SETTLED = "date (as read)"
_LONGEST = 100
_YEARS = range(1500, 2200)
"""Databases write 0001-01-01 or 9999-12-31 where they have no date."""
_SPREADSHEET_DAYS = range(20_000, 80_000)
"""These are the days from 1954 to 2119."""
_OF_PUBLICATION = """published publishedat datepublished publisheddate publishdate datepublish pubdate publicationdate
webpublicationdate firstpublicationdate firstpublishedat publishedon publishedtime articlepublishedtime publishtime
publishedutc publishedparsed publishingdate datetimepub pubtime isodate articledate releasedate issued postdate postedat
dateposted"""
_OF_OTHER_TIMES = """datetime createdat created datecreated createddate creationdate createdutc firstcreated timestamp
time seendate updated updatedat dateupdated modified datemodified datemodify lastmodified crawled crawledat crawldate
scrapedat fetchedat datedownload"""
"""The best come first. These are the `bare_name`s of columns that stand in for a missing `date`."""
_RANKS = {name: rank for rank, name in enumerate(f"{_OF_PUBLICATION} {_OF_OTHER_TIMES}".split())}
_SMALL_NUMBER = re.compile(r"\d{1,7}(?:\.\d+)?")
"""Under a name such as `time` it is more likely a duration than a year or a spreadsheet's day."""


class Readings(NamedTuple):
    """Holds what a written date means in each order. Most mean the same in both."""

    sort: str
    """This is one of the sorts above, or `dmy` or `mdy` if the date makes sense in that order alone."""
    dmy: str | None = None
    mdy: str | None = None

    def chosen(self, order: DateOrder | None) -> str | None:
        if self.sort not in (AMBIGUOUS, DOTTED, DAY_OR_YEAR):
            return self.dmy or self.mdy
        return self.mdy if order == "mdy" else self.dmy if order or self.sort == DOTTED else None


def iso_date(year: int, *rest: int) -> str | None:
    with suppress(ValueError):
        return date(year, *(*rest, 1, 1)[:2]).isoformat()[: 4 + 3 * len(rest)] if year in _YEARS else None
    return None


def _in_century(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _counted(number: float) -> str | None:
    """Reads a spreadsheet's days, or the time since 1970 in any of the units that programs write."""
    if int(number) in _SPREADSHEET_DAYS:
        return (date(1899, 12, 30) + timedelta(int(number))).isoformat()
    seconds = next((each for power in (0, 3, 6, 9) if abs(each := number / 10**power) < 5e9), None)
    return (date(1970, 1, 1) + timedelta(seconds=seconds)).isoformat() if seconds and abs(number) >= 1e8 else None


def _in_words(text: str) -> str | None:
    """Parses a date in words. The parser fills gaps from a default, so what differs between two was not written."""
    try:
        one, other = (parser.parse(text, default=datetime(*each), ignoretz=True) for each in ((4, 1, 1), (8, 3, 15)))
    except (ValueError, OverflowError):
        return None
    # It takes the 7 of "March 5-7, 2024" for the year.
    written = re.search(r"(?<![+\d])(?<!\d[ :]-)\d{4}\b", text) or re.search(r"(?<=\d[- ][A-Za-z]{3}[- ])\d\d\b", text)
    if one.year != other.year or not written or int(written[0]) not in (one.year, one.year % 100):
        return None
    known = 1 if one.month != other.month else 2 + (one.day == other.day)
    if known == 3 and not _MONTH.search(text) and not re.search(rf"{one.year}\D+0?{one.month}\D+0?{one.day}", text):
        return None  # Among bare numbers it takes the first for the month.
    return iso_date(*(_in_century(int(written[0])), one.month, one.day)[:known])


def _year_last(parts: re.Match[str]) -> Readings:
    first, mark, second, last = int(parts[1]), parts[2], int(parts[3]), int(parts[4])
    dmy, mdy = iso_date(_in_century(last), second, first), iso_date(_in_century(last), first, second)
    year_first = iso_date(_in_century(first), second, last) if len(parts[1]) == len(parts[4]) else None
    if not dmy:
        sort = "mdy" if mdy else UNREADABLE
    elif year_first not in (None, dmy):
        sort = AMBIGUOUS if mdy else DAY_OR_YEAR
    elif not mdy:
        sort = "dmy"
    else:
        sort = CLEAR if dmy == mdy else DOTTED if mark == "." else AMBIGUOUS
    return Readings(sort, dmy, mdy)


@lru_cache(1 << 12)
def readings_of(written: str) -> Readings:
    text = _PADDING.sub("", " ".join(written.split())) if len(written) <= _LONGEST else ""
    parts = _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _TUPLE.match(text)
    found = iso_date(*map(int, filter(None, parts.groups()))) if parts else None
    separated = max(_YEAR_LAST.finditer(text), key=lambda each: len(each[4]), default=None)  # 10.30.15 may be a time.
    numbers = _RUN_TOGETHER.fullmatch(text) or separated or _SPACED.search(text)
    if not parts and numbers and not _MONTH.search(text):
        return _year_last(numbers)
    if not found and _NUMBER.fullmatch(text):
        found = _counted(float(text))
    elif not parts:
        found = _in_words(text)
    return Readings(CLEAR if found else UNREADABLE, found, found)


def _under_a_usual_name(meta: Mapping[str, Any]) -> str | None:
    """Returns the best date that can be read, or else a text under a name for publication, which gets a warning."""
    unread = None
    for _, key in sorted((_RANKS[name], key) for key in meta if (name := bare_name(key)) in _RANKS):
        written, is_publication = str(meta[key]).strip(), bare_name(key) in _OF_PUBLICATION.split()
        if readings_of(written).sort != UNREADABLE and (is_publication or not _SMALL_NUMBER.fullmatch(written)):
            return written
        if is_publication and isinstance(meta[key], str):
            unread = unread or written
    return unread


def written_date(meta: Mapping[str, Any]) -> str | None:
    value = meta.get(_SETTLED) or (meta[path[0]] if (path := path_to(meta, "date")) else None)
    return (_under_a_usual_name(meta) if value is None else str(value).strip()) or None


def with_settled_date(meta: dict[str, Any], order: DateOrder | None) -> dict[str, Any]:
    """Adds the ISO form of a date that depends on the order, so that documents that come later cannot change it."""
    readings = readings_of(written_date(meta) or "")
    return meta | {_SETTLED: found} if readings.sort != CLEAR and (found := readings.chosen(order)) else meta


def date_of(meta: Mapping[str, Any], order: DateOrder | None) -> str | None:
    """Returns a document's ISO date, or None if it has none that can be read."""
    return readings_of(written).chosen(order) if (written := written_date(meta)) else None


def order_shown(sorts: Mapping[str, int], otherwise: DateOrder | None = None) -> DateOrder | None:
    """Returns the order of some dates, if those that make sense in only one order agree."""
    shown = [order for order in get_args(DateOrder) if sorts.get(order)]
    order = otherwise if not shown else shown[0] if len(shown) == 1 else None
    return None if order == "mdy" and sorts.get(DAY_OR_YEAR) else order


def count_dated(sorts: Mapping[str, int], order: DateOrder | None) -> int:
    """Returns how many documents get a date in this order, from the number that have each sort of date."""
    undated = {UNREADABLE, *([] if order else [AMBIGUOUS]), *([] if order == "dmy" else [DAY_OR_YEAR])}
    return sum(count for sort, count in sorts.items() if sort not in undated)


def placed_date(location: str, written: str) -> str:
    return f"{location}: the date {written[:_LONGEST]!r}"


def _doubts(examples: Mapping[str, str], order: DateOrder | None, stated: DateOrder | None) -> list[str]:
    """Warns of dates that were read in an order which the input or the user's setting speaks against."""
    ambiguous, dotted = examples.get(AMBIGUOUS) if order else None, examples.get(DOTTED)
    against = (examples.get("dmy") or examples.get(DAY_OR_YEAR)) if order == "mdy" else examples.get("mdy")
    if against:
        doubted, reason = ambiguous or dotted, f"but {against} cannot be read so"
    elif order and stated not in (None, order):
        doubted, reason = ambiguous or dotted, f"against input.date_order={stated}, since {examples[order]} must be"
    else:
        doubted, reason = dotted if order == "mdy" != stated else None, "but dots usually put the day first"
    if not doubted:
        return []
    return [
        f"{doubted} and others like it were read with the {'month' if order == 'mdy' else 'day'} first, {reason}. "
        "Dates that are written as 2024-03-05 need no input.date_order"
    ]


def date_warnings(
    sorts: Mapping[str, int], examples: Mapping[str, str], order: DateOrder | None, stated: DateOrder | None = None
) -> list[str]:
    """Says which dates were not read, and which may have been misread in `order`, which may have overruled `stated`.

    `sorts` counts the dates of each sort, and `examples` has the input's first of each with its location.
    """
    causes = {UNREADABLE: "cannot be read; write it as 2024-03-05 or 5 March 2024"}
    if not order:
        causes[AMBIGUOUS] = (
            "is ambiguous, since the day or the month may come first; give `resolve` --set input.date_order=dmy or mdy"
        )
    if order != "dmy":
        causes[DAY_OR_YEAR] = (
            "is ambiguous, since the day or the year may come first; give `resolve` --set input.date_order=dmy, "
            "or write the year in full"
        )
    return _doubts(examples, order, stated) + [
        f"{examples[sort]} {cause}. Documents left without a date for this reason: {sorts[sort]:,}"
        for sort, cause in causes.items()
        if sorts.get(sort)
    ]
