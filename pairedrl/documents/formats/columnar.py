"""Reads records from Parquet and Arrow files, such as those of a Hugging Face dataset."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import feather

from pairedrl.documents.formats.columns import Records
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from pairedrl.storage.decoding.streams import Stream, refuse_unpacking

_BATCH_ROWS = 256
_MEASURED_ROWS = 8192
_SCANNED_BYTES = 64 << 20
_FRAME = re.compile(rb"(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18)(?<=\0{3}.{4})", re.S)
"""This starts a Zstandard or LZ4 buffer. Its size stands before it, and Arrow unpacks it without asking."""
_UNREADABLE = (pa.ArrowException, OSError, ValueError, OverflowError)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_DATASET_FILES = ("state.json", "dataset_info.json", "dataset_dict.json")


def _records(source: Stream, name: str, batches: Iterable[pa.RecordBatch], first_row: int = 1) -> Records:
    """Yields the rows. Folders in `name` such as topic=3 are columns that a partitioned table keeps out of files."""
    folders = (map(unquote, folder.split("=", 1)) for folder in name.split("/")[:-1] if "=" in folder)
    shared = {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in folders}
    slices = (batch.slice(start, _BATCH_ROWS) for batch in batches for start in range(0, len(batch), _BATCH_ROWS))
    for row, record in enumerate((record for each in slices for record in each.to_pylist()), first_row):
        yield f"{source}, row {row}", shared | record


def _decoded_bytes(batch: pa.RecordBatch) -> int:
    """Returns a batch's size once each row has a copy of its categories, which stay packed in memory until then."""
    size = batch.nbytes
    for column in batch.columns:
        if pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT_TYPES:
            size += pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()
    return int(size)


def _refuse_large_groups(source: Stream, file: pq.ParquetFile, groups: list[int]) -> None:
    """Refuses what decodes past the limit, since a shared value is stored only once. No row outgrows its group."""
    stored = [file.metadata.row_group(number).total_byte_size for number in groups]
    refuse_unpacking(source, sum(stored))
    rows, size = limits.unpacked_bytes(source.size) // max([1, *stored]), 0
    for batch in file.iter_batches(min(rows, _MEASURED_ROWS), groups):
        refuse_unpacking(source, size := size + _decoded_bytes(batch))


def parquet_records(source: Stream, name: str, row_groups: range | None = None, first_row: int = 1) -> Records:
    with source.seekable().reader() as stream:
        try:
            file = pq.ParquetFile(stream)
            groups = list(row_groups or range(file.num_row_groups))
            _refuse_large_groups(source, file, groups)
            yield from _records(source, name, file.iter_batches(_BATCH_ROWS, groups), first_row)
        except _UNREADABLE as error:
            raise InputError(f"{source}: not a readable Parquet file ({error})") from error


def _arrow_batches(source: Stream, stream: Any) -> Iterator[pa.RecordBatch]:
    head = source.head(_SCANNED_BYTES)
    sizes = (int.from_bytes(head[at.start() - 8 : at.start()], "little") for at in _FRAME.finditer(head))
    refuse_unpacking(source, sum(sizes))
    if head.startswith(b"ARROW1"):
        file = pa.ipc.open_file(stream)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = feather.read_table(stream).to_batches() if head.startswith(b"FEA1") else pa.ipc.open_stream(stream)
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and a damaged one would crash the process.
        yield batch


def arrow_records(source: Stream, name: str) -> Records:
    source = source.seekable()
    with source.reader() as stream:
        try:
            for size in accumulate(map(_decoded_bytes, _arrow_batches(source, stream))):
                refuse_unpacking(source, size)
            stream.seek(0)
            yield from _records(source, name, _arrow_batches(source, stream))
        except _UNREADABLE as error:
            raise InputError(f"{source}: not a readable Arrow file ({error})") from error


def without_dataset_records(names: list[str]) -> list[str]:
    """Drops the JSON in which `save_to_disk` describes a dataset, and the copies of its rows that `map` leaves.

    A dataset from the Hub may have `dataset_infos.json` instead.
    """
    folders = {posixpath.dirname(name) for name in names if name.endswith(".arrow")}
    folders &= {posixpath.dirname(name) for name in names if posixpath.basename(name) in _DATASET_FILES}
    above = {posixpath.join(posixpath.dirname(folder), "dataset_dict.json") for folder in folders}

    def is_record(name: str) -> bool:
        folder, file = posixpath.split(name)
        is_cache = file.startswith("cache-") and file.endswith(".arrow")
        is_beside = folder in folders and (file in _DATASET_FILES or is_cache)
        return is_beside or name in above or file == "dataset_infos.json"

    return [name for name in names if not is_record(name)]
