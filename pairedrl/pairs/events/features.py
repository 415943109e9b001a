"""Describes pairs of event mentions, part by part. A pair's features depend on its two documents alone.

No feature depends on which of the two mentions comes first.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pairedrl.mentions.details import SURE
from pairedrl.pairs.events.bags import BAGS, TERM_BITS
from pairedrl.pairs.events.profiles import NO_DAY, Traits
from pairedrl.pairs.neighbours import LENGTH, directions, dots, membership
from pairedrl.pairs.table import chains_of, vectors_of
from pairedrl.text import vectors as bags
from pairedrl.vocabulary import KINDS, MENTION_STATUSES, RANKS, ROLES

Features = dict[str, np.ndarray]
"""A name is that of a part, a full stop, and what is measured."""
PARTS = {"trigger": "cosine"} | dict.fromkeys(ROLES, "words") | {"sentence": "sentence", "article": "sentence"}
"""Each part has the feature that best shows how well it matches."""
_LONGEST_GAP = 60
"""More days count no more, so that a piece which looks back over years still finds the old event."""
_SHARPNESS = 12
_QUERIES_AT_ONCE, _MOST_KEPT = 4096, 1 << 22
_OF_THE_TRIGGER = [name for name in Traits._fields if name.startswith(("is_", "ends_", "follows_"))]


def _ordered(name: str, ones: np.ndarray, others: np.ndarray) -> Features:
    return {f"{name}_least": np.minimum(ones, others), f"{name}_most": np.maximum(ones, others)}


def _gap(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Returns the days between two columns of [first, last], which is 0 where they overlap or one is unknown."""
    days = np.maximum(ones[:, 0] - others[:, 1], others[:, 0] - ones[:, 1]).clip(0, _LONGEST_GAP)
    return np.asarray(days * ((ones[:, 0] != NO_DAY) & (others[:, 0] != NO_DAY)))


