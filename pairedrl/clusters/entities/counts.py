"""Makes the table of entities from counts that add up. A change to some topics changes only their part of the sums."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.labels import label_of
from pairedrl.names.bearers import commonest
from pairedrl.names.forms import are_akin, without_generation
from pairedrl.names.name import Name, is_region, name_from, plain_type
from pairedrl.names.parsing import name_of
from pairedrl.storage.tables import rows_of, table_of, with_columns
from pairedrl.text.english.pronouns import is_pronoun

_WORDING, _NUMBERS = ["text", "type", "name", "known_id"], ["mentions", "documents"]
_KEYS = ["entity_id", *_WORDING, "topic_id"]
ENTITY_COUNTS = pa.schema(dict.fromkeys(_KEYS, pa.string()) | dict.fromkeys(_NUMBERS, pa.int64()))
"""An entity has a row for the mentions of each wording and type, and a row for its documents in each topic."""
ENTITIES = pa.schema(
    {"entity_id": pa.string(), "name": pa.string(), "names": pa.list_(pa.string()), "type": pa.string()}
    | dict.fromkeys([*_NUMBERS, "topics"], pa.int64())
    | {"is_named": pa.bool_(), "known_id": pa.string()}
)
ENTITY_RANK = [("documents", "descending"), ("mentions", "descending"), ("entity_id", "ascending")]
_MOST_NAMES = 50
_RARE = 0.03
"""A name that a smaller share of an entity's names have is no alias, unless it is a form of the entity's name."""


class _Wording(NamedTuple):
    text: str
    type: str | None
    name: str | None
    known_id: str | None
    mentions: int


def _summed(table: pa.Table, keys: list[str], sums: dict[str, Any]) -> pa.Table:
    summed = table.group_by(keys, use_threads=False).aggregate(list(sums.values()))
    return with_columns(summed.rename_columns([*keys, *sums]), ENTITY_COUNTS)


def count_entities(mentions: pa.Table, sign: int = 1) -> pa.Table:
    """Counts the entities of some whole topics. With a `sign` of -1 it takes them out of a total."""
    mentions = mentions.filter(mentions["entity_id"].is_valid())
    wordings = _summed(mentions, _KEYS[:-1], {"mentions": ([], "count_all")})
    documents = _summed(mentions, ["entity_id", "topic_id"], {"documents": ("doc_id", "count_distinct")})
    counts = pa.concat_tables([wordings, documents])
    return with_columns(
        counts, ENTITY_COUNTS, **{name: pc.multiply(counts[name].fill_null(0), sign) for name in _NUMBERS}
    )


def total(*counts: pa.Table) -> pa.Table:
    """Adds counts up, and leaves out the rows that come to nothing."""
    summed = _summed(pa.concat_tables(counts), _KEYS, {name: (name, "sum") for name in _NUMBERS})
    return summed.filter((pc.field("mentions") != 0) | (pc.field("documents") != 0))


def ranked_names(counts: Counter[Name]) -> tuple[list[str], str]:
    """Returns a named entity's names and type. The first is the commonest, and for a person the commonest in full."""
    types, spellings = Counter[str](), defaultdict[tuple[str, ...], Counter[Name]](Counter)
    for name, count in counts.items():
        types[name.type] += count
    type = commonest(types)
    for name, count in counts.items():
        name = name_from(name.shown, type) or name
        spellings[name.words][name] += count

    def rank(name: Name) -> tuple[object, ...]:
        shouts = name.shown.isupper() and len(name.shown) > 6  # A headline or a dateline is no clean name.
        own = spellings[name.words]
        return (
            name._replace(words=without_generation(name)).is_lone,
            -own.total(),
            -len(name.words),
            name.words,
            shouts,
            -own[name],
            name,
        )

    main, *others = sorted((name for each in spellings.values() for name in each), key=rank)
    least = _RARE * counts.total()
    kept = (each for each in others if spellings[each.words].total() >= least or are_akin(each, main))
    return [each.shown for each in (main, *kept)], "place" if is_region(main) and type != "other" else type


def _by_wordings(wordings: Sequence[_Wording]) -> tuple[list[str], str]:
    """Does so for an entity without a name. A pronoun hardly votes on the type, since a firm's "we" is a person."""
    texts, types = Counter[str](), Counter[str]()
    for each in wordings:
        texts[each.text] += each.mentions
        if type := plain_type(each.type):
            types[type] += each.mentions * (1 if is_pronoun(each.text) else 1000)
    ordered = [text for text, _ in texts.most_common()]
    nouns = (text for text in ordered if not is_pronoun(text))
    return [label_of(ordered), *nouns], commonest(types) if types else "other"


def _described(wordings: Sequence[_Wording]) -> tuple[str, list[str], str, bool, str | None]:
    """Returns an entity's name, names and type, whether it is named, and its id in the user's table."""
    names, ids = Counter[Name](), Counter[str]()
    for each in wordings:
        if name := name_of(each.text, each.type, each.name):
            names[name] += each.mentions
        if each.known_id is not None:
            ids[each.known_id] += each.mentions
    listed, type = ranked_names(names) if names else _by_wordings(wordings)
    return listed[0], list(dict.fromkeys(listed))[:_MOST_NAMES], type, bool(names), commonest(ids) if ids else None


def entities_of(counts: pa.Table) -> pa.Table:
    """Returns a row for each entity of a total."""
    rows, ordered = [], counts.sort_by([(key, "ascending") for key in _KEYS])
    for entity, group in groupby(rows_of(ordered, "entity_id", *_WORDING, *_NUMBERS), itemgetter(0)):
        counted = list(group)
        wordings = [_Wording._make(row[1:-1]) for row in counted if row[-2]]
        name, names, type, *rest = _described(wordings)
        sizes = sum(row[-2] for row in counted), sum(row[-1] for row in counted), len(counted) - len(wordings)
        rows.append((entity, name, names, type, *sizes, *rest))
    return table_of(rows, ENTITIES)
