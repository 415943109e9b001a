"""Counts the clusters that a format with one block per document cannot state."""

from pairedrl.schema import Document


def clusters_across(documents: list[Document]) -> int:
    """How many clusters have mentions in more than one document."""
    homes: dict[str, str] = {}
    return len(
        {
            mention.cluster
            for document in documents
            for mention in document.mentions or []
            if mention.cluster and homes.setdefault(mention.cluster, document.id) != document.id
        }
    )
