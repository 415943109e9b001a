"""Gives each topic the one of its documents' titles that is most like the others."""

import pyarrow as pa

from pairedrl.clusters.tables import TOPICS
from pairedrl.clusters.typical import typicality
from pairedrl.storage.tables import rows_by, table_of


def topics_of(headings: pa.Table) -> pa.Table:
    """Builds the table of topics from those notes of whole topics that have the documents' titles and dates."""
    rows = []
    for topic, documents in rows_by(headings, "topic_id", "date", "doc_id", "text").items():
        documents.sort(key=lambda row: (row[0] is None, row[0] or "", row[1]))
        dates = [date for date, _, _ in documents if date] or [None]
        titles = [title for _, _, title in documents if title] or [topic]
        scores = typicality(titles)
        rows.append((topic, titles[scores.index(max(scores))], len(documents), dates[0], dates[-1]))
    return table_of(rows, TOPICS)
