"""Explains why a run's model scored two mentions as it did."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.answers.blended import Found, PartScore, blended_score
from pairedrl.answers.by_names import ByNames, by_names
from pairedrl.clusters.tables import cluster_id
from pairedrl.config import Resources
from pairedrl.documents.tables import Tables
from pairedrl.errors import InputError
from pairedrl.model.folders.loaded import obeying
from pairedrl.model.segments import SCORE_SCALE, Segments
from pairedrl.pairs.models import LemmaScorer, load_neural_scorer
from pairedrl.pairs.table import to_segments
from pairedrl.runs.lookup import Row, mentions_named, rows_with
from pairedrl.runs.networks import model_of
from pairedrl.runs.run import Mark, Run
from pairedrl.schema import Document, Mention
from pairedrl.storage.stage import read_where
from pairedrl.vocabulary import ROLES, Kind, Role, Span


@dataclass(frozen=True)
class Side:
    name: str
    sentence: str
    span: Span
    """These are the mention's offsets in `sentence`."""
    topic_id: str
    cluster_id: str
    entity_id: str | None = None
    corrected: bool = False
    """It is true if a user's correction bears on the mention's cluster or entity."""


@dataclass(frozen=True)
class RoleMatch:
    role: Role
    texts: tuple[str | None, str | None]
    match: float | None
    """It runs from 0 to 1, and is None unless both mentions have the role."""
    probability_without: float
    """This is the score if neither mention had the role. The changes do not add up: the classifier is not linear."""


@dataclass(frozen=True)
class Link:
    """Holds the reader's link from a mention to an earlier one of its chain."""

    name: str
    text: str
    earlier_name: str
    earlier_text: str
    score: float


@dataclass(frozen=True)
class Explanation:
    kind: Kind
    sides: tuple[Side, Side]
    probability: float
    threshold: float
    roles: list[RoleMatch]
    scorer: Literal["learnt", "lemma", "paired", "reader", "vector"]
    """It names who gave `probability`. The reader gives the weakest of `links`. On a budget, `paired` is a blend."""
    links: list[Link]
    """These lead from one mention to the other, if the reader put them in one chain."""
    unused: Literal["pronoun", "document"] | None
    """It says why the run did not use this score: one is a pronoun, or the reader alone judges their document."""
    scores: dict[str, float] = field(default_factory=dict)
    """On a budget, it holds what each scorer gave before blending."""
    apart: str | None = None
    """It names the rule that keeps these two apart."""
    one_document: bool = False
    by_names: ByNames | None = None
    """It is set if their names made two entity mentions one, or kept them apart."""
    parts: list[PartScore] = field(default_factory=list)
    """These are the parts of the learnt score, if that compared two events."""
    with_roles: float | None = None
    """This is the paired encoder's own score, to compare with those in `roles`. The run may not have asked for it."""


class InSegment(NamedTuple):
    """Identifies a mention by its segment and its number there."""

    segment: pa.Table
    """The table has one row."""
    number: int

    @property
    def span(self) -> Span:
        return self.segment["start"][0].as_py(), self.segment["end"][0].as_py()


def _mentions(run: Run, names: Collection[str]) -> dict[str, Found]:
    found: dict[str, Found] = {}
    for document in run.documents({name[:at] for name in names for at, each in enumerate(name) if each == ":"}):
        for mention in document.mentions or []:
            found.setdefault(f"{document.id}:{mention.id}", (document, mention))
            found[cluster_id(document.id, mention.id)] = (document, mention)
    return found


def _find(run: Run, names: tuple[str, str]) -> list[Found]:
    """Finds the named mentions. The id of a cluster or an entity stands for one of its members."""
    found = _mentions(run, names)
    for name in (each for each in names if each not in found):
        if not (row := mentions_named(run, [name]).get(name)):
            raise InputError(f"{run.location}: has no mention {name!r}; write it as DOC_ID:MENTION_ID")
        member = cluster_id(row["doc_id"], row["mention_id"])
        found[name] = _mentions(run, [member])[member]
    return [found[name] for name in names]


