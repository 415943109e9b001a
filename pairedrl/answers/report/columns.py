"""Encodes tables as the page stores them: column by column, with rows of other tables named by their number."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray
NONE = -1
"""This number stands for a row that the page does not hold."""


def numbers_in(ids: Column, listed: Column) -> list[int]:
    numbers: list[int] = pc.index_in(ids, listed, skip_nulls=True).fill_null(NONE).to_pylist()
    return numbers


def coded(values: Sequence[Any]) -> dict[str, list[Any]]:
    """Encodes a column that has few different values, so that each is stored once."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return {"values": list(codes), "codes": [codes[value] for value in values]}
