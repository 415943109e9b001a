"""Finds a document's publisher and web address among its other fields, under the names that services give them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pairedrl.documents.formats.columns import bare_name

_OF_A_PUBLISHER = ("source", "publisher", "sourcename", "publication", "outlet", "sitename", "sourcedomain", "domain")
_OF_AN_ADDRESS = ("url", "link", "weburl", "articleurl", "canonicalurl", "permalink", "sourceurl", "source")
_INSIDE = ("name", "title", "href", "url")
"""A field may be an object, as is NewsAPI's `source`. In each of these lists the best name comes first."""
_ADDRESS = re.compile(r"(?i)https?://(?:[^\s/?#]*@)?(?:www\.)?(?P<host>[^\s/?#:@]+)\S*")
_LONGEST_NAME = 140


def _texts(fields: Mapping[str, Any], names: Sequence[str]) -> Iterator[str]:
    """Yields the texts under these names. Elasticsearch's `_source` is the article itself, and so is left out."""
    values = {bare_name(key): value for key, value in reversed(list(fields.items())) if not key.startswith("_")}
    for value in map(values.get, names):
        if isinstance(value, Mapping):
            yield from _texts(value, _INSIDE)
        elif isinstance(value, str) and value.strip():
            yield " ".join(value.split())


def url_of(doc_id: str, meta: Mapping[str, Any]) -> str | None:
    """Returns the document's HTTP address, which may also be its id."""
    own = {key: value for key, value in meta.items() if bare_name(key) != "source" or isinstance(value, str)}
    return next(filter(_ADDRESS.fullmatch, [*_texts(own, _OF_AN_ADDRESS), doc_id]), None)


def publisher_of(meta: Mapping[str, Any], url: str | None) -> str | None:
    """Returns the name of the document's publisher, or else the host of its address."""
    for text in (*_texts(meta, _OF_A_PUBLISHER), *filter(None, [url])):
        name = address["host"].lower() if (address := _ADDRESS.fullmatch(text)) else text
        if len(name) <= _LONGEST_NAME:
            return name
    return None
