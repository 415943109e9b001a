"""Builds the table of articles."""

import pyarrow as pa

from pairedrl.clusters.tables import ARTICLES
from pairedrl.storage.tables import with_columns


def articles_of(notes: pa.Table) -> pa.Table:
    """Builds it from those of the notes that describe a document as a whole."""
    headings = notes.filter(notes["mention_id"].is_null())
    return with_columns(headings, ARTICLES, title=headings["text"]).sort_by("doc_id")
