"""One way to name, read and write files on a local disk, `s3://` or `gs://`."""

from __future__ import annotations

import json
import os
import posixpath
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from pairedrl.errors import StorageError

_COPY_BYTES = 8 << 20
_PAUSES = (0.05, 0.2, 1.0)
"""The seconds between the tries to read a file in a bucket."""
_ABSENT = (FileNotFoundError, NotADirectoryError)
Content = TypeVar("Content")


@cache
def _remote_filesystem(scheme: str, user: str, bucket: str, query: str) -> fs.FileSystem:
    uri = f"{scheme}://{user}{bucket}" + (f"?{query}" if query else "")
    try:
        return fs.FileSystem.from_uri(uri)[0]
    except (OSError, pa.ArrowException) as error:
        raise StorageError(f"cannot open {scheme}://{bucket}: {error}") from error


def _default_query(scheme: str) -> str:
    """Pass the region on: without one, Arrow asks Amazon where the bucket is, even for another endpoint."""

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return urlencode({"region": region}) if scheme == "s3" and region else ""


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, _ABSENT):
        raise error


@dataclass(frozen=True)
class Location:
    """A file or folder. It holds only strings, so each worker opens it with its own credentials."""

    path: str
    scheme: str = ""
    query: str = ""
    user: str = field(default="", repr=False)
    """What stands before the bucket's name, such as `anonymous@`."""

    @classmethod
    def of(cls, where: str | Path | Location) -> Location:
        if isinstance(where, Location):
            return where
        scheme, is_uri, rest = str(where).partition("://")
        if not is_uri or scheme == "file":
            return cls(str(Path(rest if is_uri else where).expanduser().absolute()))
        path, _, query = rest.partition("?")
        user = path[: path.partition("/")[0].rfind("@") + 1]
        return cls(path.removeprefix(user).rstrip("/"), scheme, query, user)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    @property
    def uri(self) -> str:
        """Opens the same place again. Messages leave the user and the query out, since they can hold keys."""
        place = f"{self.scheme}://{self.user}{self.path}" if self.scheme else self.path
        return f"{place}?{self.query}" if self.query else place

    def at(self, path: str) -> Location:
        """Another path on the same storage, opened in the same way."""
        return Location(path, self.scheme, self.query, self.user)

    def __truediv__(self, name: str) -> Location:
        return self.at(posixpath.join(self.path, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return self.at(posixpath.dirname(self.path))

    @property
    def is_local(self) -> bool:
        return not self.scheme

    @property
    def filesystem(self) -> fs.FileSystem:
        if self.is_local:
            return fs.LocalFileSystem()
        bucket = self.path.split("/")[0]
        return _remote_filesystem(self.scheme, self.user, bucket, self.query or _default_query(self.scheme))

    @contextmanager
    def _failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except _ABSENT as error:
            raise StorageError(f"cannot {verb} {self}: no such file or folder") from error
        except (OSError, pa.ArrowInvalid) as error:
            raise StorageError(f"cannot {verb} {self}: {error}") from error

    def _type(self) -> fs.FileType:
        with self._failing_to("reach"):
            return self.filesystem.get_file_info(self.path).type

    def exists(self) -> bool:
        """Only this says that a file is absent. A storage that cannot tell raises, as it does for a failed read."""
        return bool(self._type() != fs.FileType.NotFound)

    def is_dir(self) -> bool:
        return bool(self._type() == fs.FileType.Directory)

    def stamp(self) -> tuple[int, int | None]:
        """A file's size, and when it was last changed."""
        with self._failing_to("reach"):
            info = self.filesystem.get_file_info(self.path)
        return info.size or 0, info.mtime_ns

    def is_same_file(self, other: Location) -> bool:
        """Whether both name one file or folder, through whatever links and spellings."""
        if self.scheme != other.scheme:
            return False
        if not self.is_local:
            return posixpath.normpath(self.path) == posixpath.normpath(other.path)
        with self._failing_to("reach"):
            try:
                return Path(self.path).samefile(other.path)
            except OSError:
                if self.exists() and other.exists():
                    raise
                return False

    def followed(self) -> Location:
        """The file that a symbolic link leads to, whether or not it exists. Any other file is itself."""
        with self._failing_to("reach"):
            return self.at(os.path.realpath(self.path)) if self.is_local and Path(self.path).is_symlink() else self

    def _listed(self, *, recursive: bool) -> list[tuple[str, fs.FileInfo]]:
        """Lists what lies below the folder, by name."""
        with self._failing_to("list"):
            found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        return [(posixpath.relpath(info.path, self.path), info) for info in found]

    def stamps(self) -> dict[str, tuple[int, int | None]]:
        """Returns the `stamp` of each file in the folder, by name, from one listing."""
        return {name: (info.size, info.mtime_ns) for name, info in self._listed(recursive=False) if info.is_file}

    def children(self) -> list[Location]:
        """What the folder holds, by name; nothing if it does not exist."""
        # Arrow leaves subfolders out of a listing of Google's storage unless it is recursive (apache/arrow 35993).
        found = self._listed(recursive=self.filesystem.type_name == "gcs")
        return [self / name for name in sorted({name.partition("/")[0] for name, _ in found})]

    def files(self, *, recursive: bool = True) -> list[str]:
        """The name below the folder of every file. No symbolic link is followed into another folder."""
        if not (self.is_local and recursive):
            return sorted(name for name, info in self._listed(recursive=recursive) if info.is_file)
        with self._failing_to("list"):
            folders = os.walk(self.path, onerror=_raise_unless_absent)
            paths = (Path(folder, name) for folder, inner, files in folders for name in inner + files)
            return sorted(
                each.relative_to(self.path).as_posix() for each in paths if each.is_symlink() or each.is_file()
            )

    @contextmanager
    def reader(self) -> Iterator[pa.NativeFile]:
        """A seekable binary stream."""
        with self._failing_to("read"), self.filesystem.open_input_file(self.path) as stream:
            if stream.closed:  # Arrow raises nothing for a Google Storage object that is removed while it is opened
                raise OSError("the storage closed it before it could be read")
            yield stream

    @contextmanager
    def writer(self) -> Iterator[pa.NativeFile]:
        """A binary stream whose content appears under this name whole or not at all."""
        with self._failing_to("write"):
            if not self.is_local:
                # An upload appears when it is closed, and Arrow closes it even after an error: so gather it first.
                with tempfile.SpooledTemporaryFile(_COPY_BYTES) as spool:
                    yield pa.PythonFile(spool, mode="w")
                    with ThreadPoolExecutor(1) as uploader:  # Ctrl-C cannot cut another thread's upload short
                        uploader.submit(self._upload, spool).result()
                return
            aside = Path(self.parent.path, f".{self.name}.{uuid.uuid4().hex}.tmp")
            aside.parent.mkdir(parents=True, exist_ok=True)
            try:
                with pa.OSFile(str(aside), "wb") as stream:
                    with suppress(OSError):  # a private file stays private
                        shutil.copymode(self.path, aside)
                    yield stream
                aside.replace(self.path)
            finally:
                aside.unlink(missing_ok=True)

    def _upload(self, spool: IO[bytes]) -> None:
        spool.seek(0)
        with self.filesystem.open_output_stream(self.path, compression=None) as stream:
            while block := spool.read(_COPY_BYTES):
                stream.write(block)
                if len(block) == _COPY_BYTES:  # or Arrow queues the whole file in memory
                    stream.flush()

    def blocks(self) -> Iterator[bytes]:
        """The file's content, in pieces of bounded size."""
        with self.reader() as stream:
            while block := stream.read(_COPY_BYTES):
                yield block

    def _read(self, parse: Callable[[pa.NativeFile], Content]) -> Content:
        """A bucket gives a file's size and its bytes in separate replies, which disagree if the file is replaced
        between them. So a failed read of a file that is there is tried again.
        """
        for pause in () if self.is_local else _PAUSES:
            with suppress(StorageError), self.reader() as stream:
                return parse(stream)
            if not self.exists():
                break
            time.sleep(pause)
        with self.reader() as stream:
            return parse(stream)

    def read_bytes(self) -> bytes:
        return self._read(lambda stream: bytes(stream.read()))

    def write_bytes(self, content: bytes) -> None:
        with self.writer() as stream:
            stream.write(content)

    def read_json(self) -> Any:
        def parse(stream: pa.NativeFile) -> Any:
            try:
                return json.loads(stream.read())
            except ValueError as error:
                raise StorageError(f"{self} is not valid JSON: {error}") from error

        return self._read(parse)

    def write_json(self, value: Any) -> None:
        self.write_bytes((json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())

    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        return self._read(lambda stream: pq.ParquetFile(stream).read(columns))

    def write_table(self, table: pa.Table) -> None:
        with self.writer() as stream:
            pq.write_table(table, stream, compression="zstd")

    def copy_to(self, target: Location) -> None:
        """Copy a file, or a folder with all that it holds."""
        if self.is_dir():
            for child in self.children():
                child.copy_to(target / child.name)
            return
        with target.writer() as sink, self.reader() as source:
            shutil.copyfileobj(source, sink, _COPY_BYTES)

    def duplicate_as(self, target: Location) -> None:
        """Have the storage copy a file inside itself. A hard link would let an edit of one change the other."""
        with target._failing_to("write"):
            if self.is_local:
                Path(target.parent.path).mkdir(parents=True, exist_ok=True)
            self.filesystem.copy_file(self.path, target.path)

    def rename(self, target: Location) -> None:
        """Move a file or folder in one step. For a local disk only."""
        with self._failing_to("move"):
            Path(target.parent.path).mkdir(parents=True, exist_ok=True)
            Path(self.path).rename(target.path)

    def remove_file(self) -> None:
        """Delete a file or a symbolic link, if it exists."""
        with self._failing_to("delete"), suppress(FileNotFoundError):
            if self.is_local:
                Path(self.path).unlink()
            else:
                self.filesystem.delete_file(self.path)

    def remove_empty_folders(self) -> None:
        """Delete this folder and those in it, if they hold no file."""
        if self.is_local:
            for folder, _, _ in os.walk(self.path, topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()
        elif self.is_dir() and not self.files():
            self.remove()

    def remove(self) -> None:
        """Delete a file or a folder, if it exists, whoever wrote it. The product deletes through `owned` instead."""
        if not self.is_dir():
            return self.remove_file()
        # On Google's storage Arrow empties the folder, and then fails to find the marker that few folders have.
        with self._failing_to("delete"), suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.path)
