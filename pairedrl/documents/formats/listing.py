"""Lists the files below a folder of inputs, following symbolic links."""

import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pairedrl.errors import InputError, StorageError
from pairedrl.storage import Location

OnLink = Callable[[str, str], None]
"""This is called with the name of a link that was not followed, and the reason."""


def is_hidden(name: str) -> bool:
    """Tells a hidden name, or that of the copies that macOS adds to archives."""
    return name.startswith((".", "__MACOSX"))


def _leads_nowhere(link: os.DirEntry[str]) -> bool:
    """Tells a broken link. A target that cannot be reached, as when access is denied, may well exist, and so raises."""
    try:
        link.stat()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise
        return True
    return False


def _walk(folder: Path, prefix: str, above: tuple[Path, ...], on_link: OnLink, *, recursive: bool) -> Iterator[str]:
    """Yields the names of the files in a folder. `folder` and those `above` it are real paths."""
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not is_hidden(entry.name)]
    for entry in entries:
        name = prefix + entry.name
        if entry.is_symlink() and _leads_nowhere(entry):
            on_link(name, "it leads to no file")
        elif entry.is_file():
            yield name
        elif recursive and entry.is_dir():
            real = Path(entry.path).resolve()
            if any(each.is_relative_to(real) for each in (*above, folder)):
                on_link(name, "it leads back to a folder above it")
            else:
                yield from _walk(real, f"{name}/", (*above, folder), on_link, recursive=recursive)


def names_under(folder: Location, *, recursive: bool = True, on_link: OnLink = lambda name, why: None) -> list[str]:
    """Lists every file in a folder that is not hidden."""
    if not folder.is_local:
        names = folder.files(recursive=recursive)
        return [name for name in names if not any(map(is_hidden, name.split("/")))]
    try:
        names = sorted(_walk(Path(folder.path).resolve(), "", (), on_link, recursive=recursive))
        for name in names:
            name.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{folder}: the name {os.fsencode(error.object)!r} is not UTF-8; rename that file") from error
    except OSError as error:
        raise StorageError(f"cannot list {folder}: {error}") from error
    return names
