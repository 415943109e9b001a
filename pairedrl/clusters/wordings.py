"""Tells which mentions have one wording, and moves new mentions as the corrections of their wordings say."""

from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np
import pyarrow as pa

from pairedrl.clusters.ids import Births, born_in
from pairedrl.clusters.tables import DRAFTS
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import rows_of, with_columns

RULES = pa.schema(
    dict.fromkeys(["number", "wording"], pa.int64()) | dict.fromkeys(["source", "target", "topic_id"], pa.string())
)
"""Each correction of a wording has a row, in their order. Mentions with that `wording_key` go from the entity or event
`source` to `target`. Without a source they go there from anywhere. An event takes only those of its own topic."""
_CHANGED = "cluster_id", "entity_id", "topic_id", "known_id", "confidence"


def plain_wording(text: str) -> str:
    """Evens out spaces and apostrophes, and the capital that opens a sentence. One word keeps it: "Bush" is no bush."""
    plain = " ".join(text.replace("’", "'").split())
    return plain[0].lower() + plain[1:] if " " in plain else plain


@lru_cache(1 << 16)
def wording_key(kind: str, text: str) -> int:
    """Hashes a wording, so that its correction holds on after its words have been removed from the run."""
    return key_of(kind, plain_wording(text))


def wording_keys(rows: pa.Table) -> np.ndarray:
    return np.fromiter((wording_key(*row) for row in rows_of(rows, "kind", "text")), np.int64, len(rows))


def reworded(rows: pa.Table, known: int, rules: pa.Table, births: Births) -> pa.Table:
    """Applies `RULES` to the rows that follow the `known` ones, once they all have their clusters and entities."""
    keys, worded = wording_keys(rows.slice(known)), defaultdict(list)
    for at in np.flatnonzero(np.isin(keys, rules["wording"].to_numpy())).tolist():
        worded[int(keys[at])].append(known + at)
    if not worded:
        return rows
    clusters, entities, topics, known_ids, confidence = columns = [rows[name].to_pylist() for name in _CHANGED]
    sizes, labels = Counter(zip(entities, topics, clusters, known_ids, strict=True)), births.labels(rows)
    homes = {(entity, topic): rest for (entity, topic, *rest), _ in reversed(sizes.most_common())}
    for key, source, target, topic in rows_of(rules, *RULES.names[1:]):
        for at in worded[key]:
            group = entities[at] or clusters[at]
            if group == target or (group != source if source else topic not in (None, topics[at])):
                continue
            if topic is None:
                home = homes.setdefault((target, topics[at]), [born_in(labels[at].as_py(), births.increment), None])
                entities[at], (clusters[at], known_ids[at]) = target, home
            else:
                clusters[at], topics[at] = target, topic
            confidence[at] = None
    return with_columns(rows, DRAFTS, **dict(zip(_CHANGED, columns, strict=True)))
