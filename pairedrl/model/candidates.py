"""Lists the earlier mentions that a mention may refer back to, and what the words alone say of each such pair.

A mention has a bounded number of candidates, so time and memory grow with a document's length and not its square.
"""

from itertools import accumulate

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from pairedrl.model import reader_arrays as trait
from pairedrl.model.reader_arrays import NAME_WORDS, SIGN, Anchored
from pairedrl.vocabulary import KINDS

_NEAREST, _OPENING, _NAMESAKES = 56, 12, 4
_LAST, _LIKEST, _MENTIONS_AT_ONCE = 4, 16, 1024
CANDIDATES = _NEAREST + _OPENING + 3 * _NAMESAKES


def earlier_mentions(traits: np.ndarray, anchored: Anchored) -> np.ndarray:
    """Returns [mention, CANDIDATES], ascending and then -1.

    They are the nearest of its kind, those that open the document, and the last few with its word, name or initials.
    """
    kinds = anchored.kinds
    earlier = np.full((len(kinds), CANDIDATES), -1, np.int32)
    for kind in range(len(KINDS)):
        rows = np.flatnonzero(kinds == kind)
        padded = np.concatenate([np.full(_NEAREST, -1), rows], dtype=np.int32)
        earlier[rows, :_NEAREST] = sliding_window_view(padded, _NEAREST)[:-1]
        opening = rows[:_OPENING]  # Any that is among the nearest too is removed with the other repeats.
        earlier[rows, _NEAREST : _NEAREST + len(opening)] = np.where(opening < rows[:, None], opening, -1)
    keys = np.sort(traits[anchored.words[:, None], [trait.WORD, trait.INITIALS, trait.OPENS]])
    mentions, slots = np.nonzero(np.diff(keys, prepend=0))
    groups = keys[mentions, slots] * len(KINDS) + kinds[mentions]
    order = groups.argsort(kind="stable")
    mentions, slots, groups = mentions[order], slots[order], groups[order]
    for step in range(1, _NAMESAKES + 1):
        later = np.flatnonzero(groups[step:] == groups[:-step]) + step
        earlier[mentions[later], -step - _NAMESAKES * slots[later]] = mentions[later - step]
    # As unsigned numbers, the gaps sort last.
    earlier.view(np.uint32).sort()
    earlier[:, 1:][earlier[:, 1:] == earlier[:, :-1]] = -1
    earlier.view(np.uint32).sort()
    return earlier


def worth_linking(earlier: np.ndarray, vectors: np.ndarray, in_full: np.ndarray) -> np.ndarray:
    """Tells which candidates the link head reads: the last few, and those whose vectors are most like the mention's.

    The mentions `in_full` keep all of theirs, since a pronoun's vector says little.
    """
    cosines, present, units = np.zeros(earlier.shape, np.float32), earlier >= 0, torch.from_numpy(vectors).float()
    for at in range(0, len(earlier), _MENTIONS_AT_ONCE):
        rows = slice(at, min(at + _MENTIONS_AT_ONCE, len(earlier)))
        is_listed = np.zeros(rows.stop, bool)
        is_listed[earlier[rows]] = True
        products = (units[rows] @ units[: rows.stop][is_listed].T).numpy()
        cosines[rows] = np.take_along_axis(products, (is_listed.cumsum() - 1)[earlier[rows]], 1)
    cosines[np.arange(CANDIDATES) >= present.sum(1, keepdims=True) - _LAST] = np.inf
    cosines[~present] = -np.inf
    kept = cosines >= np.partition(cosines, -_LAST - _LIKEST)[:, -_LAST - _LIKEST, None]
    kept[in_full] = True
    return np.asarray(kept & present)


def pair_features(one: Tensor, other: Tensor) -> Tensor:
    """Returns [pair, feature] from the earlier and the later mentions' traits. Each feature has its own range."""
    has, other_has, gaps = (one > 0).T.int(), (other > 0).T.int(), (other - one).T
    same, both = has * (gaps == 0), has * other_has
    word, modifier, quotation, case = same[trait.WORD], trait.MODIFIER, trait.QUOTATION, one[:, trait.CASE]
    sides = (one, other), (other, one)
    in_later, in_earlier = ((a[:, trait.WORD, None] == b[:, -NAME_WORDS:]).any(1) for a, b in sides)
    features = [
        (16, (1.5 * (1 + gaps[trait.POSITION]).double().log2()).clamp(max=15).int()),
        (6, gaps[trait.SENTENCE].clamp(max=5)),
        (6, 3 * same[trait.BEFORE] + word + same[trait.STEM]),
        (6, 3 * word + both[trait.BEFORE_IN_NAME] + same[trait.BEFORE_IN_NAME]),
        (4, both[trait.WHOLE] + same[trait.OPENS] + same[trait.WHOLE]),
        (4, 2 * in_later + in_earlier),
        (2, same[trait.INITIALS]),
        (5, 2 * has[quotation] + other_has[quotation] + same[quotation]),
        (4, word * ((has[modifier] | other_has[modifier]) + both[modifier] + same[modifier])),
        (4, case * ((word == 0) & (gaps[trait.CASE] == 0) & (case != SIGN))),  # different names, acronyms or numbers
        (3, both[trait.INITIALS] + same[trait.INITIALS]),
    ]
    starts = accumulate([0, *(size for size, _ in features[:-1])])
    return torch.stack([values + start for (_, values), start in zip(features, starts, strict=True)], 1).long()
