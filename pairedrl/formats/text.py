"""Decodes text files: UTF-8, UTF-16 or Windows-1252, gzipped or not, with their line ends as they are."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TextIO

import charset_normalizer

from pairedrl.errors import InputError
from pairedrl.formats import limits
from pairedrl.storage import Location

NOT_UTF8 = "not UTF-8; save the file as UTF-8"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_CHUNK = 1 << 22


def _encoding(sample: bytes) -> str | None:
    """The first of ours that fits. The library's own favourite would read the UTF-8 of `£5` as `Â£5`."""
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)


def _unicode_form(head: bytes) -> str:
    if head.count(0) == 1:  # The library knows UTF-16 only by its byte order mark.
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-16" if _encoding(head) == "utf_16" else "utf-8-sig"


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
            yield io.TextIOWrapper(stream, _unicode_form(stream.peek(2)[:2]), errors="surrogateescape", newline="")
        except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError) as error:
            raise InputError(f"{source}: the file is damaged or cut short ({error})") from error


def is_undecoded(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def is_binary(text: str) -> bool:
    """A stray NUL, as fixed-width exports leave, does not make it so."""
    return text.count("\0") > 1 and len(_CONTROL.findall(text)) > len(text) / 50


def decoder(text: Iterable[str], samples: int, note: Callable[[str], None]) -> Callable[[str], str]:
    """What mends these lines if they are Windows-1252. Each is judged alone, so one damaged line does not decide."""
    telling = islice((line for line in text if not line.isascii()), samples)
    if {_encoding(line.encode(errors="surrogateescape")) for line in telling} - {None} != {"cp1252"}:
        return str
    note("some files are not UTF-8, and were read as Windows-1252")
    return lambda line: line.encode(errors="surrogateescape").decode("cp1252", errors="surrogateescape")


def _cut(stream: TextIO) -> Iterator[str]:
    return iter(lambda: stream.readline(limits.LINE_CHARACTERS + 1), "")


def refuse_long(source: Location, text: Iterable[str], first_line: int = 1) -> Iterator[str]:
    for number, line in enumerate(text, first_line):
        if len(line) > limits.LINE_CHARACTERS:
            raise InputError(f"{source}, line {number}: longer than {limits.LINE_CHARACTERS:,} characters")
        yield line


def lines(source: Location) -> Iterator[str]:
    with open_text(source) as stream:
        yield from refuse_long(source, _cut(stream))


def utf8_lines(content: bytes) -> Iterable[str]:
    """The lines of a piece of a UTF-8 file that was cut after a line feed, for `json_line_records`."""
    return _cut(io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="surrogateescape", newline=""))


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