class Events:
    """Holds the event mentions of some whole documents, in the order of their segments."""

    def __init__(
        self,
        vectors: np.ndarray,
        profiles: pa.StructArray,
        chains: np.ndarray,
        segments: np.ndarray,
        documents: np.ndarray,
    ) -> None:
        self.vectors, self._profiles = directions(vectors.astype(np.float32)), profiles
        self.groups = {
            name: np.unique(each, return_inverse=True)[1]
            for name, each in {"chain": chains, "segment": segments, "document": documents}.items()
        }
        columns = profiles.field("traits").flatten().to_numpy().reshape(-1, len(Traits._fields)).T
        self.traits: dict[str, np.ndarray] = dict(zip(Traits._fields, columns, strict=True))
        self._pooled = {name: directions(membership(each) @ self.vectors) for name, each in self.groups.items()}
        opening = self.vectors / (1 + self.traits["sentence"][:, None]).astype(np.float32)
        self._leads = directions(membership(self.groups["document"]) @ opening)
        self._pooled_bags: dict[tuple[str, str], sparse.csr_matrix] = {}

    @classmethod
    def of(cls, table: pa.Table) -> "tuple[np.ndarray, np.ndarray, np.ndarray, Events] | None":
        """Reads the voting events of some segments, if any. They follow their places, segments and chains."""
        lists = table["mentions"].combine_chunks()
        mentions = lists.flatten()
        voters = np.flatnonzero(mentions.field("votes").to_numpy(zero_copy_only=False))
        ours = mentions.field("kind").to_numpy()[voters] == KINDS.index("event")
        if not len(places := voters[ours]):
            return None
        segments, chains = pc.list_parent_indices(lists).to_numpy()[places], chains_of(mentions)[places]
        profiles, documents = table["profiles"].combine_chunks().flatten(), table["document"].to_numpy()[segments]
        return places, segments, chains, cls(vectors_of(table)[ours], profiles, chains, segments, documents)

    @cached_property
    def _bags(self) -> dict[str, sparse.csr_matrix]:
        lists = self._profiles.field("terms")
        rows = pc.list_parent_indices(lists).to_numpy()
        places, terms = divmod(lists.flatten().to_numpy(), 1 << TERM_BITS)
        weights = self._profiles.field("weights").flatten().to_numpy().astype(np.float32)
        vocabulary, terms = np.unique(terms, return_inverse=True)
        shape, chosen = (len(lists), len(vocabulary)), (places == at for at in range(len(BAGS)))
        matrices = (sparse.csr_matrix((weights[each], (rows[each], terms[each])), shape) for each in chosen)
        found = dict(zip(BAGS, matrices, strict=True))
        return found | {"around": found["sentence"] + found["names"]}

    def _bag(self, name: str, group: str = "") -> sparse.csr_matrix:
        """Returns unit rows: one for each mention, or for each group of this sort."""
        if (name, group) not in self._pooled_bags:
            counts = self._bags[name] if not group else (membership(self.groups[group]) @ self._bags[name]).sqrt()
            counts.sort_indices()
            self._pooled_bags[name, group] = bags.unit_rows(counts)
        return self._pooled_bags[name, group]

    def _overlap(self, left: np.ndarray, right: np.ndarray, name: str, group: str = "") -> np.ndarray:
        rows = self._bag(name, group)
        if not group:
            return bags.dots(rows, left, right)
        pairs, which = np.unique(
            self.groups[group][left] * rows.shape[0] + self.groups[group][right], return_inverse=True
        )
        return np.asarray(bags.dots(rows, *np.divmod(pairs, rows.shape[0]))[which])

    def _crossed(self, left: np.ndarray, right: np.ndarray, one: str, other: str) -> Iterator[np.ndarray]:
        """Yields the overlap of one mention's bag with the other's other bag, in both directions."""
        for ours, theirs in (left, right), (right, left):
            yield bags.dots(self._bag(one), ours, theirs, self._bag(other))

    def _filled(self, left: np.ndarray, right: np.ndarray, name: str) -> np.ndarray:
        has = (np.diff(self._bags[name].indptr) > 0).astype(int)
        return np.asarray(has[left] + has[right])

    def _cosine(self, left: np.ndarray, right: np.ndarray, group: str) -> np.ndarray:
        return dots(self._pooled[group], self.groups[group][left], self.groups[group][right])

    def _rivals(self, asking: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Returns [2, pair]: the highest cosine of one mention in the other's document, and a soft form of that."""
        codes = self.groups["document"][asked] * len(self.vectors) + asking
        if self._known_rivals is None:
            codes, which = np.unique(codes, return_inverse=True)
            return self._new_rivals(codes)[:, which]
        is_known, known = self._known_rivals
        missing = np.zeros(len(is_known), bool)
        missing[codes] = ~is_known[codes]
        if len(new := np.flatnonzero(missing)):
            known[:, new], is_known[new] = self._new_rivals(new), True
        return known[:, codes]

    @cached_property
    def _known_rivals(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Has room for each mention in each document, unless the topic is too large for that."""
        size = len(self._members) * len(self.vectors)
        return (np.zeros(size, bool), np.empty((2, size))) if size <= _MOST_KEPT else None

    def _new_rivals(self, codes: np.ndarray) -> np.ndarray:
        documents = self.groups["document"]
        (theirs, queries), found = np.divmod(codes, len(self.vectors)), np.empty((2, len(codes)))
        cuts = np.union1d(np.flatnonzero(np.diff(theirs)) + 1, np.arange(0, len(codes), _QUERIES_AT_ONCE))
        for rows in np.split(np.arange(len(codes)), cuts[1:]):
            document, asking = theirs[rows[0]], queries[rows]
            members, own = self._members[document], np.flatnonzero(documents[asking] == document)
            products = self.vectors[members] @ self.vectors.take(asking, 0).T
            products[members.searchsorted(asking[own]), own] = -(LENGTH**2)
            found[0, rows] = products.max(axis=0) / LENGTH**2
            products *= np.float32(_SHARPNESS / LENGTH**2)
            found[1, rows] = np.log(np.exp(products, out=products).sum(axis=0, dtype=float)) / _SHARPNESS
        return found

    @cached_property
    def _members(self) -> list[np.ndarray]:
        documents = self.groups["document"]
        return np.split(np.argsort(documents, kind="stable"), np.cumsum(np.bincount(documents))[:-1])

    @cached_property
    def stated(self) -> np.ndarray:
        """Returns [mention, 2]: the first and last day of the date that it states."""
        return np.stack([self.traits["first_day"], self.traits["last_day"]], 1)

    @cached_property
    def _of_chain(self) -> np.ndarray:
        """Returns `stated`, where a mention without a date has the first that its chain states."""
        chains, dated = self.groups["chain"], np.flatnonzero(self.stated[:, 0] != NO_DAY)
        days = np.full((chains.max() + 1, 2), NO_DAY)
        numbers, firsts = np.unique(chains[dated], return_index=True)
        days[numbers] = self.stated[dated[firsts]]
        return np.where(self.stated != NO_DAY, self.stated, days[chains])

    def _trigger(self, left: np.ndarray, right: np.ndarray, cosines: np.ndarray) -> Features:
        chains, lemmas = self.groups["chain"], np.log(self.traits["same_lemma"])
        sizes = np.log(np.bincount(chains))[chains]
        found = {"cosine": cosines, "chain_cosine": self._cosine(left, right, "chain")}
        found |= {name: self._overlap(left, right, name) for name in ("lemma", "stem")}
        found |= {
            "chain_stems": self._overlap(left, right, "stem", "chain"),
            "one_chain": chains[left] == chains[right],
        }
        found |= _ordered("chain", sizes[left], sizes[right]) | _ordered("repeats", lemmas[left], lemmas[right])
        for name in (*MENTION_STATUSES, *RANKS[:2]):
            found |= _ordered(name, self.traits[name][left] / SURE, self.traits[name][right] / SURE)
        return found | {name: self.traits[name][left] + self.traits[name][right] for name in _OF_THE_TRIGGER}

    def _role(self, left: np.ndarray, right: np.ndarray, role: str) -> Features:
        filled = self._filled(left, right, role)
        found = {"both": filled == 2, "one": filled == 1, "words": self._overlap(left, right, role)}
        if role in ("arg0", "arg1"):
            found |= _ordered("in_sentence", *self._crossed(left, right, role, "around"))
            found["chain_words"] = self._overlap(left, right, role, "chain")
        if role == "arg1":
            found["as_arg0"] = np.maximum(*self._crossed(left, right, "arg1", "arg0"))
        return found

    def _time(self, left: np.ndarray, right: np.ndarray) -> Features:
        stated, written = self._of_chain, self.traits["written"][:, None].repeat(2, 1)
        has, is_dated = stated[:, 0] != NO_DAY, written[:, 0] != NO_DAY
        gap, likely = _gap(stated[left], stated[right]), np.where(has[:, None], stated, written)
        age = np.log1p(_gap(stated, written))
        guessed, chances = (
            np.stack([self.traits["likely_first"], self.traits["likely_last"]], 1),
            self.traits["likely_chance"] / SURE,
        )
        both, apart = np.minimum(chances[left], chances[right]), _gap(guessed[left], guessed[right])
        # What one article dates cannot have been reported as past by an earlier one.
        early = [
            chances[ours]
            * self.traits["happened"][theirs]
            / SURE
            * is_dated[theirs]
            * (written[theirs, 0] < guessed[ours, 0])
            for ours, theirs in ((left, right), (right, left))
        ]
        return _ordered("guessed", chances[left], chances[right]) | {
            "same_guess": both * (apart == 0),
            "other_guess": both * (apart > 0),
            "guesses_apart": both * np.log1p(apart),
            "reported_before": np.maximum(*early),
            "one_date": has[left] ^ has[right],
            "same_date": has[left] & has[right] & (gap == 0),
            "dates_apart": np.log1p(gap),
            "undated": ~(is_dated[left] & is_dated[right]),
            "articles_apart": np.log1p(_gap(written[left], written[right])),
            "likely_apart": np.log1p(_gap(likely[left], likely[right])),
            "age": np.maximum(age[left], age[right]),
            "calendar_words": self._overlap(left, right, "calendar"),
            "both_calendar": self._filled(left, right, "calendar") == 2,
        }

    def _sentence(self, left: np.ndarray, right: np.ndarray) -> Features:
        names = "phrase", "before", "after", "near", "sentence", "names", "numbers"
        found = {name: self._overlap(left, right, name) for name in names}
        found |= {f"both_{name}": self._filled(left, right, name) == 2 for name in ("names", "numbers")}
        found |= {f"chain_{name}": self._overlap(left, right, name, "chain") for name in ("near", "names")}
        found |= _ordered("near_in_other", *self._crossed(left, right, "sentence", "near"))
        segments, crowd = self.groups["segment"], np.log(self.traits["events_in_sentence"])
        found |= {"cosine": self._cosine(left, right, "segment"), "is_one": segments[left] == segments[right]}
        return found | {"events": crowd[left] + crowd[right]}

    def _article(self, left: np.ndarray, right: np.ndarray, cosines: np.ndarray) -> Features:
        documents, places = self.groups["document"], np.log1p(self.traits["sentence"])
        is_one, sizes = documents[left] == documents[right], np.log(self.traits["events_in_document"])
        found = {"cosine": self._cosine(left, right, "document"), "is_one": is_one}
        found |= {name: self._overlap(left, right, name, "document") for name in ("sentence", "names")}
        ones, others = cosines - self._rivals(left, right), cosines - self._rivals(right, left)
        found |= _ordered("behind_best", ones[0], others[0]) | _ordered("share", ones[1], others[1])
        found |= _ordered("place", places[left], places[right]) | {"events": sizes[left] + sizes[right]}
        found["lead_cosine"] = dots(self._leads, documents[left], documents[right])
        for name, theirs in {"own_lead": (left, right), "other_lead": (right, left)}.items():
            sides = zip((left, right), theirs, strict=True)
            found |= _ordered(name, *(dots(self.vectors, rows, documents[of], self._leads) for rows, of in sides))
        distance = np.log1p(abs(self.traits["sentence"][left] - self.traits["sentence"][right]))
        return found | {"distance": distance * is_one}

    def features(self, left: np.ndarray, right: np.ndarray) -> Features:
        """Describes at least one pair."""
        cosines = dots(self.vectors, left, right)
        parts = {"trigger": self._trigger(left, right, cosines)} | {
            role: self._role(left, right, role) for role in ROLES
        }
        parts["time"] |= self._time(left, right)
        parts |= {"sentence": self._sentence(left, right), "article": self._article(left, right, cosines)}
        return {f"{part}.{name}": values for part, found in parts.items() for name, values in found.items()}
