"""Gives the bytes of a file, a pipe or a member of a zip file, unpacked, and as often as a parser needs them."""

import io
import mmap
import shutil
import stat
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from pairedrl.errors import InputError, PairedRLError, StorageError
from pairedrl.storage import Location
from pairedrl.storage.decoding import compression, limits
from pairedrl.storage.decoding.detection import PACKED_SUFFIX

_HELD_BYTES = 1 << 22
"""A smaller file is fetched once and held. Parsers look at a file several times, and a bucket is far away."""
_NAME_IS_UTF8 = 0x800


class Damaged(InputError):
    """A packed file cannot be read from some point on."""


@dataclass(frozen=True)
class Stream:
    location: str
    name: str
    """This is the file's bare name, which may tell its format."""
    size: int
    """This counts the bytes as they are stored."""
    reader: Callable[[], AbstractContextManager[Any]]
    is_unpacked: bool = False
    seeks: bool = True

    def __str__(self) -> str:
        return self.location

    def holding(self, content: Any) -> "Stream":
        return replace(self, reader=partial(pa.BufferReader, content), seeks=True)

    def seekable(self) -> "Stream":
        """Returns a stream that can seek, which a format needs whose index is at its end."""
        if self.seeks:
            return self
        with self.reader() as stream:
            return self.holding(_spooled(stream))

    def head(self, count: int) -> bytes:
        head = bytearray()
        with suppress(Damaged), self.reader() as stream:  # Its parser keeps the rows before the damage.
            while chunk := stream.read1(count - len(head)):
                head += chunk
        return bytes(head)


Source = Location | Stream


def _spooled(stream: Any) -> Any:
    """Copies a stream to a file without a name, which the system removes however the process ends."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""


def piped(path: str) -> Stream | None:
    """Returns what a pipe holds, if `path` is `-` or names one."""
    where = Location.of(path)
    if path != "-" and not (where.is_local and _is_pipe(Path(where.path))):
        return None
    location, name = ("standard input", "") if path == "-" else (path, where.name if "." in where.name else "")
    try:
        with open(sys.stdin.fileno() if path == "-" else where.path, "rb", closefd=path != "-") as pipe:
            if pipe.isatty():
                raise InputError(f"{location} is a terminal; pipe the documents in, or name a file")
            content = _spooled(pipe)
    except OSError as error:
        raise StorageError(f"cannot read {location}: {error}") from error
    return Stream(location, name, len(content), partial(pa.BufferReader, content))


def _is_pipe(path: Path) -> bool:
    with suppress(OSError):
        return stat.S_IFMT(path.stat().st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)
    return False


def refuse_unpacking(source: Stream, unpacked: int) -> None:
    if unpacked > (limit := limits.unpacked_bytes(source.size)):
        raise InputError(
            f"{source}: unpacks to more than {limit:,} bytes, the limit for a file of its size; "
            "if that is right, save it without compression"
        )


class _Unpacking(io.RawIOBase):
    """Gives the many errors of the unpacking libraries one name."""

    def __init__(self, location: str, stream: Any) -> None:
        self._location, self._stream = location, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._stream.read1(len(buffer))
        except PairedRLError:
            raise
        except Exception as error:
            raise Damaged(f"{self._location}: the file is damaged or cut short ({error})") from error
        buffer[: len(chunk)] = chunk
        return len(chunk)


@contextmanager
def _unpacking(packed: Stream) -> Iterator[Any]:
    with packed.reader() as raw, compression.decompressed(io.BufferedReader(raw)) as stream:
        yield io.BufferedReader(_Unpacking(packed.location, stream))


def _stream_of(file: Location) -> Stream:
    if file.is_local and file.is_dir():
        raise InputError(f"{file}: is a folder, not a file")
    with file.reader() as raw:
        stream = Stream(str(file), file.name, raw.size(), file.reader)
        return stream.holding(raw.read()) if stream.size <= _HELD_BYTES else stream


def _measure(whole: Stream, parts: Iterable[Stream]) -> None:
    """Refuses the whole once its compressed parts unpack past its limit."""
    size = 0
    for part in parts:
        with suppress(Damaged), _unpacking(part) as stream:
            while chunk := stream.read(_HELD_BYTES):
                refuse_unpacking(whole, size := size + len(chunk))


def unpacked(source: Source) -> Stream:
    """Unpacks gzip, bzip2, xz and Zstandard, known by their content, and refuses what unpacks past the limit."""
    packed = _stream_of(source) if isinstance(source, Location) else source
    if packed.is_unpacked:
        return packed
    if not compression.is_compressed(packed.head(compression.HEAD_BYTES)):
        return replace(packed, is_unpacked=True)
    _measure(packed, [packed])
    return replace(packed, reader=partial(_unpacking, packed), is_unpacked=True, seeks=False)


@contextmanager
def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, location: str) -> Iterator[Any]:
    try:
        member = archive.open(entry)
    except (RuntimeError, zipfile.BadZipFile, ValueError, OSError) as error:
        cause = "has a password" if entry.flag_bits & 1 else f"cannot be unpacked here ({error})"
        raise InputError(f"{location}: {cause}; unpack the zip file first") from error
    with member:
        yield io.BufferedReader(_Unpacking(location, member))


def _name_of(entry: zipfile.ZipInfo) -> str:
    """Returns a member's path. macOS writes UTF-8 without saying so, and PowerShell writes backslashes."""
    name = entry.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name if entry.flag_bits & _NAME_IS_UTF8 else name.encode("cp437").decode()
    return name


@contextmanager
def zip_members(source: Stream) -> Iterator[dict[str, Stream]]:
    """Gives an archive's members by their paths. They can be read inside this block."""
    with source.seekable().reader() as raw:
        try:
            archive = zipfile.ZipFile(raw)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise Damaged(f"{source}: the zip file is damaged or cut short ({error})") from error
        refuse_unpacking(source, sum(each.file_size for each in archive.infolist()))
        members = {}
        for entry in sorted(archive.infolist(), key=_name_of):
            if (path := _name_of(entry)).endswith("/"):
                continue
            location, name = f"{source}/{path}", path.rpartition("/")[2]
            if path in members:
                raise InputError(f"{source}: holds two files named {path}; rename one")
            reader = partial(_member, archive, entry, location)
            members[path] = Stream(location, name, entry.compress_size, reader, seeks=False)
        _measure(source, (each for each in members.values() if PACKED_SUFFIX.search(each.name)))
        yield members
