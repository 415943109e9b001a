"""Finds what a corpus marks. Where it never marks a sort of mention, its silence is no evidence against one."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pairedrl.mentions.reader.anchors import PERSONAL_PRONOUNS, is_possessor
from pairedrl.mentions.reader.layout import Layout
from pairedrl.model.reader_arrays import ENTITY, EVENT, PHRASE, Anchored
from pairedrl.schema import Mention
from pairedrl.vocabulary import KINDS, TYPES, Kind

UNKNOWN = -1
POSSESSOR = "possessors"
_SELDOM, _ENOUGH = 0.3, 10
_TYPE_NAMES = {
    "person": "person|per|human_part_per",
    "organization": "organi[sz]ation|org|human_part_org",
    "place": "place|loc|gpe|fac|location|loc_.*|human_part_gpe",
    "time": "time|date|time_.*",
    "speech": "speech|spe|.*action_reporting",
}
_VAGUE_TYPES = "human_part_(generic|met|veh|fac)"


def type_of(mention: Mention) -> int:
    """Returns its place among the reader's types for its kind, from the names in ECB+, GUM, MEANTIME and ACE."""
    if not mention.type or re.fullmatch(_VAGUE_TYPES, name := mention.type.lower()):
        return UNKNOWN
    ours = enumerate(TYPES[mention.kind][1:], 1)
    return next((place for place, each in ours if re.fullmatch(_TYPE_NAMES[each], name)), 0)


def sorts_of(layout: Layout) -> list[str | None]:
    """Gives each word the sort of mention that some corpora leave out: a pronoun's form, or POSSESSOR."""
    forms = (form.lower() for form in layout.forms)
    return [
        form if form in PERSONAL_PRONOUNS else POSSESSOR if is_possessor(layout, word) else None
        for word, form in enumerate(forms)
    ]


@dataclass(frozen=True)
class Conventions:
    kinds: tuple[Kind, ...]
    unmarked: frozenset[str]
    """The sorts that it seldom marks, as TNE does "his"."""

    @classmethod
    def of(cls, documents: Iterable[tuple[Layout, Anchored, np.ndarray]]) -> "Conventions":
        """Learns them from documents, each with its anchors and the words that lie in its annotated ranges."""
        kinds: set[int] = set()
        seen: Counter[str | None] = Counter()
        marked: Counter[str | None] = Counter()
        for layout, anchored, annotated in documents:
            sorts = sorts_of(layout)
            kinds.update(anchored.kinds.tolist())
            seen.update(sorts[word] for word in np.flatnonzero(annotated))
            marked.update(sorts[word] for word in set(anchored.words.tolist()) if annotated[word])
        unmarked = (
            sort for sort, count in seen.items() if sort and count >= _ENOUGH and marked[sort] < _SELDOM * count
        )
        return cls(tuple(KINDS[kind] for kind in sorted(kinds)), frozenset(unmarked))

    @property
    def outputs(self) -> dict[Kind, int]:
        """Returns the output of the anchor head that each kind teaches."""
        return {kind: EVENT if kind == "event" else ENTITY if "event" in self.kinds else PHRASE for kind in self.kinds}

    def judged(self, layout: Layout, annotated: np.ndarray) -> np.ndarray:
        """Tells which words would be marked if they anchored a mention."""
        return annotated & np.array([sort not in self.unmarked for sort in sorts_of(layout)], bool)
