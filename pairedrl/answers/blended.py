"""Recomputes the score that a run on a budget gave two mentions, from its stored vectors and paired scores."""

from collections.abc import Collection, Sequence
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
from pairedrl.runs.register import registered
from pairedrl.runs.run import Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of


class Blended(NamedTuple):
    probability: float
    scores: dict[str, float]
    """It holds each scorer's score, under the scorer's name."""
    apart: str | None
    alone: bool
    """It is true if their topic has one document, so that the run used no score of theirs."""

    @property
    def scorer(self) -> Literal["paired", "vector"]:
        return "paired" if "paired" in self.scores else "vector"


def _topic_of(run: Run, doc_id: str) -> tuple[str, int]:
    """Returns the name of the part that holds a document's topic, and the number of documents in that topic."""
    for part in run.parts("clusters"):
        table = part.read_table(["doc_id", "topic_id"])
        if len(rows := table.filter(pc.field("doc_id") == doc_id)):
            topic = table.filter(pc.field("topic_id") == rows["topic_id"][0])
            return part.name.removesuffix(".parquet"), pc.count_distinct(topic["doc_id"]).as_py()
    return "", 0


def _paired_score(run: Run, segment_files: Collection[str], keys: Sequence[int]) -> int | None:
    """Returns these mentions' paired score, if the budget bought one. Edges are named after their segment file."""
    prefixes = tuple(f"{name}-" for name in segment_files)
    wanted = pc.field("left").isin(keys) & pc.field("right").isin(keys)
    for part in run.parts("edges"):
        if part.name.startswith(prefixes) and len(rows := part.read_table().filter(wanted)):
            return int(rows["score"][0].as_py())
    return None


def blended_score(run: Run, model: Model, found: Sequence[tuple[Document, Mention]]) -> Blended:
    """Scores two mentions as the run did. Neither may be a pronoun."""
    blend, ids = BlendSettings.model_validate(run.manifest["blend"]), {document.id for document, _ in found}
    segmenter = model.cutting(tuple(run.manifest["thresholds"])).segmenter()
    table = pa.concat_tables(with_vectors(segmenter.cut(tables), vectors) for tables, vectors in run.readings(ids))
    likeness, keys = Likeness.of(table, found[0][1].kind, blend), [key_of(one.id, each.id) for one, each in found]
    listed = table["mentions"].combine_chunks().flatten().field("key").to_numpy()[likeness.places]
    left, right = (np.flatnonzero(listed == key) for key in keys)
    partition, documents = _topic_of(run, found[0][0].id)
    logits = likeness.logits(left, right)
    scores = {"vector": float(expit(logits[0]))}
    homes = registered(run, ids)["home"].to_pylist() if run.is_living else [partition]
    if (paired := _paired_score(run, homes, keys)) is not None:
        scores["paired"], logits = paired / SCORE_SCALE, likeness.blended(left, right, np.array([paired]))
    stated = facts_in(table, np.sort(likeness.places[[*left, *right]]), blend.apart)
    return Blended(float(expit(logits[0])), scores, contradiction(*stated), alone=len(ids) == documents == 1)