def _variants(first: InSegment, second: InSegment, count: int) -> Segments:
    """Returns the segments with only these two mentions, `count` times each: whole, and then without each role.

    The encoder's input stays as it was. Two mentions of one segment give one segment.
    """
    segments = to_segments(pa.concat_tables([first.segment, second.segment]))
    rows = np.repeat(segments.mention_offsets[:2] + [first.number, second.number], count)
    variants, spans = np.tile(np.arange(count), 2), segments.spans[rows]
    spans[variants > 0, variants[variants > 0]] = 0
    kept = {name: getattr(segments, name)[rows] for name in ("keys", "kinds", "ranks", "lemmas", "gold")}
    if segments.is_itself(np.array(0), np.array(1)):
        return replace(segments.take(np.array([0])), mention_offsets=np.arange(2) * 2 * count, spans=spans, **kept)
    return replace(segments, mention_offsets=np.arange(3) * count, spans=spans, **kept)


class Explainer:
    """Holds a run's model, to score pairs of its mentions of one kind at one encoder pass each."""

    def __init__(self, run: Run, kind: Kind, moved_to: str | None = None) -> None:
        model = model_of(run, moved_to)
        self.model, self._segmenter = model, model.cutting((kind,)).segmenter()
        self._located: dict[str, dict[str, InSegment]] = {}
        self._folder, self._precision = model.folder, run.manifest.precision
        self._resources = Resources(gpus_per_actor=run.manifest.config.resources.gpus_per_actor)
        self.scorer: Literal["lemma", "paired"] = "paired" if model.folder else "lemma"
        self.roles = ROLES if model.arguments and kind == "event" else ()
        """These are the roles that the model reads."""

    def locate(self, document: Document, mention: Mention) -> InSegment:
        if document.id not in self._located:
            table = self._segmenter.cut(Tables.of([document]))
            self._located[document.id] = {
                each["mention_id"]: InSegment(table.slice(row, 1), number)
                for row, inside in enumerate(table["mentions"].to_pylist())
                for number, each in enumerate(inside)
            }
        return self._located[document.id][mention.id]

    def score(self, found: Sequence[Found]) -> tuple[float, list[RoleMatch]]:
        """Scores two mentions that are `in_run_order`, and measures what each role contributes."""
        count, (first, second) = 1 + len(self.roles), (self.locate(*each) for each in found)
        segments = _variants(first, second, count)
        pair = np.array([0]), np.array([len(segments) - 1])
        if not self._folder:
            return float(LemmaScorer().score(segments, *pair).scores[0] / SCORE_SCALE), []
        with obeying(self._resources):
            scorer = load_neural_scorer(self._folder, self._precision)
        left, right, probabilities, matches = scorer.probabilities(segments, *pair)
        alike = left + count == right
        probabilities, matches, roles = probabilities[alike], matches[alike], []
        for number, role in enumerate(self.roles):
            seen = [start < end for start, end in segments.spans[[0, count], 1 + number]]
            texts = [
                document.text[slice(*mention.arguments[role])] if has else None
                for (document, mention), has in zip(found, seen, strict=True)
            ]
            match = float(matches[0, number]) if all(seen) else None
            roles.append(RoleMatch(role, (texts[0], texts[1]), match, float(probabilities[1 + number])))
        return float(probabilities[0]), roles


def in_run_order(found: Iterable[Found]) -> list[Found]:
    """Sorts mentions into the order in which a run shows them to the model."""
    return sorted(found, key=lambda each: (each[0].id, each[1].start, each[1].end, each[1].id))


def _stored(run: Run, found: Sequence[Found]) -> list[Row]:
    rows = rows_with(run, doc_id={document.id for document, _ in found}).to_pylist()
    by_ids = {(row["doc_id"], row["mention_id"]): row for row in rows}
    return [by_ids[document.id, mention.id] for document, mention in found]


