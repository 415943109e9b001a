"""Recomputes the score that a run on a budget gave two mentions, from its stored vectors and paired scores."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from pairedrl.clusters.apart import contradiction, facts_in
from pairedrl.config import BlendSettings
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.likeness import Likeness
from pairedrl.pairs.models import Model
from pairedrl.pairs.table import with_vectors
from pairedrl.runs.lookup import edge_files, rows_with
from pairedrl.runs.run import Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import distinct, renamed
from pairedrl.topics.index import SEGMENT_FILE


class Blended(NamedTuple):
    probability: float
    scores: dict[str, float]
    """It holds each scorer's score, under the scorer's name."""
    apart: str | None
    """It names a rule that keeps them apart. That of names depends on the whole topic, so `by_names` tells it."""
    alone: bool
    """It is true if their topic has one document, so that the run used no score of theirs."""

    @property
    def scorer(self) -> Literal["paired", "vector"]:
        return "paired" if "paired" in self.scores else "vector"


def blended_score(run: Run, model: Model, blend: BlendSettings, found: Sequence[tuple[Document, Mention]]) -> Blended:
    """Scores two mentions as the run did. Neither may be a pronoun."""
    ids, keys = {document.id for document, _ in found}, [key_of(one.id, each.id) for one, each in found]
    segmenter, vectors = model.cutting(tuple(run.manifest.thresholds)).segmenter(), run.parts("vectors")
    table = pa.concat_tables(
        with_vectors(segmenter.cut(tables), vectors[at].read_table())
        for at, tables in run.document_tables(ids, chained=True)
    )
    likeness = Likeness.of(table, found[0][1].kind, blend)
    listed = table["mentions"].combine_chunks().flatten().field("key").to_numpy()[likeness.places]
    left, right = (np.flatnonzero(listed == key) for key in keys)
    logits = likeness.logits(left, right)
    scores, indexed = {"vector": float(expit(logits[0]))}, run.index.rows(SEGMENT_FILE, "topic_id", doc_id=ids)
    for part in edge_files(run, distinct(indexed[SEGMENT_FILE])):
        if len(edges := part.read_table().filter(pc.field("left").isin(keys) & pc.field("right").isin(keys))):
            paired = edges["score"].to_numpy()[:1]
            scores["paired"], logits = int(paired[0]) / SCORE_SCALE, likeness.blended(left, right, paired)
    unnamed = np.full(len(table["mentions"].combine_chunks().flatten()), -1)
    stated = facts_in(table, np.sort(likeness.places[[*left, *right]]), blend.apart, unnamed)
    topic = rows_with(run, topic_id=distinct(renamed(indexed["topic_id"], run.manifest.joined_topics)))
    return Blended(float(expit(logits[0])), scores, contradiction(*stated), alone=len(distinct(topic["doc_id"])) == 1)
