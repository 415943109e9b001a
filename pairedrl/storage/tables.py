"""Joins tables in the order of their rows and with their lists, as Arrow's own join cannot, and reads them by row."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


def table_of(rows: Sequence[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """Makes a table from tuples in the order of the schema."""
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=schema) if rows else schema.empty_table()


def rows_of(table: pa.Table, *columns: str) -> Any:
    """Iterates over the rows as tuples of these columns."""
    return zip(*(table[column].to_pylist() for column in columns), strict=True)


def rows_by(table: pa.Table, key: str, *columns: str) -> defaultdict[Any, list[Any]]:
    """Groups the tuples of these columns by their value in the column `key`."""
    grouped = defaultdict(list)
    for value, row in zip(table[key].to_pylist(), rows_of(table, *columns), strict=True):
        grouped[value].append(row)
    return grouped


def with_columns(table: pa.Table, schema: pa.Schema, **columns: object) -> pa.Table:
    """Returns the table in this schema, with these columns in place of its own. Those that it lacks are null."""
    given = {name: table[name] for name in table.schema.names} | columns
    filled = [given[field.name] if field.name in given else pa.nulls(len(table), field.type) for field in schema]
    return pa.table(filled, schema=schema)


def among(table: pa.Table, column: str, values: Iterable[str]) -> pa.ChunkedArray:
    """Tells for each row whether it has one of these texts in that column."""
    wanted = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(list(values), pa.string())
    return pc.is_in(table[column], wanted, skip_nulls=True)


def semi_join(table: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    """Returns the rows that have one of these texts in that column."""
    return table.filter(among(table, column, values))


def anti_join(table: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    """Returns the rows that have none of these texts in that column."""
    return table.filter(pc.invert(among(table, column, values)))


def looked_up(keys: pa.ChunkedArray, listed: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns for each key the value, or the row, beside its first place among the listed. A missing key gives null."""
    return values.take(pc.index_in(keys, listed, skip_nulls=True))


def unequal(ones: pa.ChunkedArray, others: pa.ChunkedArray) -> pa.ChunkedArray:
    """Tells for each row whether two columns differ. Null equals only null."""
    return pc.coalesce(pc.not_equal(ones, others), pc.xor(ones.is_null(), others.is_null()))


def concatenated(schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.Table:
    """Puts any number of tables end to end, in this schema."""
    return pa.concat_tables([schema.empty_table(), *(with_columns(table, schema) for table in tables)])


def distinct(column: pa.ChunkedArray) -> set[Any]:
    return set(pc.unique(column).drop_null().to_pylist())


def counted(column: pa.ChunkedArray) -> Counter[Any]:
    """Counts each value of a column, in the order in which they first occur."""
    return Counter(dict(zip(*(each.to_pylist() for each in pc.value_counts(column).flatten()), strict=True)))


def renamed(texts: pa.ChunkedArray, names: Mapping[str, str]) -> pa.ChunkedArray:
    """Replaces those of the texts that have a new name."""
    old, new = (pa.array(each, pa.string()) for each in (names.keys(), names.values()))
    return pc.coalesce(looked_up(texts, old, new), texts)
