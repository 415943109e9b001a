"""Escapes names and counts clusters across documents, for the writers of CoNLL and .tbf."""

import re
from collections import Counter
from urllib.parse import quote

from pairedrl.schema import Document

_RESERVED = re.compile(r"[\s\ufeff%#,;()]")


def escape(name: str) -> str:
    """Percent-encodes what CoNLL or .tbf would take for a separator. `urllib.parse.unquote` undoes it."""
    return _RESERVED.sub(lambda match: quote(match.group()), name)


def clusters_across(documents: list[Document]) -> int:
    """Counts the clusters that cross documents, which a format with one block per document cannot state."""
    held = {(each.cluster, document.id) for document in documents for each in document.mentions or [] if each.cluster}
    return sum(count > 1 for count in Counter(cluster for cluster, _ in held).values())
