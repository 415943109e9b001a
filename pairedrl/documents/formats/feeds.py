"""Reads the entries of an RSS or Atom feed with feedparser, and those of a JSON Feed."""

import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pairedrl.documents.formats.columns import Records
from pairedrl.documents.formats.markup import TAG, fragment_text
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.text import TextFile

HEAD_BYTES = 1 << 16
"""A licence or a style sheet may stand before a feed's first element."""
_PROLOG = r"(?s)(?:[\s\ufeff]|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+"
_XML_FEED = re.compile(
    _PROLOG + r"<(?:(?:\w+:)?(?:rss|feed)[\s/>]|rdf:RDF\s[^>]*(?:purl\.org/rss/|netscape\.com/rdf/))"
)
_JSON_FEED = re.compile(r'(?s)\s*\{.*?"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org\\?/version')
_FEED_END = re.compile(r"</(?:\w+:)?(?:rss|feed|RDF)\s*>")
_ENTRY_END = re.compile(r"</(?:\w+:)?(?:item|entry)\s*>")
_BARE_AMPERSAND = re.compile(r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w{1,32};)")
"""Outside CDATA it is the commonest fault in feeds, and the library would read `AT&T` as `AT&T;`."""
_HTML_TYPES = ("text/html", "application/xhtml+xml")


class Entry(dict[str, Any]):
    """Holds the record of one entry. Its text is as the feed has it, and `is_html` says whether that is markup."""

    is_html = False


def is_xml_feed(head: str) -> bool:
    return _XML_FEED.match(head) is not None


def is_json_feed(head: str) -> bool:
    return _JSON_FEED.match(head) is not None


def _entry(text: Any, *, is_html: bool, **fields: Any) -> Entry:
    """Makes an entry of the fields that are filled. One that has only a headline gets that as its text."""
    entry = Entry({key: value for key, value in fields.items() if value or value == 0})
    entry["text"], entry.is_html = (text, is_html) if text else (fields["title"] or "", False)
    return entry


def _xml_entry(item: Any, feed_title: str | None, *, is_rss: bool) -> Entry:
    """Makes an entry with the longest of its texts. Podcasts and news sites give several, and that one is whole.

    An RSS entry's own texts count as HTML. A plain one comes from an extension, and may be a picture's caption.
    """
    bodies = [*item.get("content", []), item.get("summary_detail") or {"value": item.get("summary", "")}]
    readable = [each for each in bodies if each.get("type", "text/plain") in (*_HTML_TYPES, "text/plain")]
    worded = [each for each in readable if TAG.sub("", each["value"]).strip()]
    body = max(worded, key=lambda each: (is_rss and each.get("type") in _HTML_TYPES, len(each["value"])), default={})
    title = item.get("title", "")
    return _entry(
        body.get("value"),
        is_html=body.get("type") in _HTML_TYPES,
        id=item.get("id"),
        title=fragment_text(title) if item.get("title_detail", {}).get("type") in _HTML_TYPES else title,
        date=item.get("published") or item.get("updated"),
        url=item.get("link"),
        source=item.get("source", {}).get("title") or feed_title,
        author=item.get("author"),
    )


def _json_entry(item: dict[str, Any], feed_title: Any) -> Entry:
    return _entry(
        item.get("content_html") or item.get("content_text") or item.get("summary"),
        is_html=bool(item.get("content_html")),
        id=item.get("id"),
        title=item.get("title"),
        date=item.get("date_published") or item.get("date_modified"),
        url=item.get("url"),
        source=feed_title,
    )


def _numbered(file: TextFile, entries: Sequence[Entry]) -> Records:
    """Yields the entries with their locations. A link stands in for a missing id, unless several entries share it."""
    links = Counter(str(each.get("url")) for each in entries)
    for number, entry in enumerate(entries, 1):
        if "id" not in entry and "url" in entry and links[str(entry["url"])] == 1:
            entry["id"] = entry["url"]
        yield f"{file}, entry {number}", entry


def xml_feed_records(file: TextFile) -> Records:
    """Yields the whole entries of a feed that is cut short, and then raises."""
    import feedparser

    text = file.read(limits.LINE_CHARACTERS, "split the feed").lstrip()
    if (prolog := re.match(_PROLOG, text)) and "<!ENTITY" in prolog[0]:
        raise InputError(f"{file}: the feed declares XML entities, which are never expanded; remove its <!DOCTYPE>")
    try:
        # Given a string, the library would take it for a path or an address, and fetch it.
        feed = feedparser.parse(
            io.BytesIO(_BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text).encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
        is_rss = feed.get("version", "").startswith("rss")
        entries = [_xml_entry(each, feed.feed.get("title"), is_rss=is_rss) for each in feed.entries]
    except Exception as error:  # Its parser for broken XML fails in many ways.
        raise InputError(f"{file}: the feed cannot be read ({error})") from error
    is_cut = feed.bozo and not _FEED_END.search(text)
    yield from _numbered(file, entries[: len(_ENTRY_END.findall(text))] if is_cut else entries)
    if is_cut:
        raise InputError(f"{file}: the feed is cut short; download it again")
    if feed.bozo and len(entries) < len(_ENTRY_END.findall(text)):
        raise InputError(f"{file}: the feed is not valid XML, and some entries cannot be read ({feed.bozo_exception})")


def json_feed_records(file: TextFile) -> Records:
    try:
        feed = json.loads(file.read(limits.WHOLE_FILE_CHARACTERS, "split the feed"), strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: the feed is not valid JSON ({error})") from error
    if not isinstance(items := feed.get("items"), list) or not all(isinstance(each, dict) for each in items):
        raise InputError(f"{file}: the `items` of a JSON Feed must be a list of objects")
    yield from _numbered(file, [_json_entry(each, feed.get("title")) for each in items])
