"""Decodes text files: UTF-8 or UTF-16, gzipped or not, with their line ends as they are."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from pairedrl.errors import InputError
from pairedrl.formats import limits
from pairedrl.storage import Location

NOT_UTF8 = "not UTF-8; save the file as UTF-8"
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_CHUNK = 1 << 22


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[:2].count(0) == 1:
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-8-sig"


@contextmanager
def open_text(source: Location) -> Iterator[TextIO]:
    """Bytes that are not UTF-8 come through as lone surrogates, for `is_undecoded` to find."""
    if source.is_dir():
        raise InputError(f"{source}: is a folder, not a file")
    with source.reader() as raw:
        stream: Any = io.BufferedReader(raw)
        try:
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=stream)
            yield io.TextIOWrapper(stream, _encoding(stream.peek(2)), errors="surrogateescape", newline="")
        except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError) as error:
            raise InputError(f"{source}: the file is damaged or cut short ({error})") from error


def is_undecoded(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def is_binary(text: str) -> bool:
    """A stray NUL, as fixed-width exports leave, does not make it so."""
    return text.count("\0") > 1 and len(_CONTROL.findall(text)) > len(text) / 50


def has_utf8(text: str) -> bool:
    """Whether most characters beyond ASCII did decode. In Windows-1252 a few do by chance, such as those of É”."""
    undecoded = len(_UNDECODED.findall(text))
    return len(text) - len(text.encode("ascii", "ignore")) - undecoded > undecoded


def as_windows_1252(text: str) -> str:
    """Of text that `open_text` could not decode. The five bytes that mean nothing there stay undecoded."""
    return text.encode(errors="surrogateescape").decode("cp1252", errors="surrogateescape")


def lines(source: Location) -> Iterator[str]:
    with open_text(source) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_CHARACTERS + 1), ""), 1):
            if len(line) > limits.LINE_CHARACTERS:
                raise InputError(f"{source}, line {number}: longer than {limits.LINE_CHARACTERS:,} characters")
            yield line


def read_whole(source: Location, limit: int, advice: str) -> str:
    chunks, size = [], 0
    with open_text(source) as stream:
        while chunk := stream.read(_CHUNK):
            chunks.append(chunk)
            if (size := size + len(chunk)) > limit:
                raise InputError(f"{source}: longer than {limit:,} characters; {advice}")
    return "".join(chunks)


def refuse_undecoded(source: Location, text: str) -> str:
    if not text.isascii() and (found := _UNDECODED.search(text)):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{source}, line {line}: {NOT_UTF8}")
    return text


def read_text(source: Location, advice: str = "split it into several files") -> str:
    return refuse_undecoded(source, read_whole(source, limits.WHOLE_FILE_CHARACTERS, advice))


def numbered_lines(source: Location) -> list[tuple[int, str]]:
    """Unlike `str.splitlines`, this does not break at a form feed or U+2028 inside a word."""
    return [(number, line.lstrip("\ufeff")) for number, line in enumerate(re.split(r"\r\n?|\n", read_text(source)), 1)]


def utf8_lines(content: bytes) -> Iterator[str]:
    return io.StringIO(content.decode(errors="surrogateescape"), newline="")
