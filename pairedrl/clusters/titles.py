"""Measures how typical each of some short texts is of them all, and gives each topic its most typical title."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import pyarrow as pa

from pairedrl.clusters.tables import TOPICS
from pairedrl.storage.tables import rows_by, table_of
from pairedrl.text.english.stop_words import SENTENCE_STOP_WORDS

_WORD = re.compile(r"\w{2,}")


def typicality(texts: Sequence[str]) -> list[float]:
    """Counts each text's words in the others, and divides by the root of its length so that a long text has no edge."""
    if len(texts) == 1:
        return [0.0]
    words = [set(_WORD.findall(text.lower())) - SENTENCE_STOP_WORDS for text in texts]
    counts = Counter(chain.from_iterable(words))
    return [(sum(map(counts.__getitem__, each)) - len(each)) / math.sqrt(len(each) or 1) for each in words]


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
