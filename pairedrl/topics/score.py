"""Holds the learnt score for stories, which is stored as plain data, and says what its two parts see.

The first part gives each term of a document a weight. The second decides whether two groups of documents are one story.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pairedrl.text.terms import IN_TITLE, NAME, NUMBER, PLACE, TERMS, hashed

SCORE_FILE = Path(__file__).with_name("score.json")
ORDINARY_FILE = Path(__file__).with_name("ordinary_words.json")
"""It says of each word that is common in the news of any year how many of 1,000 articles have it."""
TERM_FEATURES = "count", "ordinary", "common", "share", "name", "number", "title", "place", "focus"
MERGE_FEATURES = (
    *("bias", "cosine", "tighter", "looser", "shorter", "longer", "smaller", "larger", "closeness", "looseness"),
    *("gap", "days_apart", "undated", "undated_grown", "undated_grown_likeness", "focused"),
)
_RARE = 0.01
"""Below this share of the documents, a rarer word is hardly more telling."""
_WIDESPREAD = 0.25
_FOCUSED = 0.8, 1.1
"""A feed that one or two people dominate stays below the first focus. Most single stories reach the second."""
_LEAST_COSINE = 1e-4
_GROWN = 3, 8
"""From the first of these sizes to the second, a group comes to show what its story is about."""
_FRESH_DAYS = 4
"""Fewer days apart say no more, since unrelated stories share their days too."""
_LONGEST_GAP, _MOST_DAYS_APART = 60, 365
"""More days count no more, so that a piece which looks back on a story can still join it."""


@cache
def ordinary_shares() -> np.ndarray:
    """Returns for every term the share of the articles that have it in ordinary news."""
    words, shares = json.loads(ORDINARY_FILE.read_text()), np.zeros(TERMS, np.float32)
    shares[hashed(words)] = np.array(list(words.values())) / 1000
    return shares


def focus_of(ordinary: np.ndarray, named: np.ndarray) -> float:
    """Tells how much a corpus is about one thing, from the shares of its documents that have each term as a name.

    A name in most articles says little in a general feed. In a collection on one story, it is what holds that together.
    """
    return float(np.log1p(np.maximum(named - 2 * ordinary - _WIDESPREAD, 0).sum(dtype=float)))


def term_features(
    counts: np.ndarray, marks: np.ndarray, ordinary: np.ndarray, shares: np.ndarray, focus: float
) -> np.ndarray:
    """Returns a row for each term of a document. `shares` of the corpus have it, and `ordinary` of any news."""
    logarithms = np.log(np.maximum(counts, 1.0)), np.log1p(ordinary / _RARE) / 2, np.log1p(shares / _RARE) / 2
    flags = (marks & flag > 0 for flag in (NAME, NUMBER, IN_TITLE))
    places = np.minimum(marks // PLACE, 10) / 4
    return np.column_stack([*logarithms, shares, *flags, places, np.full(len(counts), focus)])


def _log(cosines: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(cosines, _LEAST_COSINE))


class Traits(NamedTuple):
    """Describes some groups of documents by sums over their members, so that merging two groups adds them up."""

    documents: np.ndarray
    brevity: np.ndarray
    """A document adds one over the root of its number of terms."""
    dated: np.ndarray
    days: np.ndarray
    squared_days: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray, days: np.ndarray) -> "Traits":
        """Describes single documents by their numbers of terms and their days, which are NaN where unknown."""
        known = np.nan_to_num(days)
        return cls(np.ones(len(days)), np.maximum(terms, 1) ** -0.5, 1.0 * np.isfinite(days), known, known**2)

    def take(self, rows: np.ndarray) -> "Traits":
        return Traits(*(each[rows] for each in self))

    def period(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the mean and the standard deviation of each group's days."""
        mean, square = (each / np.maximum(self.dated, 1) for each in (self.days, self.squared_days))
        return mean, np.sqrt(np.maximum(square - mean**2, 0))


