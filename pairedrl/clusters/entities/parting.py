"""Splits a cluster into which a chain or a merge has put two people's full names, or two countries."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.names import FAMOUS_NAMES, Name, are_two_people, name_of, plain_type
from pairedrl.clusters.sharing import Worded, share_out, words_of
from pairedrl.clusters.tables import names_of
from pairedrl.storage.tables import rows_by, with_columns


def _sure_name(text: str, type: str | None) -> Name | None:
    name = name_of(text, plain_type(type))
    return name if name and type and (name.sort == "person" or name.key in FAMOUS_NAMES) else None


def _are_two(one: Name, other: Name) -> bool:
    return are_two_people(one.key, other.key) if one.sort == other.sort == "person" else one.key != other.key


def _sides(names: list[Name | None], known: int) -> dict[int, int]:
    """Maps each member that has a name, and each of the first `known`, to the member that stands for its side."""
    sides = dict.fromkeys(range(known), 0)
    forms = {0: set(filter(None, names[:known]))} if known else {}
    for at, name in enumerate(names):
        if name and at >= known:
            fitting = (
                side for side, seen in forms.items() if not (seen and all(_are_two(name, each) for each in seen))
            )
            sides[at] = next(fitting, at)
            forms.setdefault(sides[at], set()).add(name)
    return sides


def part_by_name(draft: pa.Table, known: int = 0) -> pa.Table:
    """Splits the clusters whose names conflict. The first `known` rows stay, and an id stays with its first row."""
    numbered = draft.append_column("row", pa.array(range(len(draft)), pa.int64()))
    clusters = rows_by(numbered.filter(pc.field("kind") == "entity"), "cluster_id", "row", "doc_id", "text", "type")
    ids, confidence, names = draft["cluster_id"].to_pylist(), draft["confidence"].to_pylist(), names_of(draft)
    for members in (each for each in clusters.values() if len(each) > 1):
        given = _sides([_sure_name(*each[2:]) for each in members], sum(each[0] < known for each in members))
        if len(set(given.values())) < 2:
            continue
        sides = share_out([Worded(words_of([text]), doc_id) for _, doc_id, text, _ in members], given)
        id_of_side, sizes = {sides[0]: ids[members[0][0]]}, Counter(sides)
        for (row, *_), side in zip(members, sides, strict=True):
            ids[row] = id_of_side.setdefault(side, names[row].as_py())
            confidence[row] = confidence[row] if sizes[side] > 1 else None
    return with_columns(draft, draft.schema, cluster_id=ids, confidence=confidence)
