"""The text that a reader of some HTML would see."""

import hashlib
import html
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pairedrl.formats import limits

MARKUP_HASH = "markup_hash"
"""The key in a document's `meta` under which it keeps a hash of the markup that its text was extracted from."""
_BLOCKS = (
    "address|article|aside|blockquote|body|caption|center|dd|div|dl|dt|figcaption|figure|footer|h1|h2|h3|h4|h5|h6|"
    "header|hr|html|li|main|nav|ol|p|pre|section|table|td|th|tr|ul"
)
_INLINE = "a|abbr|b|cite|code|em|font|i|iframe|mark|small|span|strong|sub|sup|time|u"
_PUBLISHED = 'meta[property="article:published_time"], meta[itemprop="datePublished"], meta[name="date"]'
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
_SELF_CLOSED = re.compile(r"(?i)(<(script|iframe|title|textarea|style)\b[^<>]*)/>")
"""As XML may have them. In HTML they would never end."""
_PAGE = re.compile(r"(?i)(?:\s|<\?[^>]*>|<!--[^>]*>)*+<(?:!doctype html|html)")
_CHARACTER = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_OPENING = re.compile(r"<[A-Za-z]")
_UNSEEN = "script, style, noscript, template, svg, iframe, object, video, audio, button, select, textarea, title"
_HIDDEN = 'dialog, [hidden], [style*="display:none" i], [style*="display: none" i]'
_FURNITURE = "nav, aside, footer, [role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
_LIKELY_FURNITURE = "body > header, [role=dialog], " + ", ".join(
    f"#{name}, .{name}" for name in ("nav", "navbar", "menu", "sidebar", "footer", "comments")
)
_MAIN = "main, [role=main]"
_BLOCK_END, _LINE_END = "\u2029", "\u2028"


def _parsed(markup: str) -> LexborHTMLParser:
    """Raises ValueError past the limit."""
    if markup.count("<") > limits.HTML_TAGS and len(_OPENING.findall(markup)) > limits.HTML_TAGS:
        raise ValueError(f"the HTML opens more than {limits.HTML_TAGS:,} tags; split it")
    return LexborHTMLParser(_SELF_CLOSED.sub(r"\1></\2>", markup))


def _holding(tree: LexborHTMLParser, selector: str) -> set[int]:
    """The nodes that are or hold one of these. The library's `:has` takes quadratic time."""
    found: set[int] = set()
    for each in tree.css(selector):
        node: LexborNode | None = each
        while node and node.mem_id not in found:
            found.add(node.mem_id)
            node = node.parent
    return found


def _drop(tree: LexborHTMLParser, selector: str, *, unless_holding: str = "body") -> None:
    spared = _holding(tree, unless_holding)
    for node in reversed(list({node.mem_id: node for node in tree.css(selector)}.values())):
        if node.mem_id not in spared:
            node.decompose()


def _keep_main(tree: LexborHTMLParser) -> None:
    """Where a page marks its main part, only a headline is kept beside it."""
    with_prose, with_headline = _holding(tree, "p"), _holding(tree, "h1")
    mains = {node.mem_id: node for node in tree.css(_MAIN) if node.mem_id in with_prose}
    if len(mains) != 1:
        return
    [node] = mains.values()
    spared = set() if node.mem_id in with_headline else with_headline
    while node.tag not in ("body", "html") and (parent := node.parent):
        for other in list(parent.iter(include_text=True)):
            if other.mem_id != node.mem_id and other.mem_id not in spared:
                other.decompose()
        node = parent


def _seen(tree: LexborHTMLParser, *, is_page: bool) -> str:
    """Outside a page, a blank line ends a paragraph too. Without any block, so does a line break."""
    if tree.body is None:
        return ""
    _drop(tree, f"{_UNSEEN}, {_FURNITURE}" if is_page else _UNSEEN)
    _drop(tree, f"{_HIDDEN}, {_LIKELY_FURNITURE}" if is_page else _HIDDEN, unless_holding=f"body, h1, {_MAIN}")
    if is_page:
        _keep_main(tree)
    blocks = tree.body.css(_BLOCKS.replace("|body|", "|").replace("|", ", "))
    for node in blocks:
        node.insert_before(_BLOCK_END)
        node.insert_after(_BLOCK_END)
    for node in tree.body.css("br"):
        node.insert_after(_LINE_END)
    for node in tree.body.css("pre"):
        node.inner_html = html.escape(node.text().replace("\n", _LINE_END))
    text = tree.body.text() if is_page else re.sub(r"\n[^\S\n]*\n", _BLOCK_END, tree.body.text())
    text = text if blocks or is_page else re.sub(f"{_LINE_END}?\n", _LINE_END, text)
    lines = ([" ".join(line.split()) for line in block.split(_LINE_END)] for block in text.split(_BLOCK_END))
    return "\n\n".join(filter(None, ("\n".join(block).strip() for block in lines)))


def origin_of(markup: str) -> dict[str, str]:
    """Returns the part of `meta` that identifies this markup, whichever library extracts its text."""
    return {MARKUP_HASH: hashlib.sha256(markup.encode(errors="replace")).hexdigest()[:16]}


def is_whole_page(text: str) -> bool:
    return _PAGE.match(text) is not None


def page_text(markup: str) -> tuple[str, dict[str, str]]:
    """A page's text without its menus and sidebars; and its `title` and `date`, if it states them."""
    tree = _parsed(markup)
    title = " ".join(found.text().split()) if (found := tree.css_first("head > title")) else ""
    date = (found.attributes.get("content") or "").strip() if (found := tree.css_first(_PUBLISHED)) else ""
    return _seen(tree, is_page=True), {key: value for key, value in (("title", title), ("date", date)) if value}


def without_markup(text: str) -> str:
    """The text itself, unless it is HTML or holds characters written as in `&amp;`."""
    if "&" in text and not _MARKUP.search(text):  # Feeds escape their tags, too.
        text = _CHARACTER.sub(lambda found: _character(found[0]), text)
    if "<" not in text or not _MARKUP.search(text):
        return text
    if is_whole_page(text):
        return page_text(text)[0]
    text = re.sub(r"<!\[CDATA\[|\]\]>", "", _NOT_A_TAG.sub("&lt;", text))
    return _seen(_parsed(text), is_page=False)


def blank_tags(text: str) -> str:
    """With spaces for the markup that stayed in a text, so that no mention is found in it and offsets hold."""
    for markup in (TAG, _CHARACTER):
        text = markup.sub(lambda found: " " * len(found[0]), text)
    return text


def _character(written: str) -> str:
    """`&notes;` starts like `&not;`, and is no character."""
    read = html.unescape(written)
    return read if len(read) == 1 else written
