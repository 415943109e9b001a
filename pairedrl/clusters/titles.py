"""Gives each topic the one of its documents' titles that is most like the others."""

import pyarrow as pa

from pairedrl.clusters.tables import TOPICS
from pairedrl.clusters.typical import typicality
from pairedrl.storage.tables import rows_by, table_of


def topics_of(headings: pa.Table) -> pa.Table:
    """From the notes of whole topics that have the documents' titles and dates."""
    rows = []
    for topic, documents in rows_by(headings, "topic_id", "date", "doc_id", "text").items():
        documents.sort(key=lambda row: (row[0] is None, row[0] or "", row[1]))
        dates, titles = (
            [row[0] for row in documents if row[0]] or [None],
            [row[2] for row in documents if row[2]] or [topic],
        )
        scores = typicality(titles)
        rows.append((topic, titles[scores.index(max(scores))], len(documents), dates[0], dates[-1]))
    return table_of(rows, TOPICS)
