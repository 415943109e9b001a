"""Tells our output folders from a user's own, whose files must never be overwritten or pruned."""

from pairedrl.errors import ConfigError
from pairedrl.storage.location import Location

MARK = "made-by-pairedrl"


def claim(inner: Location) -> None:
    """Mark a command's working folder. This comes before its first write there."""
    if not is_claimed(inner):
        (inner / MARK).write_bytes(b"")


def is_claimed(inner: Location) -> bool:
    return inner.is_dir() and (inner / MARK).exists()


def _is_empty(folder: Location) -> bool:
    """A crash inside `claim` leaves an empty folder, or one with a file set aside."""
    return all(_is_empty(each) if each.is_dir() else MARK in each.name for each in folder.children())


def refuse_foreign(inner: Location) -> None:
    """`--out`, the parent of `inner`, must be new, empty, or this command's own."""
    out = inner.parent
    if out.exists() and not (out.is_dir() and (is_claimed(inner) or _is_empty(out))):
        raise ConfigError(f"--out {out}: exists and holds something else; choose a new or empty folder")
