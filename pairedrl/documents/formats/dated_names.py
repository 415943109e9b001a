"""Finds the date in a file's name."""

import posixpath
import re
from collections.abc import Iterator
from datetime import date, timedelta

from pairedrl.documents.dates import iso_date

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
    name, tomorrow = posixpath.basename(name), (date.today() + timedelta(1)).isoformat()
    compact = (day for day in _days(_COMPACT, _AN_ID.sub("/", name)) if day <= tomorrow)
    return next(_days(_SEPARATED, name), None) or next(compact, None)


def _days(pattern: re.Pattern[str], name: str) -> Iterator[str]:
    return filter(None, (iso_date(int(year), int(month), int(day)) for year, _, month, day in pattern.findall(name)))
