"""Recomputes the score that a run on a budget gave two mentions, from its stored vectors and paired scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from pairedrl.clusters.apart import contradiction, facts_for
from pairedrl.config import BlendSettings
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.pairs.events.features import PARTS
from pairedrl.pairs.events.likeness import LearntLikeness, likeness_of
from pairedrl.pairs.events.profiles import NO_DAY, profiles_of, shown_days
from pairedrl.pairs.models import Model
from pairedrl.pairs.table import with_profiles, with_vectors
from pairedrl.runs.lookup import edge_files, rows_with
from pairedrl.runs.networks import reader_of
from pairedrl.runs.run import Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import distinct, renamed
from pairedrl.topics.index import SEGMENT_FILE
from pairedrl.vocabulary import ROLES

Found = tuple[Document, Mention]


@dataclass(frozen=True)
class PartScore:
    """Says what one part of the learnt score does for two events."""

    part: str
    texts: tuple[str | None, str | None]
    """These are the two triggers, or what fills a role. A `time` has the date that was read from it."""
    match: float | None
    """It is a cosine for the trigger, and else the overlap of their words. It is None unless both have the part."""
    probability_without: float
    """This is the learnt score if this part were as in an average pair. The changes do not add up."""


class Blended(NamedTuple):
    probability: float
    scores: dict[str, float]
    """It holds each scorer's score, under the scorer's name."""
    apart: str | None
    """It names a rule that keeps them apart. That of names depends on the whole topic, so `by_names` tells it."""
    alone: bool
    """It is true if their topic has one document, so that the run used no score of theirs."""
    parts: list[PartScore]

    @property
    def scorer(self) -> Literal["paired", "learnt", "vector"]:
        return "paired" if "paired" in self.scores else "learnt" if self.parts else "vector"


def _texts(part: str, found: Found, days: np.ndarray) -> str | None:
    document, mention = found
    span = dict([("trigger", (mention.start, mention.end)), *mention.arguments.items()]).get(part)
    text = document.text[slice(*span)] if span else None
    return f"{text} ({shown_days(*days)})" if part == "time" and days[0] != NO_DAY else text


def _parts(
    likeness: LearntLikeness, left: np.ndarray, right: np.ndarray, found: Sequence[Found]
) -> Iterator[PartScore]:
    rows, score = [likeness.rows(left), likeness.rows(right)], likeness.score
    features, stated = likeness.events.features(*rows), likeness.events.stated[np.concatenate(rows)]
    for part, measure in PARTS.items():
        inputs = score.inputs(features) * [not name.startswith(f"{part}.") for name in score.features]
        one, other = (_texts(part, *each) for each in zip(found, stated, strict=True))
        match = None if part in ROLES and not (one and other) else float(features[f"{part}.{measure}"][0])
        yield PartScore(part, (one, other), match, float(expit(score.logits(inputs)[0])))


def _segments(run: Run, model: Model, ids: set[str], *, profiles: bool) -> Iterator[pa.Table]:
    segmenter, vectors = model.cutting(tuple(run.manifest.thresholds)).segmenter(), run.parts("vectors")
    for at, tables in run.document_tables(ids, chained=True):
        table = with_vectors(segmenter.cut(tables), vectors[at].read_table())
        yield with_profiles(table, profiles_of(tables, run.manifest.date_order)) if profiles else table


def blended_score(run: Run, model: Model, blend: BlendSettings, found: Sequence[Found]) -> Blended:
    """Scores two mentions as the run did. Neither may be a pronoun."""
    ids, keys = {document.id for document, _ in found}, [key_of(one.id, each.id) for one, each in found]
    kind, manifest = found[0][1].kind, run.manifest
    named = manifest.reader.name if manifest.reader and manifest.config.reader else None
    reader = reader_of(run, model, named) if manifest.score and kind == "event" else None
    score = reader.info.score if reader else None
    table = pa.concat_tables(_segments(run, model, ids, profiles=bool(score)))
    likeness = likeness_of(table, kind, blend, score)
    listed = table["mentions"].combine_chunks().flatten().field("key").to_numpy()
    left, right = (np.flatnonzero(listed[likeness.places] == key) for key in keys)
    logits, indexed = likeness.logits(left, right), run.index.rows(SEGMENT_FILE, "topic_id", doc_id=ids)
    scores = {"learnt" if score else "vector": float(expit(logits[0]))}
    for part in edge_files(run, distinct(indexed[SEGMENT_FILE])):
        if len(edges := part.read_table().filter(pc.field("left").isin(keys) & pc.field("right").isin(keys))):
            paired = edges["score"].to_numpy()[:1]
            scores["paired"], logits = int(paired[0]) / SCORE_SCALE, likeness.blended(left, right, paired)
    stated = facts_for(table, likeness, np.full(len(listed), -1))
    topic = rows_with(run, topic_id=distinct(renamed(indexed["topic_id"], manifest.joined_topics)))
    parts = list(_parts(likeness, left, right, found)) if isinstance(likeness, LearntLikeness) else []
    apart, alone = contradiction(stated[left[0]], stated[right[0]]), len(distinct(topic["doc_id"])) == 1
    return Blended(float(expit(logits[0])), scores, apart, alone, parts)
