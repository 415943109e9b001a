"""Finds the list of documents in a JSON object that wraps one, such as {"status": "ok", "articles": [...]}."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pairedrl.documents.formats.columns import bare_name, has_any
from pairedrl.text.words import word_set

_LEVELS = 3
_OF_DOCUMENTS = word_set("""articles data docs documents entries feed hits items news posts records response result
results rows stories value""")
"""Services list what they found under these keys."""
_OF_LABELS = word_set("""authors categories concepts entities hashtags images keywords labels links media tags topics
errors warnings sources facets aggregations filters""")
"""The lists under these keys never hold documents."""
_OF_PARTS = {"blocks", "comments", "paragraphs", "quotes", "references", "related", "replies", "sections", "sentences"}
"""The lists under these keys hold documents only if no article is around them."""
_OF_A_BODY = {"articlebody", "body", "bodytext", "content", "fulltext", "html", "maintext", "story", "text"}
_OF_A_HEADLINE = {"headline", "title"}
_PROSE = re.compile(r"\s*+(?:\S++\s++){5}\S")  # Six words.
_QUOTED_CHARACTERS = 200


class Listed(NamedTuple):
    path: str
    items: list[Any]
    is_usual: bool
    """This is true if its key is one under which services list documents."""


def _longest_text(value: Any, levels: int) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    lengths = (_longest_text(each, levels - 1) for each in inner if levels)
    return len(value) if isinstance(value, str) else max(lengths, default=0)


def _lists(value: dict[str, Any], levels: int = _LEVELS) -> Iterator[Listed]:
    """Yields the lists that may hold documents. Those of an article, such as its tags and comments, do not.

    An object with a body is an article. One with a title or some prose may also be a collection that describes
    itself, whose documents then have a usual key, or are longer than that description.
    """
    texts = {bare_name(key): each for key, each in value.items() if isinstance(each, str) and each.strip()}
    if _OF_A_BODY & texts.keys():
        return
    prose = [text for name, text in texts.items() if name in _OF_A_HEADLINE or _PROSE.match(text)]
    has_article = any(isinstance(each, dict) and _OF_A_BODY & set(map(bare_name, each)) for each in value.values())
    for key, each in value.items():
        is_usual = (name := bare_name(key)) in _OF_DOCUMENTS
        if name in _OF_LABELS or (has_article and name in _OF_PARTS):
            continue
        if prose and not is_usual and (name in _OF_PARTS or _longest_text(each, levels + 1) < max(map(len, prose))):
            continue
        if isinstance(each, list) or (each is None and is_usual):
            yield Listed(key, each or [], is_usual)
        elif isinstance(each, dict) and levels > 1:
            yield from (inner._replace(path=f"{key}.{inner.path}") for inner in _lists(each, levels - 1))


def _holds_objects(value: Any, levels: int = _LEVELS) -> bool:
    if isinstance(value, dict) and levels:
        return any(_holds_objects(each, levels - 1) for key, each in value.items() if bare_name(key) not in _OF_LABELS)
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def listed_documents(value: dict[str, Any], columns: Sequence[str]) -> Listed | None:
    """Returns the one list that holds the documents, which is empty if the service found none.

    Articles that lack the text's columns are returned too, so that the error can name the keys that they have.
    """
    lists = list(_lists(value))
    filled = [each for each in lists if each.items]
    fitting = [each for each in filled if has_any(each.items[0], columns)] or [each for each in filled if each.is_usual]
    if fitting:
        return None if fitting[1:] else fitting[0]
    empty = (each for each in lists if not each.items and (each.is_usual or not (filled or "id" in value)))
    return None if _holds_objects(value) else next(empty, None)


def reported_failure(value: dict[str, Any], levels: int = _LEVELS) -> str | None:
    """Returns the start of a reply in which a service says that the request failed."""
    for key, each in value.items():
        name, said = bare_name(key), str(each).lower() if isinstance(each, str | int) else ""
        is_code = len(said) == 3 and said.isdigit() and said >= "400"
        if (
            (name in ("error", "errors", "fault") and each)
            or (name in ("ok", "success") and each is False)
            or (name in ("status", "statuscode", "code") and (is_code or said.startswith(("err", "fail"))))
        ):
            return str(value)[:_QUOTED_CHARACTERS]
        if isinstance(each, dict) and levels > 1 and (inner := reported_failure(each, levels - 1)):
            return inner
    return None
