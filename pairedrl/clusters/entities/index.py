"""Defines the index of names, by which a cluster finds its entity in any topic.

It holds counts that add up, made from the run's rows alone. So it is true after any change to those. A cluster is
counted under its *label*, which stands for its main name, in that name's block and in each block where a shorter form
of one of its names would look.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.names.bearers import MENTION_COLUMNS, Bearer, bearers_of
from pairedrl.names.forms import block_of, listed_under
from pairedrl.names.name import Name, name_from
from pairedrl.storage.tables import rows_of, table_of

_KEYS = ["block", "entity_id", "label", "trait"]
NAMES = pa.schema(dict.fromkeys(_KEYS, pa.string()) | {"count": pa.int64()})
"""A trait is a letter for its sort and a value: the main name, a name, a fact or a month."""
NAMES_GROUP = 2048
"""A row group of the index has so many rows."""
LISTED = "="
"""A cluster that is in the user's table has this and its row's id as its label, which is also its block."""


def clusters_named(rows: pa.Table) -> dict[str, Bearer]:
    """Returns the bearer of each entity cluster that has a name. Its `source` is its label."""
    rows = rows.filter(pc.field("kind") == "entity")
    bearers = dict(bearers_of(rows["cluster_id"].to_pylist(), rows_of(rows, *MENTION_COLUMNS)))
    listed = dict(rows_of(rows.filter(rows["known_id"].is_valid()), "cluster_id", "known_id"))
    for cluster, each in bearers.items():
        each.source = LISTED + listed[cluster] if cluster in listed else "TP"[each.main.is_person] + each.main.key
    return bearers


def home_of(bearer: Bearer) -> str:
    """Returns the block in which the entity of a label's clusters is decided."""
    return str(bearer.source) if bearer.source.startswith(LISTED) else block_of(bearer.main)


def blocks_of(bearer: Bearer) -> set[str]:
    names = (name for name in bearer.names if not name.is_lone)
    return {home_of(bearer), *(block for name in names for block, _ in listed_under(name))}


def traits_of(bearer: Bearer) -> Iterator[tuple[str, int]]:
    yield f"M{bearer.main.type} {bearer.main.shown}", 1
    yield from ((f"N{name.type} {name.shown}", count) for name, count in bearer.names.items())
    yield from ((f"F{fact}", count) for fact, count in bearer.facts.items())
    yield from ((f"T{month}", count) for month, count in bearer.months.items())


def _names(counts: Mapping[str, int]) -> Counter[Name]:
    made = ((name_from(*value.split(" ", 1)[::-1]), count) for value, count in counts.items())
    return Counter({name: count for name, count in made if name})


def bearer_from(label: str, traits: Iterable[tuple[str, int]]) -> Bearer:
    """Makes a bearer again from the traits of one or more clusters."""
    sorts = {letter: Counter[str]() for letter in "MNFT"}
    for trait, count in traits:
        sorts[trait[0]][trait[1:]] += count
    mains, months = _names(sorts["M"]), Counter({int(month): count for month, count in sorts["T"].items()})
    main = min(mains, key=lambda each: (-mains[each], each))
    return Bearer(main, _names(sorts["N"]), sorts["F"], months, source=label)


def summed(*counts: pa.Table) -> pa.Table:
    """Adds rows of the index up, and leaves out those that come to nothing."""
    rows = pa.concat_tables(counts).group_by(_KEYS, use_threads=False).aggregate([("count", "sum")])
    return rows.rename_columns(NAMES.names).filter(pc.field("count") != 0)


def count_names(rows: pa.Table, sign: int = 1) -> pa.Table:
    """Returns the index of some whole clusters. With a `sign` of -1 it takes them out of a total."""
    entities, counted = dict(rows_of(rows.filter(rows["entity_id"].is_valid()), "cluster_id", "entity_id")), []
    for cluster, each in clusters_named(rows).items():
        traits = [(entities[cluster], each.source, trait, sign * count) for trait, count in traits_of(each)]
        counted += [(block, *trait) for block in sorted(blocks_of(each)) for trait in traits]
    return summed(table_of(counted, NAMES))
