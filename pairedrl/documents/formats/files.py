"""Finds the files that a path, a folder, a glob or a URI stands for."""

import posixpath
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from pairedrl.documents.formats import own_output
from pairedrl.documents.formats.listing import names_under
from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import LISTED, format_of, input_format_of, is_read_in_a_folder
from pairedrl.storage.folders import ENVIRONMENT_MARK, MARK
from pairedrl.storage.owned import maker_of

_WILDCARD = re.compile(r"[*?\[]")
_READERS = 32


def _our_folders(root: Location, names: list[str]) -> tuple[str, ...]:
    """Finds the runs, networks and the like inside the folder that is read, each as the prefix of its files' names."""
    folders = set()
    for name in names:
        folder, _, last = name.rpartition("/")
        if last == MARK:  # An unfinished job has only this, in its working folder.
            folders.add(posixpath.dirname(folder))
        elif last == ENVIRONMENT_MARK or (
            last in own_output.DESCRIPTIONS and own_output.describes_its_folder(root / name)
        ):
            folders.add(folder)
    return tuple(f"{folder}/" if folder else "" for folder in folders)


def _exports(root: Location, names: list[str]) -> set[str]:
    def is_export(name: str) -> bool:
        return own_output.looks_exported(root / name) and maker_of(root / name) != own_output.CONVERTED

    names = [name for name in names if format_of(name) in ("csv", "json", "html", "parquet")]
    with ThreadPoolExecutor(_READERS) as readers:
        found = map(is_export, names) if root.is_local else readers.map(is_export, names)
        return {name for name, is_ours in zip(names, found, strict=True) if is_ours}


def _seen_twice(root: Location, names: list[str]) -> set[str]:
    """Returns the further names that files have through links to their folders."""

    @cache
    def real(folder: str) -> str:
        return str(Path(root.path, folder).resolve())

    if not root.is_local:
        return set()
    first: dict[tuple[str, str], str] = {}
    paths = [(name, *posixpath.split(name)) for name in names]
    paths.sort(key=lambda each: real(each[1]) != posixpath.join(real(""), each[1]).rstrip("/"))
    return {name for name, folder, last in paths if first.setdefault((real(folder), last), name) != name}


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Matches a glob as a shell does: `*` stays inside a name, and `**` stands for any number of folders."""
    if not parts or not pattern:
        return parts == pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _split_glob(source: Location) -> tuple[Location, list[str]]:
    """Returns the fixed part of a glob, and the rest name by name. A folder stands for all that is in it."""
    if source.is_dir():
        return source, ["**"]
    root = source
    while _WILDCARD.search(root.path) and not root.is_dir():
        root = root.parent
    if root == source:
        raise InputError(f"{source}: no such file or folder")
    return root, posixpath.relpath(source.path, root.path).split("/")


def _note_links(links: dict[str, str], pattern: list[str], note: Callable[[str], None]) -> None:
    """Warns of the skipped links that the glob could have led to or through."""
    starts = [pattern[:length] for length in range(1, len(pattern) + 1)]
    met = [name for name in sorted(links) if any(_matches(name.split("/"), each) for each in starts)]
    for why in sorted({links[name] for name in met}):
        first, *more = (name for name in met if links[name] == why)
        note(f"the symbolic link {first} was skipped, as {why}" + (f"; so were {len(more):,} more" if more else ""))


def _names(root: Location, pattern: list[str], note: Callable[[str], None]) -> list[str]:
    """Returns the names that the pattern matches, without PairedRL's own output."""
    links: dict[str, str] = {}
    recursive = len(pattern) > 1 or pattern == ["**"]
    names = names_under(root, recursive=recursive, on_link=links.__setitem__) if root.is_dir() else []
    ours = _our_folders(root, names)
    inner = tuple(filter(None, ours))
    _note_links({name: why for name, why in links.items() if not name.startswith(inner)}, pattern, note)
    names = [name for name in names if _matches(name.split("/"), pattern)]
    is_written = own_output.IN_OUR_FOLDERS.fullmatch
    for folder in ours:
        names = [name for name in names if not (name.startswith(folder) and is_written(name, len(folder)))]
    if "" in ours and not names:
        note("it is a run, a model or another folder that PairedRL wrote")
    twice, exports = _seen_twice(root, names), _exports(root, names)
    outside = {name for name in exports if not name.startswith(inner)}
    inside = {name for name in names if name.startswith(inner) and is_read_in_a_folder(name)} - exports
    reasons = {
        "are PairedRL's own exports or reports and were not read; to read one, name it directly": outside,
        "lie in a run or a model and were not read": inside,
        "are others under a second name, through a link, and were read once": twice,
    }
    for why, some in reasons.items():
        if some:
            note(f"{len(some):,} of its files, such as {min(some)}, {why}")
    return [name for name in names if not (name.startswith(inner) or name in exports or name in twice)]


def _is_about_the_folder(name: str) -> bool:
    """Tells a README.md or a mark such as _SUCCESS, with which a folder still counts as empty."""
    return input_format_of(name) == "markdown" or re.fullmatch(r"_[^.]*", posixpath.basename(name)) is not None


def find_files(source: Location, note: Callable[[str], None]) -> list[tuple[Location, str]]:
    """Lists each file with its name below the folder, or below the fixed part of the glob. An empty folder has none."""
    if source.exists() and not source.is_dir():
        return [(source, source.name)]
    root, pattern = _split_glob(source)
    skipped: list[str] = []
    names = _names(root, pattern, skipped.append)
    if skipped and not any(map(is_read_in_a_folder, names)):
        raise InputError(f"{source}: has nothing to read: {'; '.join(skipped)}")
    if not names and root != source:
        raise InputError(f"{source}: no file matches")
    for each in skipped:
        note(f"{source}: {each}")
    known = [name for name in names if is_read_in_a_folder(name)]
    # Spark and its kin leave files such as _SUCCESS beside their parts.
    others = [name for name in names if not (is_read_in_a_folder(name) or posixpath.basename(name).startswith("_"))]
    if not known and (unreadable := [name for name in names if not _is_about_the_folder(name)]):
        raise nothing_readable(source, unreadable[0])
    if others:
        some = f"{len(others):,} of its files, such as {others[0]}"
        note(f"{source}: {some}, are not {LISTED} files of articles and were not read")
    return [(root / name, name) for name in known]


def nothing_readable(source: object, example: str) -> InputError:
    return InputError(
        f"{source}: holds no {LISTED} file of articles, only others such as {example}; `pairedrl convert` reads corpora"
    )
