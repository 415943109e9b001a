"""Groups the names of a topic's chains, before any vector is compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.members import Members
from pairedrl.names.bearers import MENTION_COLUMNS, bearers_of
from pairedrl.names.grouping import grouped
from pairedrl.pairs.table import listed_mentions
from pairedrl.vocabulary import KINDS


def bearers_in(segments: pa.Table, members: Members) -> np.ndarray:
    """Returns for each mention of a topic the first of the chain that stands for its bearer, or -1 if it has no name.

    A known cluster counts as one chain, and stands for its bearer. Two of them are never one.
    """
    chains, rows = members.chains, np.flatnonzero(members.kinds == KINDS.index("entity"))
    mentions = listed_mentions(segments)
    owners = segments["doc_id"].take(pc.list_parent_indices(segments["mentions"].combine_chunks()))
    columns = (owners if name == "doc_id" else mentions.field(name) for name in MENTION_COLUMNS)
    described, bearers = zip(*(column.take(rows).to_pylist() for column in columns), strict=True), []
    for chain, each in bearers_of(chains[rows].tolist(), described):
        each.source, each.fixed = chain, chain if members.pinned[chain] >= 0 else None
        bearers.append(each)
    leaders = np.full(len(chains), -1)
    for group, chained in grouped(bearers, "topic").items():
        sources = [each.source for each in chained]
        leaders[sources] = min(sources) if group.fixed is None else group.fixed
    return leaders[chains]
