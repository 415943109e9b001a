"""Finds the date in a file's name."""

import posixpath
import re
from contextlib import suppress
from datetime import date, timedelta

_SEPARATED = re.compile(r"(?<!\d)((?:1[5-9]|20)\d\d)([-_. ])([01]\d)\2([0-3]\d)(?!\d)")
_COMPACT = re.compile(r"(?<!\d)((?:19|20)\d\d)()([01]\d)([0-3]\d)(?:(?:[01]\d|2[0-3])(?:[0-5]\d){1,2})?(?!\d)")
_AN_ID = re.compile(
    r"(?i)(?:(?<![a-z])(?:id|no|nr|num|ref|pmid|pmc|doi|isbn|case|docid|order|invoice)|#)[-_. ]?\d+"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{16,}(?![0-9a-z])"
)
"""A number after a word that says so, a UUID or a hash."""


def date_in_name(name: str) -> str | None:
    """Returns the ISO form of a day such as 2019-10-03, 2019_10_03 or 20191003 in the last part of a path.

    Eight bare digits may be an id, so they count only if they are a day that has come.
    """
    name = posixpath.basename(name)
    for found in _SEPARATED.finditer(name):
        if day := _day(found):
            return day.isoformat()
    for found in _COMPACT.finditer(_AN_ID.sub("/", name)):
        if (day := _day(found)) and day <= date.today() + timedelta(1):
            return day.isoformat()
    return None


def _day(found: re.Match[str]) -> date | None:
    with suppress(ValueError):
        return date(int(found[1]), int(found[3]), int(found[4]))
    return None
