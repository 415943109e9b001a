"""Parses the table in which a user gives each document its topic."""

from pairedrl.documents.formats.delimited import read_table
from pairedrl.documents.formats.topic_names import topic_name
from pairedrl.errors import InputError
from pairedrl.storage import Location

_COLUMNS = ({"docid", "documentid", "id", "document"}, {"topic", "topicid"})


def read_topics_file(path: str) -> dict[str, str]:
    """Rows of `doc_id,topic`. With a header the columns may come in any order, and anything above it is a title."""
    names, rows = read_table(Location.of(path), _COLUMNS, spaced=True)
    columns = [min(map(names.index, known.intersection(names))) for known in _COLUMNS] if names else [0, 1]
    topics: dict[str, str] = {}
    for line, cells in rows:
        doc_id, topic = (cells[column].strip() if column < len(cells) else "" for column in columns)
        if not (doc_id and (topic := topic_name(topic))):
            raise InputError(f"{path}, line {line}: expected a document id and a topic")
        if topics.setdefault(doc_id, topic) != topic:
            raise InputError(f"{path}, line {line}: document {doc_id!r} already has the topic {topics[doc_id]!r}")
    return topics
