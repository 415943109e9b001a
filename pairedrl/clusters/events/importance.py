"""Describes how much each event matters.

The score is linear in these features, so an event of a thousand articles lies above one of ten.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.accounts import Accounts, Features, Options
from pairedrl.clusters.events.groups import Groups, codes_of

_STEM = 4
_OPENING = 2
"""These sentences of a document are its headline and its lead."""


def _among_others(accounts: Accounts) -> Features:
    """Compares an event with the weightiest that has its word or its sentence, of which it may be only a piece."""
    groups, votes = accounts.events, accounts.ranks[:, :2].sum(1)
    stems = codes_of(pc.utf8_slice_codeunits(pc.utf8_lower(accounts.wordings), 0, _STEM))
    alike, weights = Groups(accounts.topics, stems), groups.sum(votes)[groups.of_row] + 0.5
    beside = Groups(accounts.topics, accounts.documents, accounts.notes["sentence"].to_numpy())
    rivals = {"piece": alike, "beside": beside}
    features = {name: groups.mean(np.log(weights / each.max(weights)[each.of_row])) for name, each in rivals.items()}
    return features | {"word": groups.mean(np.log(alike.sum(votes)[alike.of_row] + 0.5))}


def importance_options(accounts: Accounts, is_dated: np.ndarray, has_participant: np.ndarray) -> Options:
    groups, documents, counts = accounts.events, accounts.documents, accounts.document_counts
    sentences, ones = accounts.notes["sentence"].to_numpy(), np.ones(len(documents))
    publishers = codes_of(pc.coalesce(accounts.headings["source"], accounts.notes["doc_id"]))
    features = {
        "reach": np.log(counts * groups.sum_of_best(ones, publishers)),
        "repeats": np.log(groups.sizes / counts),
        "opens": groups.sum_of_best(1.0 * (sentences < _OPENING), documents) / counts,
        "place": np.log1p(groups.min(sentences)),
        "is_speech": groups.mean(accounts.is_speech),
        "is_dated": is_dated,
        "has_participant": has_participant,
        "happened": groups.mean(accounts.statuses[:, 0]),
        "planned": groups.mean(accounts.statuses[:, 1]),
    }
    for name, chances in ("key", accounts.ranks[:, 0]), ("not_minor", accounts.ranks[:, :2].sum(1)):
        features |= {name: groups.mean(chances), f"{name}_highest": np.log(groups.max(chances) + 0.02)}
        features[f"{name}_votes"] = np.log(groups.sum_of_best(chances, documents) + 0.1)
    return Options(np.arange(len(groups)), pa.nulls(len(groups)), features | _among_others(accounts))
