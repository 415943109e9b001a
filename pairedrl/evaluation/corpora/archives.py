"""Unpacks zip and tar archives: plain files only, inside one folder, up to a limit."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pairedrl.errors import InputError
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.streams import unpacked

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_BLOCK = 1 << 12
"""It is small, since zipfile reads this many packed bytes of LZMA and unpacks them all at once."""


class _Member(NamedTuple):
    name: str
    size: int
    """Neither library gives more bytes than a member states."""
    open: Callable[[], Any] | None
    """It is None for a folder."""


def _zip_members(archive: Location, stream: Any) -> Iterator[_Member]:
    with zipfile.ZipFile(stream) as zipped:
        for entry in zipped.infolist():
            if entry.compress_type == zipfile.ZIP_BZIP2:  # zipfile puts no bound on what one read of it unpacks to.
                raise InputError(f"{archive}: {entry.filename!r} is packed with bzip2; unpack the archive yourself")
            is_folder = entry.filename.endswith(("/", "\\"))
            yield _Member(entry.filename, entry.file_size, None if is_folder else partial(zipped.open, entry))


def _tar_members(archive: Location) -> Iterator[_Member]:
    with unpacked(archive).reader() as stream, tarfile.open(fileobj=stream, mode="r|") as tarred:
        for member in tarred:
            if not (member.isfile() or member.isdir()):
                raise InputError(f"{archive}: {member.name!r} is a link or a device; unpack the archive yourself")
            yield _Member(member.name, member.size, partial(tarred.extractfile, member) if member.isfile() else None)


def _parts(archive: Location, name: str) -> tuple[str, ...]:
    path = PureWindowsPath(name)  # knows both separators, and drives
    if path.anchor or ".." in path.parts or any(":" in part[1:2] for part in path.parts):
        raise InputError(f"{archive}: {name!r} points outside the archive")
    return path.parts


def unpack(archive: Location, folder: Path, *, max_bytes: int = 2 << 30, max_files: int = 200_000) -> None:
    """Unpacks an archive into a folder. The whole archive is measured before anything is written."""
    limit, size = min(max_bytes, limits.unpacked_bytes(archive.stamp()[0])), 0
    with archive.reader() as stream:
        members = partial(_zip_members, stream=stream) if archive.name.lower().endswith(".zip") else _tar_members
        try:
            for number, member in enumerate(members(archive), 1):
                if number > max_files:
                    raise InputError(f"{archive}: holds over {max_files:,} files; unpack it yourself")
                if (size := size + member.size) > limit:
                    raise InputError(f"{archive}: unpacks to more than {limit:,} bytes; unpack it yourself")
            for member in members(archive):
                if member.open:
                    target = folder.joinpath(*_parts(archive, member.name))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with member.open() as content, target.open("wb") as sink:
                        shutil.copyfileobj(content, sink, _BLOCK)
        except _DAMAGE as error:
            raise InputError(f"{archive}: the archive is damaged, encrypted or cut short ({error})") from error
