"""The table of entities, from counts that add up. A change to some topics changes only their part of the sums."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.names import COUNTRY_KEYS, FAMOUS_NAMES, Name, name_of
from pairedrl.clusters.entities.naming import commonest_type, main_name
from pairedrl.clusters.labels import label_of
from pairedrl.storage.tables import rows_of, table_of, with_columns
from pairedrl.text.english.pronouns import is_pronoun

_KEYS, _COUNTS = ["entity_id", "text", "type"], ["mentions", "documents", "topics"]
_NUMBERS = dict.fromkeys(_COUNTS, pa.int64())
TALLIES = pa.schema(dict.fromkeys(_KEYS, pa.string()) | _NUMBERS)
"""A row for each wording and type of an entity, and one without a text for its documents and topics."""
ENTITIES = pa.schema(
    {"entity_id": pa.string(), "name": pa.string(), "names": pa.list_(pa.string()), "type": pa.string()} | _NUMBERS
)
ENTITY_RANK = [("documents", "descending"), ("mentions", "descending"), ("entity_id", "ascending")]
_MOST_NAMES = 50


def _summed(table: pa.Table, keys: list[str], sums: dict[str, Any]) -> pa.Table:
    summed = table.group_by(keys, use_threads=False).aggregate(list(sums.values()))
    return with_columns(summed.rename_columns([*keys, *sums]), TALLIES)


def tally(mentions: pa.Table, sign: int = 1) -> pa.Table:
    """Of some whole topics. With a `sign` of -1 it takes them out of a total."""
    signed = mentions.append_column("sign", pa.repeat(sign, len(mentions)))
    spread = _summed(
        signed, _KEYS[:1], {"documents": ("doc_id", "count_distinct"), "topics": ("topic_id", "count_distinct")}
    )
    spread = with_columns(spread, TALLIES, **{name: pc.multiply(spread[name], sign) for name in _COUNTS[1:]})
    return pa.concat_tables([_summed(signed, _KEYS, {"mentions": ("sign", "sum")}), spread])


def total(*tallies: pa.Table) -> pa.Table:
    """Without the rows that come to nothing."""
    sums = {name: (name, "sum", pc.ScalarAggregateOptions(min_count=0)) for name in _COUNTS}
    summed = _summed(pa.concat_tables(tallies), _KEYS, sums)
    return summed.filter(pc.not_equal(pc.bit_wise_or(pc.bit_wise_or(*summed.columns[3:5]), summed.columns[5]), 0))


def _described(wordings: Sequence[tuple[str, str | None, int]]) -> tuple[str, list[str], str]:
    """An entity's name, names and type. One without a name goes by its wordings."""
    texts, names, type = Counter[str](), Counter[Name](), commonest_type(wordings)
    for text, _, count in wordings:
        texts[text] += count
    for text, count in texts.items():
        if name := name_of(text, type):
            names[name] += count
    if main := main_name(names):
        first, others = FAMOUS_NAMES.get(main.key, main.shown), [name.shown for name, _ in names.most_common()]
        type = "place" if main.key in COUNTRY_KEYS else type or ("person" if main.sort == "person" else None)
    elif len(texts) > 1:
        ordered = [text for text, _ in texts.most_common()]
        first, others = label_of(ordered, "entity"), [text for text in ordered if not is_pronoun(text)]
    else:
        first, others = wordings[0][0], []
    return first, list(dict.fromkeys([first, *others]))[:_MOST_NAMES], type or "other"


def entities_of(tallies: pa.Table) -> pa.Table:
    """From a total."""
    rows, ordered = [], tallies.sort_by([(key, "ascending") for key in _KEYS])
    for entity, own in groupby(rows_of(ordered, *TALLIES.names), itemgetter(0)):
        *wordings, spread = own
        described = _described([row[1:4] for row in wordings])
        rows.append((entity, *described, sum(row[3] for row in wordings), *spread[4:]))
    return table_of(rows, ENTITIES)
