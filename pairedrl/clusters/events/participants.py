"""Chooses each event's participants, gives each its role, and puts the main one first."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.accounts import Accounts, Options, capped, matrix_of
from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.clusters.labels import names_given
from pairedrl.clusters.tables import names_of
from pairedrl.names.name import plain_type
from pairedrl.storage.tables import looked_up
from pairedrl.text.english.pronouns import is_pronoun
from pairedrl.vocabulary import EVENT_ROLES, PARTICIPATIONS

_MOST = 8
_LEAST_VOTES = 0.2
"""A participant needs this share of the leader's votes. In a large cluster, a lone vote is mostly a mistake."""
_OF_VOTES = 0.1
"""The score has learnt only which name is the main one. So the share of the votes counts too, with this weight."""
_PLACE = EVENT_ROLES.index("place")


class Participants(NamedTuple):
    """Has a row for each participant, in the order of the events."""

    events: np.ndarray
    entities: pa.Array
    roles: pa.Array
    rows: np.ndarray
    """This is the account that best shows it taking part."""
    mentions: pa.Array
    """This is its own mention there."""
    sureness: np.ndarray
    """This is the share of the event's documents that have it take part, and less if that account is in doubt."""
    shown: np.ndarray
    """It has a number for each account: how surely that has the event's first two participants."""


def _flags(column: pa.ChunkedArray, is_so: Callable[[Any], object]) -> np.ndarray:
    """Asks a function about each distinct text."""
    distinct = pc.unique(column)
    flags = np.array([bool(is_so(each)) for each in distinct.to_pylist()], bool)
    return np.asarray(flags[pc.index_in(column, distinct).to_numpy()])


def _is_of_type(wanted: str, type: str | None) -> bool:
    return plain_type(type) == wanted


class ParticipantOptions:
    def __init__(self, accounts: Accounts, mentions: pa.Table, summary: pa.Table) -> None:
        """An entity that only pronouns name is offered to no event."""
        rows, parts = accounts.listed("parts")
        names = names_of(
            pa.table({"doc_id": accounts.notes["doc_id"].take(rows), "mention_id": parts.field("mention_id")})
        )
        theirs = mentions.take(pc.index_in(names, names_of(mentions)))
        labels = looked_up(theirs["cluster_id"], summary["cluster_id"], summary["label"])
        kept = theirs["entity_id"].is_valid().to_numpy() & _flags(labels, lambda each: each and not is_pronoun(each))
        self.accounts, self.rows = accounts, rows[kept]
        self.names, self.mentions = names.filter(kept), theirs.filter(kept)
        self.roles, events = matrix_of(parts.field("roles"), len(EVENT_ROLES))[kept], accounts.events.of_row[self.rows]
        self.chances = self.roles[:, :_PLACE].sum(1)
        self.groups = Groups(events, codes_of(self.mentions["entity_id"]))
        self.events, self.values = events[self.groups.firsts], self.mentions["entity_id"].take(self.groups.firsts)
        self.votes = self.groups.sum_of_best(self.chances, self.rows)
        self.gives_name = np.array([each is not None for each in names_given(self.mentions)], bool)
        named = self.mentions["cluster_id"], mentions.filter(pc.field("name") != "")["cluster_id"]
        self.is_named = self.groups.max(pc.is_in(*named).to_numpy() | self.gives_name)

    def options(self) -> Options:
        accounts, groups, rivals = self.accounts, self.groups, Groups(self.events)
        features = accounts.sizes(self.events) | {"is_named": self.is_named, "highest": groups.max(self.chances)}
        documents, counts = accounts.documents[self.rows], accounts.document_counts[self.events]
        for role, chances in zip(("any", *EVENT_ROLES), (self.chances, *self.roles.T), strict=True):
            votes = groups.sum_of_best(chances, documents)
            features |= {f"{role}_documents": votes / counts, f"{role}_votes": capped(groups.sum(chances))}
            features[f"{role}_share"] = votes / (rivals.sum(votes)[rivals.of_row] + 0.1)
        for name in ("person", "organization", "place"):
            features[name] = groups.mean(_flags(self.mentions["type"], partial(_is_of_type, name)))
        named = self.votes * self.is_named
        features["among_named"] = named / (rivals.max(named)[rivals.of_row] + 0.1)
        features["is_speech"] = accounts.events.mean(accounts.is_speech)[self.events]
        return Options(self.events, self.values.combine_chunks(), features)

    def taking_part(self) -> np.ndarray:
        """Tells which options do. Nobody acts in an earthquake, so an event without anyone takes its named place."""
        groups, rivals = self.groups, Groups(self.events)
        takes_part = (groups.max(self.chances) > 0.5) & (
            self.votes >= _LEAST_VOTES * rivals.max(self.votes)[rivals.of_row]
        )
        is_scene = self.is_named & (groups.max(self.roles[:, _PLACE]) > 0.5)
        return np.asarray(takes_part | (is_scene & ~rivals.max(takes_part)[rivals.of_row]))


def participants_of(
    accounts: Accounts, mentions: pa.Table, summary: pa.Table, telling: np.ndarray, fitting: np.ndarray
) -> Participants:
    """The two arrays rate each account's sentence, and from -1 to 1 how well its date fits its event's."""
    offered = ParticipantOptions(accounts, mentions, summary)
    groups, events, kept = offered.groups, offered.events, np.flatnonzero(offered.taking_part())
    options = offered.options()
    leading = options.chances("participant") * offered.is_named + _OF_VOTES * options.features["any_share"]
    kept = kept[np.lexsort((groups.firsts[kept], -options.features["agent_share"][kept], -leading[kept], events[kept]))]
    places = np.arange(len(kept)) - events[kept].searchsorted(events[kept])
    kept, is_main = kept[places < _MOST], np.isin(groups.of_row, kept[places < 2])
    roles = np.stack(list(map(groups.sum, offered.roles.T)), 1).argmax(1).clip(max=len(PARTICIPATIONS) - 1)
    worth = offered.roles.sum(1) + 0.7 * offered.gives_name + telling[offered.rows]
    best = groups.best(offered.roles[np.arange(len(worth)), roles[groups.of_row]] > 0.5, worth)[kept]
    shares = (
        groups.sum_of_best(offered.roles.sum(1), accounts.documents[offered.rows]) / accounts.document_counts[events]
    )
    return Participants(
        events[kept],
        offered.values.take(kept).combine_chunks(),
        pa.array(PARTICIPATIONS).take(roles[kept]),
        offered.rows[best],
        offered.names.take(best),
        (shares[kept] * offered.roles[best].sum(1) ** 2 * (1 + fitting[offered.rows[best]].clip(-1, 0))).clip(max=1),
        np.bincount(offered.rows, offered.chances * is_main, len(accounts.names)),
    )
