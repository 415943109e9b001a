"""Lists the earlier mentions that a mention may refer back to, and what the words alone say of each such pair.

A mention has a bounded number of candidates, so time and memory grow with a document's length and not its square.
"""

import numpy as np

from pairedrl.model import reader_arrays as trait
from pairedrl.model.reader_arrays import NAME_WORDS, SIGN, Anchored
from pairedrl.vocabulary import KINDS

_NEAREST, _OPENING, _NAMESAKES = 56, 12, 4
CANDIDATES = _NEAREST + _OPENING + 3 * _NAMESAKES
_DISTANCES = (1.5 * np.log2(1 + np.arange(1025))).astype(np.uint8).clip(max=15)
_PAIRS_AT_ONCE = 1 << 16


def earlier_mentions(traits: np.ndarray, anchored: Anchored) -> np.ndarray:
    """Returns [mention, CANDIDATES], ascending and then -1.

    They are the nearest of its kind, those that open the document, and the last few with its word, name or initials.
    """
    count, kinds = len(anchored.words), anchored.kinds
    earlier = np.full((count, CANDIDATES), count, np.int32)
    for kind in range(len(KINDS)):
        rows = np.flatnonzero(kinds == kind)
        ranks, padded = np.arange(len(rows))[:, None], np.append(np.full(_NEAREST, count), rows)
        earlier[rows, :_NEAREST] = padded[ranks + np.arange(_NEAREST)]
        opening = rows[:_OPENING]  # Any that is among the nearest too is removed with the other repeats.
        earlier[rows, _NEAREST : _NEAREST + len(opening)] = np.where(opening < rows[:, None], opening, count)
    keys = np.sort(traits[[trait.WORD, trait.INITIALS, trait.OPENS], anchored.words[:, None]])
    mentions, slots = np.nonzero(np.diff(keys, prepend=0))
    groups = keys[mentions, slots] * len(KINDS) + kinds[mentions]
    order = groups.argsort(kind="stable")
    mentions, slots, groups = mentions[order], slots[order], groups[order]
    for step in range(1, _NAMESAKES + 1):
        later = np.flatnonzero(groups[step:] == groups[:-step]) + step
        earlier[mentions[later], -step - _NAMESAKES * slots[later]] = mentions[later - step]
    earlier.sort()
    earlier[:, 1:][earlier[:, 1:] == earlier[:, :-1]] = count
    earlier.sort()
    return np.where(earlier < count, earlier, -1)


def _features(one: np.ndarray, other: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Returns [feature, pair] from the earlier and the later mentions' traits. Each feature has its own range."""
    named = slice(0, -NAME_WORDS)
    has, other_has, equal = (
        each.view(np.uint8) for each in (one[named] > 0, other[named] > 0, one[named] == other[named])
    )
    same, both = equal & has, has & other_has
    word, modifier, quotation = same[trait.WORD], trait.MODIFIER, trait.QUOTATION
    in_later, in_earlier = (
        (a[trait.WORD] == b[-NAME_WORDS:]).any(0).view(np.uint8) for a, b in ((one, other), (other, one))
    )
    differ = (word == 0) & (one[trait.CASE] == other[trait.CASE]) & (one[trait.CASE] != SIGN)
    features = [
        (16, _DISTANCES.take(distances, mode="clip")),
        (6, np.minimum(other[trait.SENTENCE] - one[trait.SENTENCE], 5)),
        (6, 3 * same[trait.BEFORE] + word + same[trait.STEM]),
        (6, 3 * word + both[trait.BEFORE_IN_NAME] + same[trait.BEFORE_IN_NAME]),
        (4, both[trait.WHOLE] + same[trait.OPENS] + same[trait.WHOLE]),
        (4, 2 * in_later + in_earlier),
        (2, same[trait.INITIALS]),
        (5, 2 * has[quotation] + other_has[quotation] + same[quotation]),
        (4, word * ((has[modifier] | other_has[modifier]) + both[modifier] + same[modifier])),
        (4, one[trait.CASE] * differ),  # two different names, acronyms or numbers
        (3, both[trait.INITIALS] + same[trait.INITIALS]),
    ]
    starts = np.cumsum([0] + [size for size, _ in features[:-1]], dtype=np.uint8)
    return np.stack([values for _, values in features], dtype=np.uint8, casting="unsafe") + starts[:, None]


def pairs_of(traits: np.ndarray, anchors: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the earlier mention, the later one and a column of features for each of the candidates that is not -1."""
    present = candidates >= 0
    earlier, later = candidates[present].astype(np.int64), np.arange(len(anchors)).repeat(present.sum(1))
    by_mention, features = traits.take(anchors, 1), []
    for start in range(0, max(len(later), 1), _PAIRS_AT_ONCE):
        left, right = earlier[start : start + _PAIRS_AT_ONCE], later[start : start + _PAIRS_AT_ONCE]
        one, other = (by_mention.take(each, 1, mode="wrap") for each in (left, right))
        features.append(_features(one, other, anchors[right] - anchors[left]))
    return earlier, later, np.concatenate(features, 1)
