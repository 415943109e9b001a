"""The score that a run on a budget gave two mentions, from its stored vectors and paired scores."""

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
from pairedrl.runs.run import Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of


class Blended(NamedTuple):
    probability: float
    scores: dict[str, float]
    """By scorer."""
    apart: str | None
    alone: bool
    """Their topic has one document, so the run used no score of theirs."""

    @property
    def scorer(self) -> Literal["paired", "vector"]:
        return "paired" if "paired" in self.scores else "vector"


def _topic_of(run: Run, doc_id: str) -> tuple[str, int]:
    """The partition that holds a document's topic, and the number of documents in that topic."""
    for part in run.manifest["parts"]["clusters"]:
        table = (location := run.location / part).read_table(["doc_id", "topic_id"])
        if len(own := table.filter(pc.field("doc_id") == doc_id)):
            topic = table.filter(pc.field("topic_id") == own["topic_id"][0])
            return location.name.removesuffix(".parquet"), pc.count_distinct(topic["doc_id"]).as_py()
    return "", 0


def blended_score(run: Run, model: Model, found: Sequence[tuple[Document, Mention]]) -> Blended:
    """Neither mention may be a pronoun."""
    blend, ids = BlendSettings.model_validate(run.manifest["blend"]), {document.id for document, _ in found}
    segmenter = model.cutting(tuple(run.manifest["thresholds"])).segmenter()
    table = pa.concat_tables(with_vectors(segmenter.cut(tables), vectors) for tables, vectors in run.readings(ids))
    likeness, keys = Likeness.of(table, found[0][1].kind, blend), [key_of(one.id, each.id) for one, each in found]
    listed = table["mentions"].combine_chunks().flatten().field("key").to_numpy()[likeness.places]
    left, right = (np.flatnonzero(listed == key) for key in keys)
    partition, documents = _topic_of(run, found[0][0].id)
    logits = likeness.logits(left, right)
    scores = {"vector": float(expit(logits[0]))}
    if (paired := run.paired_score(partition, *keys)) is not None:
        scores["paired"], logits = paired / SCORE_SCALE, likeness.blended(left, right, np.array([paired]))
    stated = facts_in(table, np.sort(likeness.places[[*left, *right]]), blend.apart)
    return Blended(float(expit(logits[0])), scores, contradiction(*stated), len(ids) == documents == 1)
