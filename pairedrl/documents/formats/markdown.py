"""Reads the text of a Markdown file with markdown-it-py, and the title and date in its front matter."""

import re
import tomllib
from collections.abc import Callable

import yaml

from pairedrl.documents.formats.columns import same_name
from pairedrl.documents.formats.markup import html_tree, tree_text

_FRONT_MATTER = re.compile(r"(?s)\s*(---|\+\+\+)[ \t]*\r?\n([ \t]*[\w#\"'].*?)\n(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_FIELD = re.compile(r"(?m)^[\w-]+ *[:=](?!//)")
_KEYS = {"title": ("title",), "date": ("date", "pubdate", "publishdate", "published_at"), "url": ("url",)}


def _front_matter(text: str) -> re.Match[str] | None:
    """Matches the front matter of a text. Prose between two rules is none."""
    return found if (found := _FRONT_MATTER.match(text)) and _FIELD.search(found[2]) else None


def looks_like_markdown(head: str) -> bool:
    """Tells a text without a name by its front matter with something after it, or by a heading and a blank line."""
    if found := _front_matter(head):
        return not _FIELD.match(head[found.end() :]) or "\n\n" in head[found.end() :]
    return re.match(r"\s*#{1,3} \S[^\n]*\n\r?\n", head) is not None


def _stated(front_matter: re.Match[str]) -> dict[str, str]:
    """Reads front matter, and raises ValueError with the cause. YAML's plainest loader keeps a date as written."""
    try:
        is_toml = front_matter[1] == "+++"
        fields = tomllib.loads(front_matter[2] + "\n") if is_toml else yaml.load(front_matter[2], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(getattr(error, "problem", None) or str(error)) from error
    if not isinstance(fields, dict):
        raise ValueError("it is no list of keys and values")
    plain = {same_name(key): str(value) for key, value in fields.items() if not isinstance(value, list | dict)}
    return {key: found for key, names in _KEYS.items() if (found := next(filter(None, map(plain.get, names)), None))}


def markdown_text(markdown: str, note: Callable[[str], None]) -> tuple[str, dict[str, str]]:
    """Returns the text that a reader would see, and what the front matter states. Raises ValueError past a limit."""
    from markdown_it import MarkdownIt

    stated: dict[str, str] = {}
    markdown = re.sub(r"\r\n?", "\n", markdown)
    if front_matter := _front_matter(markdown):
        try:
            stated, markdown = _stated(front_matter), markdown[front_matter.end() :]
        except ValueError as error:
            note(f"its front matter cannot be read ({error}), so it stays in the text and gives no title or date")
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return tree_text(html_tree(rendered)), stated
