"""Finds the key or column that a user names: in any letter case, and inside others, as in `article.body`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pairedrl.errors import InputError

Records = Iterator[tuple[str, Any]]
"""Each is a location such as `news.jsonl, line 7`, and what stands there or an `InputError`."""
Path = tuple[Any, ...]
_OFFERED = 12


class NoDocuments(InputError):
    """The file is sound, but holds something else."""


class LostCell(str):
    """Stands for a cell whose value a workbook does not hold. Its text is what the sheet shows, such as #N/A."""

    fault: str
    """This names the cell, the cause and the fix."""


@lru_cache(1 << 12)
def bare_name(name: str) -> str:
    """Returns a name's letters and digits, which are the same for `publishedAt` and `published_at`."""
    return re.sub(r"[\W_]", "", name.lower())


def same_name(name: object) -> str:
    return str(name).strip("\ufeff").strip().lower()


def path_to(value: Any, name: str) -> Path | None:
    """Returns the keys that lead to a named column. A list on the way stands for each of its items."""
    if isinstance(value, list):
        return next(filter(None, (path_to(each, name) for each in value if isinstance(each, Mapping))), None)
    if not isinstance(value, Mapping):
        return None
    if name in value:
        return (name,)
    wanted = same_name(name)
    keys = {same_name(key): key for key in reversed(list(value))}
    if wanted in keys:
        return (keys[wanted],)
    for known, key in keys.items():
        if wanted.startswith(f"{known}.") and (rest := path_to(value[key], wanted[len(known) + 1 :])):
            return (key, *rest)
    return None


def take(value: Any, path: Path) -> tuple[Any, Any]:
    """Returns what lies at the end of the path, and the value without it."""
    if isinstance(value, list):
        pairs = [take(each, path) for each in value]
        return [found for found, _ in pairs], [rest for _, rest in pairs if rest != {}]
    if not isinstance(value, Mapping) or path[0] not in value:
        return None, value
    rest = dict(value)
    found = rest.pop(path[0])
    if path[1:]:
        found, left = take(found, path[1:])
        rest |= {path[0]: left} if left else {}
    return found, rest


def values_of(record: Any, names: Sequence[str]) -> list[Any]:
    """Returns the values of those of the named columns that the record has."""
    return [take(record, path)[0] for name in names if (path := path_to(record, name))]


def has_any(record: Any, names: Sequence[str]) -> bool:
    return isinstance(record, Mapping) and any(path_to(record, name) for name in names)


def offered(record: Mapping[Any, Any]) -> str:
    """Lists some names that the user could give. Of many, it takes those with the longest texts."""
    values: dict[str, Any] = {}
    for key, value in record.items():
        is_nested = isinstance(value, Mapping) and value
        values |= {f"{key}.{inner}": each for inner, each in value.items()} if is_nested else {str(key): value}
    longest = sorted(values, key=lambda name: -len(text) if isinstance(text := values[name], str) else 0)[:_OFFERED]
    return ", ".join(repr(name[:30]) for name in values if name in longest) or "none"


def given_title(meta: Mapping[str, Any]) -> str | None:
    """Returns the title that a document's other fields give it."""
    given = (meta[path[0]] for key in ("title", "headline") if (path := path_to(meta, key)))
    return next((each.strip() for each in given if isinstance(each, str) and each.strip()), None)
