"""The table of segments has a row per segment, with lists that have an item per token or per mention.

`mentions` lists them all. The model's lists leave out the pronouns that the reader has marked, which follow their
chains and have no vote. So a segment may have nothing for the model to score.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.model.segments import Segments, offsets_of
from pairedrl.vocabulary import KINDS, ROLES

_LONGS, _INTS = pa.list_(pa.int64()), pa.list_(pa.int32())
_PER_MENTION = {"keys": _LONGS, "kinds": pa.list_(pa.int8()), "ranks": _INTS, "spans": _INTS}
_PER_MENTION |= {"lemmas": _LONGS, "gold": _LONGS}
_FOR_THE_MODEL = {"document": pa.int64(), "index": pa.int64(), "token_ids": _LONGS} | _PER_MENTION
_MENTION = pa.struct(
    {"key": pa.int64(), "kind": pa.int8(), "mention_id": pa.string(), "start": pa.int32(), "end": pa.int32()}
    | {"text": pa.string(), "type": pa.string(), "antecedent": pa.int64(), "score": pa.uint16(), "votes": pa.bool_()}
    | {"name": pa.string(), "facts": pa.string(), "month": pa.int32(), "found": pa.bool_()}
)
PROFILE = pa.struct({"terms": _INTS, "weights": pa.list_(pa.uint8()), "traits": _INTS})
MODEL_COLUMNS = list(_FOR_THE_MODEL)
KNOWN = "known"
"""When documents are added, this column has each mention's cluster, or null in a new document. Inside a comparison
group the known documents come first."""
CONTEXT_COLUMNS = KNOWN, "fixed", "topic"
"""The other two say whether each mention's cluster may not merge with another that is fixed, and give the segment's
topic, since `topic_id` then names its comparison group."""
SEGMENTS = pa.schema(
    _FOR_THE_MODEL
    | {
        "mentions": pa.list_(_MENTION),
        "doc_id": pa.string(),
        "subtopic": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
    }
)


def flat(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the values of all lists, and where each list starts."""
    lists = column.combine_chunks()
    return lists.flatten().to_numpy(), offsets_of(lists.value_lengths().fill_null(0).to_numpy())


def to_segments(table: pa.Table) -> Segments:
    token_ids, token_offsets = flat(table["token_ids"])
    per_mention = {name: flat(table[name])[0] for name in _PER_MENTION}
    per_mention["spans"] = per_mention["spans"].reshape(-1, 1 + len(ROLES), 2)
    numbers = table["document"].to_numpy(), table["index"].to_numpy()
    return Segments(*numbers, token_offsets, token_ids, flat(table["keys"])[1], **per_mention)


def with_vectors(table: pa.Table, vectors: pa.Table) -> pa.Table:
    """Adds the column `vectors`: the reader's, for the mentions in the model's lists."""
    keys, offsets = flat(table["keys"])
    rows = vectors["vector"].take(pc.index_in(pa.array(keys), vectors["key"])).combine_chunks()
    return table.append_column("vectors", pa.LargeListArray.from_arrays(offsets, rows))


def with_profiles(table: pa.Table, profiles: pa.Table) -> pa.Table:
    """Adds the column `profiles`, for the events in the model's lists."""
    keys, offsets = flat(table["keys"])
    rows = pc.index_in(pa.array(keys), profiles["key"])
    listed = profiles["profile"].take(rows.drop_null()).combine_chunks()
    starts = offsets_of(rows.is_valid().to_numpy(zero_copy_only=False))[offsets]
    return table.append_column("profiles", pa.ListArray.from_arrays(starts.astype(np.int32), listed))


def blended_columns(*, has_score: bool) -> list[str]:
    """Names the columns that a budget needs besides `mentions` and the model's. A learnt score needs one more."""
    return ["vectors", "profiles"] if has_score else ["vectors"]


def chains_of(mentions: pa.StructArray) -> np.ndarray:
    """Returns for each listed mention the root of its chain."""
    earlier = pc.index_in(mentions.field("antecedent"), mentions.field("key")).fill_null(-1).to_numpy()
    roots = np.where(earlier < 0, np.arange(len(earlier)), earlier)
    while not np.array_equal(roots, above := roots[roots]):
        roots = above
    return roots


def with_terms(table: pa.Table, prepared: pa.Table) -> pa.Table:
    """Adds the column `terms`: on a document's first row, each of its terms as often as it occurs."""
    counted = zip(prepared["terms"].to_numpy(), prepared["counts"].to_numpy(), strict=True)
    bags = pa.array([terms.repeat(counts) for terms, counts in counted], _INTS)
    documents = pc.index_in(table["doc_id"], prepared["doc_id"]).to_numpy()
    return table.append_column("terms", bags.take(pa.array(documents, mask=np.diff(documents, prepend=-1) == 0)))


def vectors_of(table: pa.Table) -> np.ndarray:
    """Returns a row for each mention in the model's lists."""
    rows = table["vectors"].combine_chunks().flatten()
    return np.asarray(rows.flatten().to_numpy().reshape(len(rows), rows.type.list_size))


def new_rows(table: pa.Table) -> np.ndarray:
    """Tells for each segment whether its mentions have no cluster yet."""
    if KNOWN not in table.schema.names:
        return np.ones(len(table), bool)
    return np.asarray(pc.list_element(table[KNOWN], 0).is_null().to_numpy())


def found_rows(table: pa.Table) -> np.ndarray:
    """Tells for each segment whether its mentions were found, and not given. Format 5 did not record that."""
    return np.asarray(pc.list_element(table["mentions"], 0).combine_chunks().field("found").fill_null(False))


def known_clusters(table: pa.Table) -> pa.Array:
    """Returns for each mention its cluster's id, or null."""
    if KNOWN not in table.schema.names:
        return pa.nulls(len(table["mentions"].combine_chunks().flatten()), pa.string())
    return table[KNOWN].combine_chunks().flatten()


def topic_rows(partition: pa.Table) -> Iterator[tuple[str, slice]]:
    """Yields each topic of a partition with its rows."""
    runs = pc.run_end_encode(partition["topic_id"].combine_chunks())
    bounds = pairwise([0, *runs.run_ends.to_pylist()])
    return ((topic, slice(*rows)) for topic, rows in zip(runs.values.to_pylist(), bounds, strict=True))


def listed_mentions(segments: pa.Table) -> pa.StructArray:
    """Returns the mentions of all segments. Those that format 5 stored have nulls for their names."""
    return segments["mentions"].combine_chunks().flatten().cast(_MENTION)


def mentions_of(partition: pa.Table) -> pa.Table:
    """Returns one row per mention, ordered by topic, document id and offsets."""
    listed, parents = listed_mentions(partition), pc.list_parent_indices(partition["mentions"].combine_chunks())
    owners = partition.select(["topic_id", "doc_id"]).take(parents)
    columns = {name: owners[name] for name in owners.column_names}
    columns |= {field.name: listed.field(field.name) for field in _MENTION}
    votes = columns["votes"].to_numpy(zero_copy_only=False)
    gold = (keys := columns.pop("key").to_numpy()).copy()
    gold[votes] = flat(partition["gold"])[0]
    return pa.table(columns | {"keys": keys, "gold": gold, "kind": pa.array(KINDS).take(columns["kind"])})
