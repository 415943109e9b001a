"""Writes a table that comes in pieces as JSON Lines, CSV or Parquet, and holds one piece at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from pairedrl.documents.formats.spreadsheet import guard, sheet_blocks

_ROWS_AT_ONCE = 1024


def _rows(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    return (row for table in tables for batch in table.to_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())


def _jsonl(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    return (to_json(row) + b"\n" for row in _rows(tables))


def _cell(value: Any) -> Any:
    return guard("; ".join(each or "" for each in value) if isinstance(value, list) else value)


def _csv(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    return sheet_blocks(chain([schema.names], (list(map(_cell, row.values())) for row in _rows(tables))))


def _parquet(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[bytes]:
    """Yields a Parquet file in blocks. Arrow counts the bytes that it has written, so its buffer may be emptied."""
    with pq.ParquetWriter(buffer := io.BytesIO(), schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


WRITERS: dict[str, Callable[[pa.Schema, Iterable[pa.Table]], Iterator[bytes]]] = {
    ".jsonl": _jsonl,
    ".csv": _csv,
    ".parquet": _parquet,
}
"""It maps a file's ending to its writer."""
