"""Gives a topic one name, however a spreadsheet or pandas has written it."""

import re
import unicodedata

from pairedrl.schema import Document

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
"""A column of numbers becomes one of floats as soon as a cell is empty. 1.1 and 1.10 may be two sections."""


def topic_name(given: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", given.translate(_INVISIBLE)).split())
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(name)) else name


def with_topic_name(document: Document) -> Document:
    """Returns the document with its topic's name cleaned. A blank topic becomes None."""
    name = topic_name(document.topic or "") or None
    return document if name == document.topic else document.model_copy(update={"topic": name})
