"""Shapes the mentions that the reader finds, so that each name is the head of one entity mention.

That mention has its anchor in the name and ends with it, and no other entity mention over the name's last word is as
short. The `names` here are the rows of `Scores.names`.
"""

import numpy as np

from pairedrl.model.finding import Found, Limits, entity_chances, extents
from pairedrl.model.reader_arrays import APART, ARTICLE, ENTITY, EVENT, SIGN, SMALL, Anchored, Edges
from pairedrl.model.segments import ranges
from pairedrl.vocabulary import TYPES

_OTHER, _PERSON = map(TYPES["entity"].index, ("other", "person"))
_FAINT = 0.15
"""Below this chance, a word shows no sign of being an anchor."""


def _name_of(names: np.ndarray, words: int) -> np.ndarray:
    """Returns each word's row in `names`, or -1."""
    rows, sizes = np.full(words, -1), names[:, 1] - names[:, 0] + 1
    rows[ranges(names[:, 0], sizes)] = np.arange(len(names)).repeat(sizes)
    return rows


def _anchor(cases: list[int], chances: list[float], marks: list[list[bool]], label: int) -> int | None:
    """Returns the place of a name's anchor among its words, or None if the name is to have no entity mention."""
    anchors = [at for at, mark in enumerate(marks) if mark[ENTITY]]
    if label == _OTHER and any(mark[EVENT] for mark in marks):
        # On the event's own word, the entity can later be folded into the event.
        return max(anchors, key=lambda at: (marks[at][EVENT], chances[at]), default=None)
    if label != _PERSON and SMALL in cases[1:]:  # "University of Texas" would otherwise be linked to "Texas".
        anchors = [at for at in anchors if at < cases.index(SMALL, 1)] or anchors
    words = [at for at, case in enumerate(cases) if case != SIGN]
    best = max(reversed(anchors or words), key=chances.__getitem__)
    if anchors or chances[best] >= _FAINT:
        return best
    return None if label == _OTHER else words[-1]


def anchors_with_names(
    anchored: Anchored, names: np.ndarray, cases: np.ndarray, chances: np.ndarray, limits: Limits
) -> Anchored:
    """Leaves one entity anchor in each name, and no event's. A name of the type `other` may be an event, or nothing."""
    marks, entity = np.zeros((len(cases), 2), bool), entity_chances(chances, limits)
    marks[anchored] = True
    for first, last, label in names.tolist():
        words = slice(first, last + 1)
        best = _anchor(cases[words].tolist(), entity[words].tolist(), marks[words].tolist(), label)
        marks[words, ENTITY] = False
        marks[words, EVENT] &= label == _OTHER
        if best is not None:
            marks[first + best, ENTITY] = True
    return Anchored(*np.nonzero(marks))


def _own_start(edges: Edges, name_of: np.ndarray, name: list[int], first: int) -> int:
    """Returns where a name's own mention starts, which is at `first` or later. It may keep titles and "the"."""
    start, _, label = name
    if label == _PERSON and start > first and edges.before_names[start - 1] == ARTICLE:
        return start
    while start > first and (name_of[start - 1] >= 0 or edges.before_names[start - 1] != APART):
        start -= 1
    return start


def _mended(
    edges: Edges, found: dict[Found, int], anchored: Anchored, names: np.ndarray, name_of: np.ndarray
) -> dict[Found, int]:
    """Undoes what trimming has done to names: it may take the full stop of "Inc.", or cut a name at a bracket."""
    spans, inside = {row: mention for mention, row in found.items()}, name_of[anchored.words]
    at_end = name_of[edges.ends.searchsorted([end for _, end, _ in found])].tolist()
    for ((start, _, kind), row), name in zip(found.items(), at_end, strict=True):
        if name not in (-1, inside[row]):
            spans[row] = start, int(edges.ends[anchored.words[row]]), kind
    own = np.flatnonzero((anchored.kinds == ENTITY) & (inside >= 0))
    starts, ends = edges.starts[names[inside[own], 0]].tolist(), edges.ends[names[inside[own], 1]].tolist()
    for row, start, end in zip(own.tolist(), starts, ends, strict=True):
        spans[row] = min(start, spans[row][0]) if row in spans else start, end, ENTITY
    return {spans[row]: row for row in sorted(spans)}


def extents_with_names(
    edges: Edges,
    sentences: np.ndarray,
    anchored: Anchored,
    reaches: list[np.ndarray],
    names: np.ndarray,
    added: np.ndarray,
) -> dict[Found, int]:
    """Does as `extents`, but no mention takes in part of a name. `added` tells which anchors only a name has given."""
    if not len(names):
        return extents(edges, sentences, anchored, reaches)
    words, entities, name_of = anchored.words, anchored.kinds == ENTITY, _name_of(names, len(sentences))
    before, after = np.where(edges.is_alone[words], 0, reaches)
    firsts, lasts, inside = words - before, words + after, name_of[words]
    at_first, at_last = name_of[firsts], name_of[lasts]
    firsts = np.where(entities & (at_first >= 0), names[at_first, 0], firsts)
    firsts = np.where(~entities & (at_first >= 0) & (at_first != inside), names[at_first, 1] + 1, firsts)
    lasts = np.where((at_last >= 0) & (at_last != inside), words, lasts)
    own = np.flatnonzero(entities & (inside >= 0))
    lasts[own] = names[inside[own], 1]
    for row, name in zip(own.tolist(), names[inside[own]].tolist(), strict=True):
        firsts[row] = name[0] if added[row] else _own_start(edges, name_of, name, firsts[row])
    # Inside a longer mention, as in "the Trump campaign", the words before a name belong to the longer one.
    covers = np.bincount(ranges(firsts[entities], (lasts - firsts + 1)[entities]), minlength=len(sentences))
    firsts[own] = np.where(covers[lasts[own]] > 1, names[inside[own], 0], firsts[own])
    found = extents(edges, sentences, anchored, [words - firsts, lasts - words])
    return _mended(edges, found, anchored, names, name_of)
