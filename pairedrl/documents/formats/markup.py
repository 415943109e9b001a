"""Tells HTML from prose, and gives all the text that a reader of a piece of HTML would see."""

import hashlib
import html
import re
from typing import Any

import html_text
from lxml import etree
from lxml.html import HTMLParser

from pairedrl.storage.decoding import limits

MARKUP_HASH = "markup_hash"
"""Under this key a document's `meta` keeps a hash of the markup that its text was extracted from."""
_BLOCKS = (
    "address|article|aside|blockquote|body|caption|center|dd|div|dl|dt|figcaption|figure|footer|h1|h2|h3|h4|h5|h6|"
    "header|hr|html|li|main|nav|ol|p|pre|section|table|td|th|tr|ul"
)
_INLINE = "a|abbr|b|cite|code|em|font|i|iframe|mark|small|span|strong|sub|sup|time|u"
_PARAGRAPH_TAGS = frozenset([*_BLOCKS.split("|"), "details", "summary", "fieldset", "form", "legend", "blank-line"])
_MARKUP = re.compile(
    rf"(?i)</(?:{_BLOCKS})\s*>|<(?:br|hr)\s*/?>|<p>[^ ]|<!doctype html"
    rf"|<(?:{_BLOCKS}|{_INLINE}|br|img|script|style|link|meta)\s+[a-z-]+=[\"']"
    r"|<(?:a href|img src|(?:p|div|span) class)=|</(?:script|style)>"
)
"""Prose may hold `<s>`, `<AAPL.O>`, `a < b`, the name of a tag or a word in `<b>`, and stays as it is."""
TAG = re.compile(
    rf"(?i)<!--[^<>]*>|</?(?:{_BLOCKS}|{_INLINE}|br|img|script|style)(?:\s+[a-z-]+=[^<>]*|\s*/)?>"
    r"|</[a-z]\w+>|</?[a-z]+:[a-z]+>|<[a-z][\w:-]*\s[^<>=]*=[\"'][^<>]*>"
)
_NOT_A_TAG = re.compile(r"<(?=[A-Za-z](?:[\w+-]*(?:[.@]|://)|[^<>=]*(?:<|\Z)))")
"""A parser would drop `<AAPL.O>` and `<jane@example.org>`, and all that follows `a<b`."""
_BREAKS = re.compile(r"(?i)(?P<blank>(?:<br\s*/?>\s*){2,}|\n[^\S\n]*\n)|<[^<>]*>|(?P<line>\n)")
_ANY_BLOCK = re.compile(rf"(?i)<(?:{_BLOCKS})[\s>]")
_PAGE = re.compile(r"(?i)(?:\s|<\?[^>]*>|<!--[^>]*>)*+<(?:!doctype html|html)")
_CHARACTER = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_OPENING = re.compile(r"<[A-Za-z]")
_CONTROL = re.compile(
    r"(?i)[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d)|x0*(?:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-f]));?"
)
"""lxml can parse these characters, but refuses to write them into a tree."""
_UNSEEN = ("script", "style", "noscript", "template", "svg", "iframe", "video", "audio", "select", "textarea", "title")


def origin_of(markup: str) -> dict[str, str]:
    """Returns the part of `meta` that identifies this markup, whichever library extracts its text."""
    return {MARKUP_HASH: hashlib.sha256(markup.encode(errors="replace")).hexdigest()[:16]}


def _check_size(markup: str) -> None:
    if markup.count("<") > limits.HTML_TAGS and len(_OPENING.findall(markup)) > limits.HTML_TAGS:
        raise ValueError(f"the HTML opens more than {limits.HTML_TAGS:,} tags; split it")


def html_tree(markup: str) -> Any:
    """Parses HTML into an lxml tree. Raises ValueError past a limit."""
    _check_size(markup)
    return _parsed(markup)


def _parsed(markup: str) -> Any:
    """Parses HTML. Raises ValueError where the tags are nested so deeply that lxml would drop the rest in silence."""
    parser = HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # lxml also drops what follows the end of the document, which is where some servers stream the article.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", _CONTROL.sub(" ", markup))
    tree = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if tree is None:
        return parser.makeelement("html")
    if fatal := parser.error_log.filter_from_fatals():
        raise ValueError(f"the HTML cannot be parsed to its end ({fatal[0].message.partition(',')[0].strip()})")
    for raised in tree.iter("sup"):  # The mark of a footnote is no part of the word before it, as the "th" of 4th is.
        if not "".join(raised.itertext()).isalpha():
            raised.text = f" {raised.text or ''}"
    return tree


def tree_text(tree: Any) -> str:
    """Returns the text of a tree, with a blank line between blocks. The tree is changed."""
    etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    for each in tree.iter():  # The library puts a space at every tag, even inside a word.
        if each.tag not in _PARAGRAPH_TAGS and each.tag != "br":
            each.tag = "span"
    etree.strip_tags(tree, "span")
    return html_text.etree_to_text(tree, newline_tags={"br"}, double_newline_tags=_PARAGRAPH_TAGS)


def fragment_text(markup: str) -> str:
    """Returns all the text of a piece of HTML. Raises ValueError past a limit.

    Such pieces are often plain text with a few tags. So a blank line ends a paragraph, and where there is no block, a
    line break stays.
    """
    line_end = "\n" if _ANY_BLOCK.search(markup) else "<br>"
    markup = re.sub(r"<!\[CDATA\[|\]\]>", "", _NOT_A_TAG.sub("&lt;", markup))
    _check_size(markup)
    return tree_text(_parsed(_BREAKS.sub(lambda found: _kept_break(found, line_end), markup)))


def _kept_break(found: re.Match[str], line_end: str) -> str:
    """Writes a break as a tag. A blank line gets a made-up tag, since `<hr>` would close an open paragraph."""
    return "<blank-line></blank-line>" if found["blank"] else line_end if found["line"] else found[0]


def is_whole_page(text: str) -> bool:
    return _PAGE.match(text) is not None


def is_html(text: str) -> bool:
    return "<" in text and _MARKUP.search(text) is not None


def unescaped(text: str) -> str:
    """Reads characters written as in `&amp;`, unless the text is HTML. Feeds write even their tags in that way."""
    return _CHARACTER.sub(lambda found: _character(found[0]), text) if "&" in text and not is_html(text) else text


def blank_tags(text: str) -> str:
    """Puts spaces for the markup that stayed in a text, so that no mention is found in it and offsets hold."""
    for markup in (TAG, _CHARACTER):
        text = markup.sub(lambda found: " " * len(found[0]), text)
    return text


def _character(written: str) -> str:
    """Unescapes a reference to one character. `&notes;` starts like `&not;`, and is none."""
    read = html.unescape(written)
    return read if len(read) == 1 else written
