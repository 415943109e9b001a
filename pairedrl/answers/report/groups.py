"""Ranks clusters by their numbers of documents and mentions."""

import pyarrow as pa

CLUSTER_RANK = [("documents", "descending"), ("mentions", "descending"), ("cluster_id", "ascending")]


def ranked(summary: pa.Table) -> pa.Table:
    return summary.sort_by(CLUSTER_RANK)
