"""Makes the table of entities from counts that add up. A change to some topics changes only their part of the sums."""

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

_KEYS, _NUMBERS = ["entity_id", "text", "type", "topic_id"], ["mentions", "documents"]
ENTITY_COUNTS = pa.schema(dict.fromkeys(_KEYS, pa.string()) | dict.fromkeys(_NUMBERS, pa.int64()))
"""An entity has a row for the mentions of each wording and type, and a row for its documents in each topic."""
ENTITIES = pa.schema(
    {"entity_id": pa.string(), "name": pa.string(), "names": pa.list_(pa.string()), "type": pa.string()}
    | dict.fromkeys([*_NUMBERS, "topics"], pa.int64())
)
ENTITY_RANK = [("documents", "descending"), ("mentions", "descending"), ("entity_id", "ascending")]
_MOST_NAMES = 50


def _summed(table: pa.Table, keys: list[str], sums: dict[str, Any]) -> pa.Table:
    summed = table.group_by(keys, use_threads=False).aggregate(list(sums.values()))
    return with_columns(summed.rename_columns([*keys, *sums]), ENTITY_COUNTS)


def count_entities(mentions: pa.Table, sign: int = 1) -> pa.Table:
    """Counts the entities of some whole topics. With a `sign` of -1 it takes them out of a total."""
    mentions = mentions.filter(mentions["entity_id"].is_valid())
    wordings = _summed(mentions, _KEYS[:3], {"mentions": ([], "count_all")})
    counts = pa.concat_tables([wordings, _summed(mentions, _KEYS[::3], {"documents": ("doc_id", "count_distinct")})])
    return with_columns(
        counts, ENTITY_COUNTS, **{name: pc.multiply(counts[name].fill_null(0), sign) for name in _NUMBERS}
    )


def total(*counts: pa.Table) -> pa.Table:
    """Adds counts up, and leaves out the rows that come to nothing."""
    summed = _summed(pa.concat_tables(counts), _KEYS, {name: (name, "sum") for name in _NUMBERS})
    return summed.filter((pc.field("mentions") != 0) | (pc.field("documents") != 0))


def _described(wordings: Sequence[tuple[str, str | None, int]]) -> tuple[str, list[str], str]:
    """Returns an entity's name, names and type. One without a name goes by its wordings."""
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


def entities_of(counts: pa.Table) -> pa.Table:
    """Returns a row for each entity of a total."""
    rows, ordered = [], counts.sort_by([(key, "ascending") for key in _KEYS])
    for entity, group in groupby(rows_of(ordered, "entity_id", "text", "type", *_NUMBERS), itemgetter(0)):
        _, texts, types, mentions, documents = zip(*group, strict=True)
        wordings = [row for row in zip(texts, types, mentions, strict=True) if row[2]]
        rows.append((entity, *_described(wordings), sum(mentions), sum(documents), len(texts) - len(wordings)))
    return table_of(rows, ENTITIES)
