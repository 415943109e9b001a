"""Cuts an input into pieces that workers can parse alone: groups of small files, and ranges of large ones."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pairedrl.documents.formats.columnar import parquet_records
from pairedrl.documents.formats.columns import Records
from pairedrl.documents.formats.records import json_line_records
from pairedrl.documents.reading import Reading, file_records, or_its_error
from pairedrl.errors import StorageError
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import format_of, input_format_of
from pairedrl.storage.decoding.streams import Source, Stream
from pairedrl.storage.decoding.text import TextFile
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import ends_group
from pairedrl.storage.stage import Receipt, Stage, Task

_PIECE_BYTES = 1 << 22
"""On average. As with parts, the content says where a piece ends, so that an edit does not move the others."""
_SCANNED_PIECES = 16
_ARTICLE_BYTES = 4096
_HEAD_BYTES = 1 << 20


class Piece(NamedTuple):
    file: Source
    name: str
    """Below the input's folder."""
    size: int
    span: range | None = None
    """Bytes of JSON Lines, or row groups of Parquet. None is the whole file."""
    first: int = 1
    """The number of its first line or row."""

    @property
    def file_size(self) -> int:
        return self.file.size if isinstance(self.file, Stream) else self.file.stamp()[0]

    def records(self, reading: Reading) -> Records:
        if self.span is None:
            return file_records(self.file, self.name, reading)
        return or_its_error(self.file, self._span_records(self.span, reading))

    def _span_records(self, span: range, reading: Reading) -> Records:
        whole = Stream(str(self.file), self.file.name, self.file_size, self.file.reader, is_unpacked=True)
        if format_of(self.name) == "parquet":
            yield from parquet_records(whole, self.name, span, self.first)
            return
        with self.file.reader() as stream:
            content = stream.read_at(len(span), span.start)
        lines = TextFile.of_lines(whole.holding(content), reading.note, stated=reading.encoding)
        yield from json_line_records(lines, self.first)


def records_of(pieces: Sequence[Piece], reading: Reading) -> Records:
    return (record for piece in pieces for record in piece.records(reading))


def whole_file(file: Source, name: str) -> Piece:
    """A bucket is not asked for the size of each article."""
    if isinstance(file, Stream):
        return Piece(file, name, file.size)
    is_article = input_format_of(name) in ("text", "html", "markdown")
    return Piece(file, name, _ARTICLE_BYTES if is_article and not file.is_local else file.stamp()[0])


class Scan(Stage[tuple[Source, range]]):
    """Counts the lines in a stretch of JSON Lines and finds where pieces end, without parsing it."""

    title = "Counting lines"
    noun = "bytes"

    def compute(self, task: Task[tuple[Source, range]]) -> tuple[pa.Table, Receipt]:
        file, span = task.payload
        with file.reader() as stream:
            content = stream.read_at(len(span) + 1, span.start)  # one more, which may be the LF of a CRLF
        cuts, offset, lines = [], 0, 0
        for line in io.BytesIO(content):
            inside, offset = line[: len(span) - offset], offset + len(line)
            lines += inside.count(b"\n") + inside.count(b"\r") - line.count(b"\r\n")
            # Where a stretch starts, the first line break always ends a piece, which bounds their size.
            is_first = span.start > 0 and offset == len(line)
            if inside.endswith(b"\n") and (is_first or ends_group(line, len(line) / _PIECE_BYTES)):
                cuts.append((span.start + offset, lines))
        return pa.table({}), {"cuts": cuts, "lines": lines}


def _has_plain_lines(piece: Piece) -> bool:
    """Whether it is JSON Lines, neither compressed nor UTF-16, and not one value laid out over many lines."""
    if not piece.name.lower().endswith((".jsonl", ".ndjson")):
        return False
    with piece.file.reader() as stream:
        first = stream.read(_HEAD_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n").partition(b"\n")[0].rstrip()
    return first.startswith(b"{") and first.endswith(b"}")


def _row_groups(piece: Piece) -> Iterator[Piece]:
    try:
        with piece.file.reader() as stream:
            metadata = pq.read_metadata(stream)
    except StorageError:  # Its parser names the fault.
        yield piece
        return
    first = 1
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        yield piece._replace(size=group.total_byte_size, span=range(number, number + 1), first=first)
        first += group.num_rows


def _line_ranges(piece: Piece, receipts: Sequence[Receipt]) -> Iterator[Piece]:
    start, first, lines = 0, 1, 0
    for receipt in receipts:
        for end, before in receipt["cuts"]:
            yield piece._replace(size=end - start, span=range(start, end), first=first)
            start, first = end, lines + before + 1
        lines += receipt["lines"]
    if start < piece.size:
        yield piece._replace(size=piece.size - start, span=range(start, piece.size), first=first)


def cut_pieces(files: Sequence[Piece], scratch: Location, executor: Executor, *, here: bool) -> list[list[Piece]]:
    """The pieces of each task, in the input's order. A large file of another format is one piece."""
    step = _SCANNED_PIECES * _PIECE_BYTES
    scans = {
        number: [
            Task(f"{number}-{start}", (each.file, span := range(start, min(start + step, each.size))), len(span))
            for start in range(0, each.size, step)
        ]
        for number, each in enumerate(files)
        if each.size > _PIECE_BYTES and _has_plain_lines(each)
    }
    receipts = iter(executor.run(Scan(scratch), [task for tasks in scans.values() for task in tasks], here=here))
    groups: list[list[Piece]] = [[]]
    for number, file in enumerate(files):
        if number in scans:
            groups += [*([each] for each in _line_ranges(file, [next(receipts) for _ in scans[number]])), []]
            continue
        for piece in _row_groups(file) if file.size > _PIECE_BYTES and format_of(file.name) == "parquet" else [file]:
            groups[-1].append(piece)
            if ends_group(f"{piece.name} {piece.first}".encode(), max(piece.size, _ARTICLE_BYTES) / _PIECE_BYTES):
                groups.append([])
    return list(filter(None, groups))
