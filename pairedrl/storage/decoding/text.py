"""Decodes text files, with their line ends as they are."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

from pairedrl.errors import InputError
from pairedrl.storage.decoding import encodings, limits
from pairedrl.storage.decoding.binary import HEAD_BYTES, refuse_binary
from pairedrl.storage.decoding.encodings import Note
from pairedrl.storage.decoding.streams import Damaged, Source, Stream, unpacked

_UNREAD = re.compile("[\udc80-\udcff\ud800]")
"""This stands for a byte that was not decoded, or for a line that was too long."""
_TOO_LONG = "\ud800"
_SAMPLE_LINES = 100
_CHUNK = 1 << 20


def fault_in(text: str) -> str | None:
    """Says why some of this text could not be read, if that is so."""
    if text.isascii() or not (found := _UNREAD.search(text)):
        return None
    if found[0] == _TOO_LONG:
        return f"longer than {limits.LINE_CHARACTERS:,} characters"
    return f"not UTF-8, nor in the encoding of the rest; save the file as UTF-8, or {encodings.STATE_IT}"


@dataclass(frozen=True)
class TextFile:
    """Reads a file as text. A bad line does not stop it, but comes with a mark for `fault_in` to find."""

    stream: Stream
    encoding: str = encodings.UTF_8

    @classmethod
    def of(
        cls, source: Source, note: Note = lambda message: None, *, is_prose: bool = False, stated: str | None = None
    ) -> "TextFile":
        """Opens a whole file, and refuses one that is not text. A `stated` encoding is used instead of a guess."""
        stream = unpacked(source)
        head = stream.head(HEAD_BYTES)
        wide = encodings.wide_encoding(head)
        if stated and not wide and re.search(rb"[\0\x1b]", head):  # UTF-16 and ISO-2022 may stay within ASCII.
            wide = stated if stated.startswith(("utf-16-", "utf-32-", "iso2022")) else None
        file = cls(stream, wide or encodings.UTF_8)
        refuse_binary(file, head, file.head())
        if wide:
            return file
        return cls.of_lines(stream, note, is_prose=is_prose, stated=stated or encodings.declared_encoding(head))

    @classmethod
    def of_lines(cls, stream: Stream, note: Note, *, is_prose: bool = False, stated: str | None = None) -> "TextFile":
        """Opens a file or a piece of one. Its first lines beyond ASCII decide the encoding, wherever they are.

        In a file of rows one line of UTF-8 settles it, so that damaged rows are named and cannot garble the others.
        """
        file, sample = cls(stream), list[str]()
        with suppress(Damaged), file._open() as text:
            chunks = (chunk for chunk in iter(lambda: text.read(_CHUNK), "") if not chunk.isascii())
            lines = (line for chunk in chunks for line in chunk.split("\n") if not line.isascii())
            sample.extend(islice(lines, _SAMPLE_LINES))
        if encodings.is_utf_8(sample, one_line_decides=not (is_prose or stated)):
            return file
        if stated:
            return replace(file, encoding=stated)
        if guess := encodings.guessed_encoding("\n".join(sample).encode(errors="surrogateescape")):
            note(encodings.guess_note(file, guess))
        return replace(file, encoding=guess or file.encoding)

    def __str__(self) -> str:
        return str(self.stream)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with self.stream.reader() as raw:
            try:
                yield io.TextIOWrapper(raw, self.encoding, errors="surrogateescape", newline="")
            except UnicodeError as error:
                raise Damaged(f"{self}: the file is damaged or cut short ({error})") from error

    def head(self, size: int = HEAD_BYTES) -> str:
        return self.stream.head(size).decode(self.encoding, errors="replace")

    def lines(self) -> Iterator[str]:
        """Yields the lines. Of an over-long one only an unclosed quotation mark stays, as it decides a row's end."""
        with self._open() as text:
            was_cut_after_cr = False
            while line := text.readline(limits.LINE_CHARACTERS + 2):
                is_rest, was_cut_after_cr = was_cut_after_cr and line == "\n", False
                if len(line) > limits.LINE_CHARACTERS and len(line.rstrip("\r\n")) > limits.LINE_CHARACTERS:
                    quotes = line.count('"')
                    while line and not line.endswith(("\n", "\r")):
                        quotes += (line := text.readline(limits.LINE_CHARACTERS)).count('"')
                    line, was_cut_after_cr = ('"' if quotes % 2 else "") + _TOO_LONG + "\n", line.endswith("\r")
                if not is_rest:
                    yield line

    def read(self, limit: int, advice: str) -> str:
        chunks, size = [], 0
        with self._open() as text:
            while chunk := text.read(_CHUNK):
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    raise InputError(f"{self}: longer than {limit:,} characters; {advice}")
        whole = "".join(chunks)
        if not whole.isascii() and (found := _UNREAD.search(whole)):
            line = whole.count("\n", 0, found.start()) + 1
            raise InputError(f"{self}, line {line}: {fault_in(found[0])}")
        return whole


def read_text(source: Source) -> str:
    return TextFile.of(source).read(limits.WHOLE_FILE_CHARACTERS, "split it into several files")


def numbered_lines(source: Source) -> list[tuple[int, str]]:
    """Numbers a file's lines. Unlike `str.splitlines`, it does not break at a form feed or U+2028 inside a word."""
    return [(number, line.lstrip("\ufeff")) for number, line in enumerate(re.split(r"\r\n?|\n", read_text(source)), 1)]
