"""Builds the table of events."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.accounts import Accounts
from pairedrl.clusters.events.dates import Dates, agreement, dates_of, stated_in_sentences
from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.clusters.events.importance import importance_options
from pairedrl.clusters.events.participants import participants_of
from pairedrl.clusters.events.statuses import statuses_of
from pairedrl.clusters.tables import EVIDENCE, STORED_EVENTS
from pairedrl.clusters.titles import typicality
from pairedrl.storage.tables import distinct, looked_up, with_columns
from pairedrl.vocabulary import STATUSES

_DIGITS = 6
_LONG_SENTENCE = 300
_LEAST_PLACE = 0.1
"""A place must be given by this share of an event's mentions."""


def _telling(accounts: Accounts, statuses: pa.Array, dating: np.ndarray) -> np.ndarray:
    """Rates each account's sentence. A good one is typical, prominent and short, and shows the status and the date."""
    groups, texts = accounts.events, accounts.notes["text"]
    typical = np.zeros(len(texts))
    for start, end in pairwise([*groups.firsts.tolist(), len(texts)]):
        if end - start > 1:
            typical[start:end] = typicality(texts[start:end].to_pylist())
    typical /= groups.max(typical)[groups.of_row] + 1e-9
    chosen = pc.index_in(statuses, pa.array(STATUSES)).fill_null(0).to_numpy()[groups.of_row]
    telling = accounts.statuses[np.arange(len(texts)), chosen] + accounts.ranks[:, :2].sum(1)
    is_long = pc.utf8_length(texts).to_numpy() > _LONG_SENTENCE
    return np.asarray((telling + typical + 0.5 * (dating - is_long)).round(_DIGITS))


def _places(accounts: Accounts) -> pa.Array:
    """Returns the commonest wording of each event's place."""
    places, events = accounts.column("place"), accounts.events
    same = Groups(events.of_row, codes_of(places))
    votes = same.sizes[same.of_row] * places.is_valid().to_numpy(zero_copy_only=False)
    best = events.best(votes)
    return places.take(pa.array(best, mask=votes[best] < _LEAST_PLACE * events.sizes))


def accounts_of(mentions: pa.Table, summary: pa.Table, notes: pa.Table) -> tuple[pa.Table, Accounts]:
    """Returns the rows of `summary` that are events, and their accounts."""
    events, members = (each.filter(pc.field("kind") == "event") for each in (summary, mentions))
    return events, Accounts(members, events["cluster_id"], notes)


def events_of(mentions: pa.Table, summary: pa.Table, notes: pa.Table) -> pa.Table:
    """Builds it from the mentions, clusters and notes of whole topics."""
    if "event" not in distinct(summary["kind"]):
        return STORED_EVENTS.empty_table()
    events, accounts = accounts_of(mentions, summary, notes)
    statuses, texts = statuses_of(accounts), accounts.column("text")
    dates = dates_of(accounts, pc.equal(statuses, "happened").fill_null(False).to_numpy(zero_copy_only=False))
    stated, fitting = stated_in_sentences(accounts, dates), agreement(accounts, dates)
    telling = _telling(accounts, statuses, fitting + stated.rows.is_valid().to_numpy(zero_copy_only=False))
    people = participants_of(accounts, mentions, summary, telling, fitting)
    best = accounts.events.best(telling + 0.5 * people.shown.clip(max=2).round(_DIGITS))
    dates = Dates(*(pc.coalesce(ours.take(best), others) for ours, others in zip(stated, dates, strict=True)))
    bounds = people.events.searchsorted(np.arange(len(events) + 1))
    is_dated = dates.dates.is_valid().to_numpy(zero_copy_only=False)
    sentences = texts.take(pa.array(people.rows, mask=people.rows == best[people.events]))
    evidence = pa.StructArray.from_arrays(
        [accounts.names.take(people.rows), people.mentions, sentences, people.sureness.round(_DIGITS)],
        fields=list(EVIDENCE),
    )
    worded = mentions.group_by("cluster_id", use_threads=False).aggregate([("text", "distinct")])
    return with_columns(
        events,
        STORED_EVENTS,
        description=texts.take(best),
        description_mention=accounts.names.take(best),
        date=dates.dates,
        date_source=pc.if_else(
            pa.array(is_dated, mask=~is_dated), pc.if_else(dates.starts.is_valid(), "text", "document"), None
        ),
        date_mention=accounts.names.take(dates.rows),
        date_start=dates.starts,
        date_end=dates.ends,
        first_reported=accounts.headings["date"].take(accounts.events.firsts),
        status=statuses,
        importance=importance_options(accounts, is_dated, np.diff(bounds) > 0).chances("importance").round(_DIGITS),
        place=_places(accounts),
        participants=pa.ListArray.from_arrays(bounds, people.entities),
        roles=pa.ListArray.from_arrays(bounds, people.roles),
        evidence=pa.ListArray.from_arrays(bounds, evidence),
        is_speech=accounts.events.mean(accounts.is_speech) > 0.5,
        wordings=looked_up(events["cluster_id"], worded["cluster_id"], worded["text_distinct"]),
    )