def _time_features(ones: Traits, others: Traits) -> dict[str, np.ndarray]:
    """A gap between two periods parts two stories. The days between members stop a subject from growing for years."""
    (one, one_spread), (other, other_spread) = ones.period(), others.period()
    is_dated = (ones.dated > 0) & (others.dated > 0)
    gap = np.abs(one - other) - np.sqrt(3) * (one_spread + other_spread)  # Evenly spread days reach so far.
    apart = np.sqrt((one - other) ** 2 + one_spread**2 + other_spread**2)
    return {
        "gap": is_dated * np.log1p(gap.clip(0, _LONGEST_GAP)),
        "days_apart": is_dated * np.log(apart.clip(_FRESH_DAYS, _MOST_DAYS_APART) / _FRESH_DAYS),
        "undated": ~is_dated,
    }


def merge_features(
    cosines: np.ndarray, cohesions: np.ndarray, ones: Traits, others: Traits, focus: float
) -> np.ndarray:
    """Returns a row for each pair of groups, from the mean cosine between them and the two mean cosines inside them.

    A size enters as one over its root, so a thousand articles look much like fifty. Reprints count as about one.
    """
    sizes = np.array([ones.documents, others.documents])
    smallness = np.maximum(sizes**-0.5, cohesions**2)
    brevity = np.log(np.array([ones.brevity, others.brevity]) / sizes)
    merged = ((cohesions * sizes**2).sum(axis=0) + 2 * cosines * sizes.prod(axis=0)) / sizes.sum(axis=0) ** 2
    columns = {"bias": np.ones(len(cosines)), "cosine": _log(cosines), "looseness": 1 / merged}
    columns["closeness"] = cosines / np.sqrt(cohesions.prod(axis=0))
    columns |= {"tighter": _log(cohesions.max(axis=0)), "looser": _log(cohesions.min(axis=0))}
    columns |= {"shorter": brevity.max(axis=0), "longer": brevity.min(axis=0)}
    columns |= {"smaller": smallness.max(axis=0), "larger": smallness.min(axis=0)} | _time_features(ones, others)
    # Without dates, two grown groups may be an event and its like of another year. Two parts of one story have about
    # the cosine between them that two different members of either have.
    columns["undated_grown"] = columns["undated"] * np.interp(columns["smaller"] ** -2, _GROWN, (0, 1))
    inside = _log((cohesions * sizes - 1) / np.maximum(sizes - 1, 1)).mean(axis=0)
    columns["undated_grown_likeness"] = columns["undated_grown"] * (columns["cosine"] - inside)
    # These three keep the subjects of a feed from growing without end, which a collection on one story does not need.
    columns["focused"] = np.full(len(cosines), np.interp(focus, _FOCUSED, (0, 1)))
    for name in ("days_apart", "undated_grown", "undated_grown_likeness"):
        columns[name] = columns[name] * (1 - columns["focused"])
    return np.column_stack([columns[name] for name in MERGE_FEATURES])


@dataclass(frozen=True)
class StoryScore:
    hidden: np.ndarray
    """It has a row for each of TERM_FEATURES, and a last one for the biases."""
    output: np.ndarray
    merging: np.ndarray
    """It has a weight for each of MERGE_FEATURES. Two groups are one story if their weighted sum is above 0."""

    def term_weights(self, features: np.ndarray) -> np.ndarray:
        """The weights are rounded, so that none depends on which rows were computed with it."""
        logarithms = np.tanh(features @ self.hidden[:-1] + self.hidden[-1]) @ self.output
        return np.asarray(np.exp(logarithms.round(4)), np.float32)

    def stored(self) -> str:
        rows = dict(zip([*TERM_FEATURES, "bias", "output"], [*self.hidden, self.output], strict=True))
        terms = ",\n".join(f'  "{name}": {row.round(4).tolist()}' for name, row in rows.items())
        merging = json.dumps(dict(zip(MERGE_FEATURES, self.merging.round(4).tolist(), strict=True)))
        return f'{{\n"terms": {{\n{terms}\n}},\n"merging": {merging}\n}}\n'


@cache
def shipped() -> StoryScore:
    terms, merging = map(json.loads(SCORE_FILE.read_text()).get, ("terms", "merging"))
    hidden = [terms[name] for name in (*TERM_FEATURES, "bias")]
    return StoryScore(np.array(hidden), np.array(terms["output"]), np.array([merging[each] for each in MERGE_FEATURES]))
