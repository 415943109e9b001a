"""The tables of events and of topics, and the notes that they are made from. A date is ISO text."""

import pyarrow as pa

_TEXT, _TEXTS, _COUNT = pa.string(), pa.list_(pa.string()), pa.int64()
EVENTS = pa.schema(
    dict.fromkeys(["cluster_id", "label", "description", "date", "date_source", "place"], _TEXT)
    | {"participants": _TEXTS, "is_speech": pa.bool_(), "topic_id": _TEXT, "mentions": _COUNT, "documents": _COUNT}
)
STORED_EVENTS = EVENTS.append(pa.field("wordings", _TEXTS))
"""On its shelf an event also has the wordings of its mentions, by which it is found."""
TOPICS = pa.schema({"topic_id": _TEXT, "title": _TEXT, "documents": _COUNT, "first_date": _TEXT, "last_date": _TEXT})
NOTES = pa.schema(
    dict.fromkeys(["topic_id", "doc_id", "mention_id", "text", "date", "place"], _TEXT)
    | {"actors": _TEXTS, "borrowed": pa.bool_(), "is_speech": pa.bool_()}
)
"""All that a document says of one event mention: its sentence, and the ids of the mentions that take part in it.
A row without a `mention_id` has the document's own title and date. `topic_id` is the document's own, whatever a
correction has joined that to, so a note never changes."""

EVENT_RANK = [
    ("is_speech", "ascending"),
    ("documents", "descending"),
    ("mentions", "descending"),
    ("cluster_id", "ascending"),
]
TOPIC_RANK = [("documents", "descending"), ("topic_id", "ascending")]
