"""Builds a document's chains from the scores of each mention's candidates, from the first mention to the last."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, softmax

from pairedrl.documents.tables import SCHEMAS
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.reader.naming import Naming
from pairedrl.mentions.reader.speakers import speakers_of
from pairedrl.model.reader_arrays import Scores
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.storage.tables import with_columns
from pairedrl.vocabulary import KINDS, TYPES, Kind

RANK_WEIGHT = 0.6


class Chains(NamedTuple):
    """Has a row per mention."""

    firsts: np.ndarray
    antecedents: np.ndarray
    """The likeliest earlier member of its chain, or -1."""
    scores: np.ndarray
    """Of joining that chain; nan for a chain's first mention."""
    missed: np.ndarray
    missed_scores: np.ndarray
    """These two are the antecedent and the score of a best link that fell short of the threshold; or -1 and 0."""


class Clues(NamedTuple):
    """Holds for each mention what is decided before any score is."""

    bearers: np.ndarray
    """These are the `groups` of its `Naming`."""
    speakers: np.ndarray


def _join_speaker(chains: Chains, pronoun: int, speaker: int) -> None:
    """Joins a quotation's "I" to its speaker. Links lead backwards, so the speaker passes on any that it has."""
    firsts, antecedents, scores, missed, missed_scores = chains
    if antecedents[speaker] < 0:
        firsts[speaker], antecedents[speaker], scores[speaker] = pronoun, pronoun, 1
        if missed[speaker] < pronoun:
            missed[pronoun], missed_scores[pronoun] = missed[speaker], missed_scores[speaker]
    elif antecedents[speaker] < pronoun:
        antecedents[pronoun], scores[pronoun] = antecedents[speaker], scores[speaker]
        firsts[pronoun:speaker][firsts[pronoun:speaker] == pronoun] = firsts[speaker]


def _merge(chains: Chains, anchors: np.ndarray, firsts: tuple[int, int], score: float) -> None:
    """Joins two chains by a link between their first mentions, unless they share an anchor."""
    earlier, later = sorted(firsts)
    members = chains.firsts == later
    if not np.isin(anchors[members], anchors[chains.firsts == earlier]).any():
        chains.firsts[members], chains.antecedents[later], chains.scores[later] = earlier, earlier, score
        chains.missed[later], chains.missed_scores[later] = -1, 0


def build_chains(
    earlier: np.ndarray, logits: np.ndarray, anchors: np.ndarray, thresholds: np.ndarray, clues: Clues
) -> Chains:
    """Links each mention to its best chain. `earlier` has its candidates or -1, and `logits` two for each.

    A chain's score is the chance that the antecedent is one of its members, weighed with the mean chance of
    coreferring with each. The mean keeps one confident link from joining a "she" to a chain full of "he".

    Two mentions with one anchor, such as "Ames and Bell" and "Bell", never share a chain. The names of one bearer
    always do, and those of two never. A name that is used again may bring a chain without a name along. The "I" of
    '"I agree," said Bell' waits for its speaker.
    """
    count, counts = len(earlier), (earlier >= 0).sum(1)
    firsts, antecedents, missed = np.arange(count), np.full(count, -1), np.full(count, -1)
    scores, missed_scores = np.full(count, np.nan, np.float32), np.zeros(count, np.float32)
    result = Chains(firsts, antecedents, scores, missed, missed_scores)
    ranks = softmax(np.pad(np.where(earlier >= 0, logits[..., 0], -np.inf), ((0, 0), (0, 1))), axis=1)
    chances, last_named = expit(logits[..., 1]), dict[int, int]()
    may_link = (RANK_WEIGHT * ranks[:, -1] < 1 - thresholds).tolist()
    waiting = {speaker: pronoun for pronoun, speaker in enumerate(clues.speakers.tolist()) if speaker >= 0}
    same_anchor = (anchors[earlier] == anchors[:, None]) & (earlier >= 0)
    shares_anchor, slots, places = same_anchor.any(1).tolist(), np.zeros(count, np.intp), np.arange(earlier.shape[1])
    earlier, seen_named = earlier.astype(np.intp), np.full(count, -1)
    columns = clues.bearers, clues.speakers, counts, thresholds
    for mention, (bearer, speaker, size, threshold) in enumerate(
        zip(*(each.tolist() for each in columns), strict=True)
    ):
        named = last_named.get(bearer, -1)
        if named >= 0 and threshold < 1 and anchors[named] != anchors[mention]:
            firsts[mention], antecedents[mention], scores[mention] = firsts[named], named, 1
        if size and speaker < 0:
            candidates, rank = earlier[mention, :size], ranks[mention, :size]
            chains = firsts[candidates]
            if mention in waiting or named >= 0:  # Its "I" and its name go with it anyway, and must outbid nothing.
                others = (chains != waiting.get(mention, -1)) & (chains != firsts[mention])
                rank = rank * others / (rank @ others + ranks[mention, -1] + 1e-9)
            slots[chains] = places[:size]
            members = slots[chains]  # The members of a chain get one small number.
            means = np.bincount(members, chances[mention, :size])[members] / np.bincount(members)[members]
            totals = RANK_WEIGHT * np.bincount(members, rank)[members] + (1 - RANK_WEIGHT) * means
            if shares_anchor[mention]:
                totals[np.isin(members, members[same_anchor[mention, :size]])] = -1
            if bearer >= 0:
                seen_named[firsts[list(last_named.values())]] = mention
                totals[seen_named[chains] == mention] = -1
            total = totals[best := totals.argmax()]
            if named >= 0:
                if min(total, means[best]) > threshold:
                    _merge(result, anchors, (firsts[mention], chains[best]), min(total, 1))
            elif total > 0:
                likeliest = candidates[np.where(members == members[best], rank, -1).argmax()]
                if may_link[mention] and total > threshold:
                    firsts[mention], antecedents[mention], scores[mention] = chains[best], likeliest, min(total, 1)
                else:
                    missed[mention], missed_scores[mention] = likeliest, total
        if mention in waiting and threshold < 1:
            _join_speaker(result, waiting[mention], mention)
        if bearer >= 0:
            last_named[bearer] = mention
    return result


