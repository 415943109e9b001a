"""Describes each event in one row, by the vote of its mentions."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import EVENTS, STORED_EVENTS, names_of
from pairedrl.clusters.titles import typicality
from pairedrl.mentions.times import shared
from pairedrl.storage.tables import looked_up, rows_of, table_of, with_columns
from pairedrl.text.english.pronouns import is_pronoun

_MOST_PARTICIPANTS = 8
_NEAR_DAYS = 60
_LEAST_VOTES = 0.2
"""A participant needs this share of the leader's votes. In a large cluster, a lone vote is mostly a mistake."""
_VOTED = pa.schema(map(EVENTS.field, ["description", "date", "date_source", "place", "participants", "is_speech"]))


class Account(NamedTuple):
    """Holds what one mention says of its event."""

    doc_id: str
    written: str | None
    """This is the document's date."""
    sentence: str
    date: str | None
    place: str | None
    participants: list[str]
    borrowed: bool
    is_speech: bool


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def voted_date(said: Sequence[tuple[str, str]]) -> str | None:
    """Votes on a date from pairs of a document and a date that it gives, the earliest document first.

    The date wins that most documents agree with, and "March" agrees with "5 March". Of dates that tie, what they
    have in common wins; if that is nothing, the earliest report.
    """
    counts = Counter(date for _, date in dict.fromkeys(said))
    if len(counts) < 2:
        return next(iter(counts), None)
    finest = [date for date in counts if not any(other != date and other.startswith(date) for other in counts)]
    support = {date: sum(counts[each] for each in {date, date[:7], date[:4]}) for date in finest}
    best = [date for date in finest if support[date] == max(support.values())]
    return shared(min(best), max(best)) or best[0]


@lru_cache(1 << 14)
def _day(date: str | None) -> int | None:
    """Returns a date's ordinal day, or None for a date that is less exact than a month."""
    return datetime.fromisoformat(f"{date}-15"[:10]).toordinal() if date and len(date) > 4 else None


def _voters(accounts: list[Account], date: str | None) -> list[Account]:
    """Returns the mentions that have a say. A cluster can hold look-alike events from different years, so one with
    another date has none, and neither has one written long before or after the reports that give the date.
    """
    dating = [each for each in accounts if date and each.date and _agree(date, each.date)]
    days = set(filter(None, [_day(date), *(_day(each.written) for each in dating or accounts[:1])]))

    def is_near(day: int | None) -> bool:
        return not (day and days) or any(abs(day - each) <= _NEAR_DAYS for each in days)

    return dating + [each for each in accounts if not each.date and is_near(_day(each.written))]


def _voted_participants(voters: list[Account]) -> list[str]:
    """Ranks the participants. Those of the mentions that give the date come first, so that a row's date and its main
    participant fit. Borrowed ones count only if no mention has any among its arguments.
    """
    voters = [each for each in voters if each.participants and not each.borrowed] or voters
    votes = Counter(entity for each in voters for entity in each.participants)
    dated = Counter(entity for each in voters if each.date for entity in each.participants)
    least = _LEAST_VOTES * max(votes.values(), default=0)
    kept = [entity for entity, count in votes.items() if entity in dated or count >= least]
    return sorted(kept, key=lambda entity: (-dated[entity], -votes[entity]))[:_MOST_PARTICIPANTS]


def _describe(accounts: list[Account]) -> tuple[Any, ...]:
    accounts.sort(key=lambda each: (each.written is None, each.written or "", each.doc_id))
    date = voted_date([(each.doc_id, each.date) for each in accounts if each.date])
    voters = _voters(accounts, date)
    participants = _voted_participants(voters)
    places = Counter(each.place for each in voters if each.place).most_common(1)

    scores = typicality([each.sentence for each in voters])
    telling = [
        (each.date is not None, sum(main in each.participants for main in participants[:2]), score)
        for each, score in zip(voters, scores, strict=True)
    ]
    written = accounts[0].written
    return (
        voters[telling.index(max(telling))].sentence,
        date or written,
        "text" if date else "document" if written else None,
        places[0][0] if places else None,
        participants,
        2 * sum(each.is_speech for each in accounts) > len(accounts),
    )


def _only(account: Account) -> tuple[Any, ...]:
    """Returns what `_describe` would for a single mention, which is all that most events have, but faster."""
    source = "text" if account.date else "document" if account.written else None
    date = account.date or account.written
    return account.sentence, date, source, account.place, account.participants, account.is_speech


def _participants(notes: pa.Table, clusters: pa.ChunkedArray, mentions: pa.Table, summary: pa.Table) -> list[list[str]]:
    """Returns the entities of each note's actors, except those named only by a pronoun. `clusters` are the notes'.

    An event among the actors stands for the main participant of one of its other mentions in that document.
    """
    actors = notes["actors"].combine_chunks()
    owners = pc.list_parent_indices(actors)
    named = names_of(pa.table({"doc_id": notes["doc_id"].take(owners), "mention_id": actors.flatten()}))
    theirs = mentions.take(pc.index_in(named, names_of(mentions))).append_column("owner", owners)
    theirs = theirs.append_column("label", looked_up(theirs["cluster_id"], summary["cluster_id"], summary["label"]))
    found: list[list[str]] = [[] for _ in range(len(notes))]
    for owner, entity, label in rows_of(theirs, "owner", "entity_id", "label"):
        if entity and entity not in found[owner] and not is_pronoun(label):
            found[owner].append(entity)
    if len(events := theirs.filter(pc.field("kind") == "event")):
        noted = zip(notes["doc_id"].to_pylist(), clusters.to_pylist(), found, strict=True)
        mains = {(doc_id, cluster): entities[:1] for doc_id, cluster, entities in reversed(list(noted)) if entities}
        for owner, doc_id, cluster in rows_of(events, "owner", "doc_id", "cluster_id"):
            found[owner] = list(dict.fromkeys(mains.get((doc_id, cluster), []) + found[owner]))
    return found


def events_of(mentions: pa.Table, summary: pa.Table, notes: pa.Table) -> pa.Table:
    """Builds the table of events from the mentions, clusters and notes of whole topics."""
    is_event = pc.field("kind") == "event"
    events, members = summary.filter(is_event), mentions.filter(is_event)
    if not len(events):
        return STORED_EVENTS.empty_table()
    headings, notes = notes.filter(notes["mention_id"].is_null()), notes.filter(notes["mention_id"].is_valid())
    numbers = pc.index_in(members["cluster_id"], events["cluster_id"]).to_numpy()
    members = members.take(np.argsort(numbers, kind="stable"))
    notes = notes.take(pc.index_in(names_of(members), names_of(notes)))
    columns = [
        notes["doc_id"].to_pylist(),
        looked_up(notes["doc_id"], headings["doc_id"], headings["date"]).to_pylist(),
        *(notes[name].to_pylist() for name in ("text", "date", "place")),
        _participants(notes, members["cluster_id"], mentions, summary),
        *(notes[name].to_pylist() for name in ("borrowed", "is_speech")),
    ]
    accounts, ends = list(map(Account, *columns)), np.bincount(numbers).cumsum().tolist()
    rows = [
        _describe(accounts[start:end]) if end - start > 1 else _only(accounts[start])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    voted = dict(zip(_VOTED.names, table_of(rows, _VOTED).columns, strict=True))
    worded = members.group_by("cluster_id", use_threads=False).aggregate([("text", "distinct")])
    wordings = looked_up(events["cluster_id"], worded["cluster_id"], worded["text_distinct"])
    return with_columns(events, STORED_EVENTS, **voted, wordings=wordings)
