"""Defines the tables of mentions, clusters, events, topics and articles, and the names in them. A date is ISO text."""

import pyarrow as pa
import pyarrow.compute as pc

PUBLIC_CLUSTERS = pa.schema(
    [
        ("doc_id", pa.string()),
        ("mention_id", pa.string()),
        ("kind", pa.string()),
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("text", pa.string()),
        ("topic_id", pa.string()),
        ("cluster_id", pa.string()),
        ("confidence", pa.float64()),
        ("type", pa.string()),
        ("entity_id", pa.string()),
    ]
)
CLUSTERS = pa.schema(
    [*PUBLIC_CLUSTERS, ("name", pa.string()), ("facts", pa.string()), ("month", pa.int32()), ("known_id", pa.string())]
)
"""In its partition a mention also has all that its entity is found by, and its cluster's id in the user's table."""
DRAFTS = pa.schema(
    [*CLUSTERS, ("weakest_second", pa.string()), ("weakest_score", pa.float64()), ("label", pa.string())]
)
"""Such rows are on their way into a run. The first mention of a cluster's weakest pair carries that pair. A `label` is
given only where a cluster must keep the one that it has."""
TEXT_ORDER = [(column, "ascending") for column in ("topic_id", "doc_id", "start", "end", "mention_id")]
ALIASES = pa.schema({"old_id": pa.string(), "cluster_id": pa.string(), "increment": pa.int64()})
ENTITY_MARK = "entity:"
"""This starts an entity's id, which is otherwise made like a cluster's."""
CLUSTER_SUMMARY = pa.schema(
    [
        ("cluster_id", pa.string()),
        ("kind", pa.string()),
        ("topic_id", pa.string()),
        ("label", pa.string()),
        ("mentions", pa.int64()),
        ("documents", pa.int64()),
        ("weakest_first", pa.string()),
        ("weakest_second", pa.string()),
        ("weakest_score", pa.float64()),
    ]
)
_TEXT, _TEXTS, _COUNT = pa.string(), pa.list_(pa.string()), pa.int64()
EVENTS = pa.schema(
    dict.fromkeys(["cluster_id", "label", "description", "date", "date_source", "place"], _TEXT)
    | {"participants": _TEXTS, "is_speech": pa.bool_(), "topic_id": _TEXT, "mentions": _COUNT, "documents": _COUNT}
    | {"importance": pa.float64(), "status": _TEXT, "first_reported": _TEXT, "roles": _TEXTS, "date_mention": _TEXT}
)
EVIDENCE = pa.struct({"event_mention": _TEXT, "entity_mention": _TEXT, "sentence": _TEXT, "sureness": pa.float64()})
"""This shows a participant taking part, and how sure that is. `sentence` is null if it is the event's description."""
STORED_EVENTS = pa.schema(
    dict(zip(EVENTS.names, EVENTS.types, strict=True))
    | {"wordings": _TEXTS, "description_mention": _TEXT, "evidence": pa.list_(EVIDENCE)}
    | {"date_start": pa.int32(), "date_end": pa.int32()}
)
"""In its partition an event also has the wordings by which it is found, the mention of its description, evidence for
each participant, and the offsets of the words that give its date, in the document of `date_mention`."""
EVENT_RANK = [
    ("importance", "descending"),
    ("is_speech", "ascending"),
    ("documents", "descending"),
    ("mentions", "descending"),
    ("cluster_id", "ascending"),
]
"""The keys after the first order the events of an older run, which have no importance."""
TOPICS = pa.schema({"topic_id": _TEXT, "title": _TEXT, "documents": _COUNT, "first_date": _TEXT, "last_date": _TEXT})
TOPIC_RANK = [("documents", "descending"), ("topic_id", "ascending")]
ARTICLES = pa.schema(
    dict.fromkeys(["doc_id", "title", "date", "source", "url", "topic_id"], _TEXT) | {"increment": _COUNT}
)
ARTICLE_ORDER = [("date", "ascending"), ("doc_id", "ascending")]


def cluster_id(doc_id: str, mention_id: str) -> str:
    """Names a mention. Colons in its id are escaped, so two different mentions never give one name."""
    return f"{doc_id}:{mention_id.replace('%', '%25').replace(':', '%3A')}"


def names_of(mentions: pa.Table) -> pa.Array:
    """Returns the `cluster_id` of each row."""
    escaped = pc.replace_substring(pc.replace_substring(mentions["mention_id"], "%", "%25"), ":", "%3A")
    return pc.binary_join_element_wise(mentions["doc_id"], escaped, ":").combine_chunks()


def documents_named(names: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns the `doc_id` in each of some mentions' names."""
    return pc.replace_substring_regex(names, r":[^:]*\z", "")
