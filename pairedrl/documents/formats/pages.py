"""Extracts the article and the metadata of a web page with trafilatura, which is given no address to fetch."""

import re
import warnings
from copy import deepcopy
from functools import cache
from types import ModuleType
from typing import Any

from lxml import etree

from pairedrl.documents.formats.markup import fragment_text, html_tree, is_html, is_whole_page, tree_text, unescaped
from pairedrl.storage.decoding import limits

_DATE_SEARCH = {"extensive_search": False, "original_date": True, "min_date": "1700-01-01", "max_date": "2199-12-31"}
_OTHER_DATES = (
    "//aside | //nav | //img | //p[string-length() > 80 or not(*)][not(@class)] | //*[@id='comments']"
    " | //*[self::header or self::footer][not(ancestor::article or ancestor::main or .//h1)]"
    " | //meta[contains(@property, 'image') or contains(@itemprop, 'copyright')]"
)
"""Where a page states no date, the library would take one from a teaser, a picture, the story or the masthead."""
_WRITTEN_DATE = "//body//*[not(self::script or descendant-or-self::time)][contains(concat(@class, @id), 'date')]"
_AMBIGUOUS = re.compile(r"(?<!\d)(0?[1-9]|1[0-2])[/-](0?[1-9]|1[0-2])[/-]\d\d")
_NEVER_THE_STORY = [
    "//*[self::nav or self::aside or self::footer or self::button or self::time or self::header[parent::body]"
    " or @role='dialog'][not(.//article or .//main or self::header//p[3])]",
    "//*[not(*)][translate(normalize-space(), '.…', '') = 'Loading']",
]
"""The library leaves these out beside a long article, but adds them to a short one."""
_IN_A_SENTENCE = (
    "//*[self::button or self::time or self::span or self::a][../text()[string-length(normalize-space()) > 3]]"
)
_STORY_CALLED_SIDEBAR = "//*[contains(concat(@id, @class), 'sidebar')][p[3] or .//h1]"
_OTHER_HEADLINE = "(//h1[not(ancestor::nav or ancestor::aside or ancestor::footer or ancestor::header/nav)])[last()]"


@cache
def _trafilatura() -> ModuleType:
    """Imports the slow library late, and without urllib3's warning about proxies for downloads, which we never make."""
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
    return trafilatura


def _metadata(tree: Any) -> dict[str, str]:
    """Reads the metadata. The library would prefer a date in words to a `<time>`, and guess the order of 03/04/2024."""
    has_time = (tree := deepcopy(tree)).find(".//time[@datetime]") is not None
    doubtful = (each for each in tree.xpath(_WRITTEN_DATE) if has_time or _AMBIGUOUS.search(each.text_content()))
    for each in [*doubtful, *tree.xpath(_OTHER_DATES)]:
        each.clear(keep_tail=True)
    found = _trafilatura().extract_metadata(tree, date_config=dict(_DATE_SEARCH))
    stated = {"title": found.title, "date": found.date, "source": found.sitename, "url": found.url}
    return {key: value for key, value in stated.items() if value}


def _take_headline(tree: Any) -> str:
    """Removes the article's `<h1>` and returns its text, which the library drops on many pages."""
    found = tree.xpath("(//main//h1 | //article//h1)[1]") or tree.xpath(_OTHER_HEADLINE)
    if not found:
        return ""
    headline = " ".join(tree_text(deepcopy(found[0])).split())
    found[0].clear(keep_tail=True)
    return headline


def _article(tree: Any) -> str:
    for each in tree.xpath(_IN_A_SENTENCE):  # The library would delete a button's words, or those of class author.
        each.tag = "a" if each.tag == "a" else "span"
        each.attrib.clear()
    for each in tree.iter("details", "summary"):  # It would run these together.
        each.tag = "p" if each.tag == "summary" else "div"
    for each in tree.xpath(_STORY_CALLED_SIDEBAR):
        each.attrib.clear()
    options = _trafilatura().settings.Extractor(output_format="html", comments=False)
    options.min_extracted_size = 1  # By default a newsflash is replaced by all the text of its page.
    return fragment_text(_trafilatura().extract(tree, options=options, prune_xpath=_NEVER_THE_STORY) or "")


def page_text(markup: str) -> tuple[str, dict[str, str]]:
    """Returns a page's headline and article, and the `title`, `date`, `source` and `url` that it states.

    Raises ValueError past a limit.
    """
    tree = html_tree(markup)
    etree.strip_elements(tree, "style", "svg", with_tail=False)
    if len(markup) > limits.DOCUMENT_CHARACTERS and len(tree_text(deepcopy(tree))) > limits.DOCUMENT_CHARACTERS:
        raise ValueError(f"the text is longer than {limits.DOCUMENT_CHARACTERS:,} characters; split it")
    try:
        stated = _metadata(tree)
        headline = _take_headline(tree)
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
