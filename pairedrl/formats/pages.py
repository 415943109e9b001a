"""Extracts the article, the title and the date of a web page with trafilatura, which is given no address to fetch."""

import re
import warnings
from copy import deepcopy
from functools import cache, partial
from types import ModuleType
from typing import Any

from lxml import etree

from pairedrl.formats import limits
from pairedrl.formats.markup import fragment_text, html_tree, is_html, is_whole_page, tree_text, unescaped

_BESIDE_THE_STORY = (
    "ancestor::aside or ancestor::nav or ancestor::*[self::div or self::section or self::ol or self::ul]"
    "[not(.//h1)][contains(concat(@id, @class), 'comment') or contains(concat(@id, @class), 'related')]"
)
_STATES_A_DATE = (
    "//meta[not(contains(@property, 'image') or contains(translate(@itemprop, 'C', 'c'), 'copyright'))]"
    " | //script[@type='application/ld+json'] | //link[@rel='canonical']"
    f" | (//time)[position() < 50][not({_BESIDE_THE_STORY})][string-length(normalize-space(parent::p)) < 80][1]"
)
"""Given the whole page, the library would also take a date from a comment, a picture's address or the story."""
_DATE_SEARCH: dict[str, Any] = {
    "extensive_search": False,
    "original_date": True,
    "deferred_url_extractor": True,
    "min_date": "1700-01-01",
    "max_date": "2199-12-31",
}
_IN_A_SENTENCE = "//*[self::button or self::time][ancestor::p or ../text()[normalize-space()]]"
_CALLED_SIDEBAR = "(//*[contains(translate(concat(@id, @class), 'SB', 'sb'), 'sidebar')])[position() < 50]"
_WHOLE_PAGE = re.compile(r"<body>\s*<p>[^<\n]*\n[^<]*</p>\s*</body>")
"""Where an article is very short, the library gives up and returns all of the page as the lines of one paragraph."""
_NEVER_THE_STORY = [
    "//*[self::nav or self::aside or self::footer or self::button or self::time or self::header[parent::body]"
    " or @role='dialog'][not(.//article or .//main)]",
    "//*[not(*)][translate(normalize-space(), '.…', '') = 'Loading']",
]
"""The library leaves these out beside a long article, but adds them to a short one."""


@cache
def _trafilatura() -> ModuleType:
    """It is slow to import, and urllib3 warns that it lacks a proxy library for downloads, which we never make."""
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
    return trafilatura


def _title_and_date(tree: Any) -> dict[str, str]:
    from htmldate import find_date

    statements = tree.makeelement("html")
    for each in map(deepcopy, tree.xpath(_STATES_A_DATE)):
        each.tail = None
        statements.append(each)
    title = _trafilatura().extract_metadata(tree, extensive=False).title
    found = {"title": title, "date": find_date(statements, **_DATE_SEARCH)}
    return {key: value for key, value in found.items() if value}


def _take_headline(tree: Any, title: str | None) -> str:
    """Removes the article's `<h1>` and returns its text, which the library would drop or misplace on many pages."""
    beside = "ancestor::nav or ancestor::aside or ancestor::footer"
    inside = tree.xpath(f"//h1[ancestor::main or ancestor::article][not({beside})]")
    found = (inside or tree.xpath(f"//h1[not({beside})]"))[:10]  # A site's name is often in another.
    by_text = {text: each for each in reversed(found) if (text := " ".join(tree_text(deepcopy(each)).split()))}
    if not by_text:
        return ""
    headline = title if title in by_text else next(reversed(by_text))
    by_text[headline].clear(keep_tail=True)
    return headline


def _prose_length(element: Any) -> int:
    return sum(len(each.text_content()) for each in element.iter("p"))


def _protect_story(tree: Any) -> None:
    """Renames the parts of a story that the library would delete with their words."""
    for each in tree.xpath(_IN_A_SENTENCE):
        each.tag = "span"
        each.attrib.clear()
    for each in tree.iter("details", "summary"):
        each.tag = "p" if each.tag == "summary" else "div"
    whole = _prose_length(tree)
    for each in tree.xpath(_CALLED_SIDEBAR):  # Layouts give this name also to a wrapper that merely has one.
        if each.find(".//h1") is not None or _prose_length(each) > whole / 2:
            each.attrib.clear()


def _article(tree: Any) -> str:
    extract = partial(
        _trafilatura().extract, tree, output_format="html", include_comments=False, prune_xpath=_NEVER_THE_STORY
    )
    article = extract() or ""
    if _WHOLE_PAGE.search(article):
        article = extract(favor_precision=True) or article
    return fragment_text(article)


def page_text(markup: str) -> tuple[str, dict[str, str]]:
    """Returns a page's headline and article, and the `title` and `date` that it states.

    Raises ValueError past a limit.
    """
    tree = html_tree(markup)
    etree.strip_elements(tree, "style", "svg", with_tail=False)
    if len(markup) > limits.DOCUMENT_CHARACTERS and len(tree_text(deepcopy(tree))) > limits.DOCUMENT_CHARACTERS:
        raise ValueError(f"the text is longer than {limits.DOCUMENT_CHARACTERS:,} characters; split it")
    try:
        stated = _title_and_date(tree)
        headline = _take_headline(tree, stated.get("title"))
        _protect_story(tree)
        text = _article(tree)
    except RecursionError as error:
        raise ValueError("the HTML is nested too deeply") from error
    return text if headline == text.partition("\n")[0] else f"{headline}\n\n{text}".strip(), stated


def without_markup(text: str, *, is_markup: bool = False) -> str:
    """Returns the text itself, unless it is a page, a piece of HTML, or holds characters written as in `&amp;`.

    With `is_markup`, its source says that it is HTML, and even a bare `<b>` is removed.
    """
    if not is_html(read := unescaped(text)):
        return fragment_text(text) if is_markup else read
    return page_text(read)[0] if is_whole_page(read) else fragment_text(read)