def types_of(logits: np.ndarray, kinds: np.ndarray) -> list[str]:
    """Returns the likeliest type of each mention's kind, from the rows of `Scores.types`."""
    names, of_kind = zip(*((name, place) for place, kind in enumerate(KINDS) for name in TYPES[kind]), strict=True)
    return [names[best] for best in np.where(kinds[:, None] == of_kind, logits, -np.inf).argmax(1).tolist()]


def chains_of(layout: Layout, scores: Scores, naming: Naming, thresholds: np.ndarray) -> Chains:
    """Builds the chains of a document that the network has read. There is a threshold for each of KINDS."""
    (words, kinds), logits = scores.anchored, np.zeros((*scores.earlier.shape, 2), np.float32)
    logits[scores.earlier >= 0] = scores.links
    clues = Clues(naming.groups, speakers_of(layout, words, naming.types))
    return build_chains(scores.earlier, logits, words, thresholds[kinds], clues)


def link_columns(chains: Chains, rows: np.ndarray, keys: pa.Array, thresholds: np.ndarray) -> dict[str, pa.Array]:
    """Returns these rows of the chains as columns of the mentions table. The last two arguments are in that order."""
    firsts, antecedents, scores, missed, missed_scores = (each[rows] for each in chains)
    places, linked, least = rows.argsort(), antecedents >= 0, np.rint(thresholds * SCORE_SCALE)
    scores = np.rint(np.where(linked, scores, missed_scores) * SCORE_SCALE)
    # Each stays on its side of the threshold, so that `chained_at` changes nothing there.
    best, bounded = (
        np.where(linked, antecedents, missed),
        np.where(linked, np.maximum(scores, least), np.minimum(scores, least - 1)),
    )
    return {
        "chain": places[firsts],
        "antecedent": keys.take(pa.array(places[antecedents], mask=~linked)),
        "score": pa.array(scores.astype(np.uint16), mask=~linked),
        "best_link": pa.array(places[best], mask=best < 0),
        "best_score": pa.array(bounded.clip(min=0).astype(np.uint16), mask=best < 0),
    }


def chained_at(mentions: pa.Table, thresholds: Mapping[Kind, float]) -> pa.Table:
    """Returns the mentions of whole documents with the chains that their best links make at these thresholds.

    At the reader's own nothing changes. Nor does it for mentions that were stored without their best links.
    """
    if not thresholds or "best_link" not in mentions.column_names:
        return mentions
    least = pa.array([round(value * SCORE_SCALE) if value < 1 else SCORE_SCALE + 1 for value in thresholds.values()])
    holds = pc.greater_equal(mentions["best_score"], least.take(pc.index_in(mentions["kind"], pa.array(thresholds))))
    starts = pc.index_in(mentions["doc_id"], mentions["doc_id"])
    best = mentions["key"].take(pc.add(starts, mentions["best_link"]))
    links = {"antecedent": best, "score": pc.coalesce(mentions["score"], mentions["best_score"])}
    links = {
        name: pc.if_else(holds.is_null(), mentions[name], pc.if_else(holds, each, None)) for name, each in links.items()
    }
    earlier = pc.index_in(links["antecedent"], mentions["key"]).fill_null(-1).to_numpy()
    firsts = np.where(earlier < 0, np.arange(len(earlier)), earlier)
    while not np.array_equal(firsts, further := firsts[firsts]):
        firsts = further
    chains = pa.array(firsts - starts.to_numpy(), mask=mentions["chain"].is_null().to_numpy())
    return with_columns(mentions, SCHEMAS["mentions"], chain=chains, **links)
