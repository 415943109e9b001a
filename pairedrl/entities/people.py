"""Parts the people that a chain or a merge has put into one cluster, though their full names differ."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.sharing import Share, share_out, words_of
from pairedrl.clusters.tables import names_of, with_columns
from pairedrl.documents.tables import rows_by
from pairedrl.entities.names import are_two_people, name_of, plain_type


def _people(keys: dict[int, str], known: int) -> dict[int, int]:
    """For each row with a full name, and each of the `known` first, the row that stands for its person."""
    people = dict.fromkeys(range(known), 0)
    forms = {0: {key for row, key in keys.items() if row < known}} if known else {}
    for row, key in keys.items():
        if row >= known:
            fitting = (
                first for first, own in forms.items() if not (own and all(are_two_people(key, each) for each in own))
            )
            people[row] = next(fitting, row)
            forms.setdefault(people[row], set()).add(key)
    return people


def part_people(draft: pa.Table, known: int = 0) -> pa.Table:
    """Its first `known` rows stay where they are. A cluster's id stays with its first row."""
    numbered = draft.append_column("row", pa.array(range(len(draft)), pa.int64()))
    clusters = rows_by(numbered.filter(pc.field("kind") == "entity"), "cluster_id", "row", "doc_id", "text", "type")
    ids, confidence, names = draft["cluster_id"].to_pylist(), draft["confidence"].to_pylist(), names_of(draft)
    for members in (each for each in clusters.values() if len(each) > 1):
        named = (
            (at, name_of(text, "person")) for at, (*_, text, type) in enumerate(members) if plain_type(type) == "person"
        )
        people = _people(
            {at: name.key for at, name in named if name and name.sort == "person"},
            sum(each[0] < known for each in members),
        )
        if len(set(people.values())) < 2:
            continue
        sides = share_out([Share(words_of([text]), doc_id) for _, doc_id, text, _ in members], people)
        own, sizes = {sides[0]: ids[members[0][0]]}, Counter(sides)
        for (row, *_), side in zip(members, sides, strict=True):
            ids[row] = own.setdefault(side, names[row].as_py())
            confidence[row] = confidence[row] if sizes[side] > 1 else None
    return with_columns(draft, draft.schema, cluster_id=ids, confidence=confidence)