def _side(run: Run, document: Document, mention: Mention, row: Row, located: InSegment) -> Side:
    start, end = min(located.span[0], mention.start), max(located.span[1], mention.end)
    span = (mention.start - start, mention.end - start)
    ids, name = (row["topic_id"], row["cluster_id"], row["entity_id"]), cluster_id(document.id, mention.id)
    corrected = any(read_where(part, ["name"], name=[name]) for part in run.parts("corrected"))
    return Side(f"{document.id}:{mention.id}", document.text[start:end], span, *ids, corrected=corrected)


def _path(document: Document, marks: Mapping[str, Mark], first: str, second: str) -> list[Link]:
    """Returns the links between two mentions in their chain, which is a tree. Different chains give none."""

    def ancestry(name: str | None) -> Iterator[str]:
        while name is not None:
            yield name
            name = marks[name].antecedent

    ones, others = list(ancestry(first)), list(ancestry(second))
    if not (shared := set(ones) & set(others)):
        return []
    texts = {
        each.id: (f"{document.id}:{each.id}", document.text[each.start : each.end]) for each in document.mentions or []
    }
    steps = (name for name in ones + others[::-1] if name not in shared)
    return [Link(*texts[name], *texts[str(marks[name].antecedent)], marks[name].score) for name in steps]


def explain(run: Run, first: str, second: str, model_path: str | None = None) -> Explanation:
    """Explains the score of two mentions. They come back in the order in which the run showed them to the model."""
    found = in_run_order(_find(run, (first, second)))
    (one, left), (other, right) = found
    if (one.id, left.id) == (other.id, right.id):
        raise InputError(f"{first} and {second} are one mention; name two")
    if left.kind != right.kind:
        raise InputError(f"{first} and {second} are an event and an entity, which never corefer")
    if left.kind not in run.manifest.thresholds:
        raise InputError(f"{run.location}: did not resolve {left.kind} mentions")
    explainer, rows = Explainer(run, left.kind, model_path), _stored(run, found)
    a, b = (_side(run, *each, row, explainer.locate(*each)) for each, row in zip(found, rows, strict=True))
    marks = {name: run.marks(name) for name in {one.id, other.id}} if run.manifest.reader else {}
    links = _path(one, marks[one.id], left.id, right.id) if marks and one.id == other.id else []
    named = None if a.corrected or b.corrected else by_names(run, rows, in_one_chain=bool(links))
    explanation = partial(Explanation, left.kind, (a, b), one_document=one.id == other.id, by_names=named)
    unused: Literal["pronoun", "document"] | None = None
    threshold = run.manifest.thresholds[left.kind]
    if run.manifest.reader:
        has_pronoun = marks[one.id][left.id].pronoun or marks[other.id][right.id].pronoun
        # Under a learnt score, that score or their dates have parted a chain of events.
        is_parted = run.manifest.score and left.kind == "event" and a.cluster_id != b.cluster_id and not has_pronoun
        if links and not is_parted:
            weakest, threshold = min(each.score for each in links), run.manifest.reader.thresholds[left.kind]
            return explanation(weakest, threshold, [], "reader", links, None)
        if run.manifest.blend and not has_pronoun:
            blended = blended_score(run, explainer.model, run.manifest.blend, found)
            with_roles, roles = explainer.score(found) if explainer.roles else (None, [])
            unused, scores = "document" if blended.alone and not links else None, blended.scores
            judged = blended.probability, threshold, roles, blended.scorer
            apart = "names" if named and named.before_scores and not named.are_one else blended.apart
            return explanation(*judged, [], unused, scores, apart, parts=blended.parts, with_roles=with_roles)
        unused = "document" if one.id == other.id else "pronoun" if has_pronoun else None
    probability, roles = explainer.score(found)
    with_roles = probability if roles else None
    return explanation(probability, threshold, roles, explainer.scorer, [], unused, with_roles=with_roles)
