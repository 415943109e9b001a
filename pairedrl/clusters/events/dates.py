"""Chooses each event's date, or none.

It is offered each date that a mention may have and that of its first document, with their months. Two learnt
scores give the chances that an option is the date that a reader would note, and that it contradicts that date.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.accounts import Accounts, Features, Options, capped, days_in
from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.mentions.details import SURE
from pairedrl.pairs.events.profiles import NO_DAY
from pairedrl.storage.tables import concatenated, with_columns

_HARM, _LEAST_WORTH = 0.5, 0.1
"""An option is worth its first chance, less this multiple of its second. An event takes the best one worth enough."""
_GIVEN, _MOST_RISK = 0.3, 0.2
"""A date that no mention has with the first chance may be wrong with at most the second, and may not be a year."""
_LENGTHS = len("2024-03-05"), len("2024-03"), len("2024")
_LONGEST_GAP = 60


class Dates(NamedTuple):
    """Has a row for each event, which is null if its date is unknown."""

    dates: pa.Array
    rows: pa.Array
    """This is the account that gave the date."""
    starts: pa.Array
    ends: pa.Array
    """These are the offsets of the words that gave it. They are null for the date of a document."""


def _dates(datings: pa.Table) -> Dates:
    return Dates(*(datings[name].combine_chunks() for name in ("date", "row", "start", "end")))


def _datings(accounts: Accounts) -> pa.Table:
    """Returns the accounts' datings, and that of each first document. Each is repeated as its month and its year."""
    stated, firsts = accounts.datings, accounts.events.firsts
    written = {"date": accounts.headings["date"].take(firsts), "chance": np.zeros(len(firsts), np.uint8), "row": firsts}
    datings = concatenated(stated.schema, [stated, pa.table(written)])
    lengths, levels = pc.utf8_length(datings["date"]), []
    for level, length in enumerate(_LENGTHS):
        cut = with_columns(datings, datings.schema, date=pc.utf8_slice_codeunits(datings["date"], 0, length))
        cut = cut.append_column("is_whole", pc.equal(lengths, length)).append_column(
            "level", [np.full(len(cut), level)]
        )
        levels.append(cut.filter(pc.greater_equal(lengths, length)))
    return pa.concat_tables(levels)


class DateOptions:
    def __init__(self, accounts: Accounts, has_happened: np.ndarray) -> None:
        """What has happened is offered no date after its latest document."""
        datings = _datings(accounts)
        events, days = accounts.events.of_row[datings["row"].to_numpy()], days_in(datings["date"])
        latest = accounts.last_day[events]
        kept = ~(has_happened[events] & (latest != NO_DAY) & (days[:, 0] > latest))
        self.accounts, self.datings = accounts, (datings := datings.filter(kept))
        self.groups = Groups(events[kept], codes_of(datings["date"]))
        self.events, self.days, self.levels = (
            each[self.groups.firsts] for each in (events[kept], days[kept], datings["level"].to_numpy())
        )
        self.values = datings["date"].take(self.groups.firsts).combine_chunks()
        self.rows, self.chances = datings["row"].to_numpy(), datings["chance"].to_numpy() / SURE
        self.in_sentence = datings["in_sentence"].fill_null(False).to_numpy()
        self.is_stated = datings["start"].is_valid().to_numpy()

    def _support(self) -> Features:
        accounts, groups, rivals = self.accounts, self.groups, Groups(self.events, self.levels)
        documents, counts = accounts.documents[self.rows], accounts.document_counts[self.events]
        whole, found = self.chances * self.datings["is_whole"].to_numpy(), Features()
        sorts = {"any": self.chances, "near": self.chances * self.in_sentence, "stated": self.chances * self.is_stated}
        for name, chances in (sorts | {"whole": whole, "sure": whole**3}).items():
            votes, sums = groups.sum_of_best(chances, documents), groups.sum(chances)
            found |= {f"{name}_highest": groups.max(chances), f"{name}_votes": capped(votes)}
            found |= {f"{name}_documents": votes / counts, f"{name}_mean": sums / accounts.events.sizes[self.events]}
            found[f"{name}_share"] = sums / (rivals.sum(sums)[rivals.of_row] + 0.1)
        options, sums = Groups(self.events), groups.sum(whole)
        return found | {"behind": sums / (options.max(sums)[options.of_row] + 0.1)}

    def _timing(self) -> Features:
        """Compares each date with the days on which the event was reported, as past and as still to come."""
        accounts, events, (first, last) = self.accounts, self.events, self.days.T
        found = {"is_day": self.levels == 0, "is_month": self.levels == 1}
        is_past, is_ahead = (accounts.statuses[:, at] > 0.5 for at in (0, 1))
        never = np.iinfo(np.int32).max
        past = accounts.events.min(np.where(is_past & (accounts.written != NO_DAY), accounts.written, never))
        reports = {"first": accounts.first_day, "past": np.where(past == never, NO_DAY, past)}
        reports["ahead"] = accounts.events.max(np.where(is_ahead, accounts.written, NO_DAY))
        for name, days in reports.items():
            has = days[events] != NO_DAY
            before, after = (has * each.clip(0, _LONGEST_GAP) for each in (days[events] - last, first - days[events]))
            found |= {f"{name}_before": np.log1p(before), f"{name}_after": np.log1p(after)}
            found[f"{name}_same"] = has & (before + after == 0)
        sorts = {"happened": is_past, "planned": is_ahead, "minor": accounts.ranks[:, -1], "speech": accounts.is_speech}
        return found | {name: accounts.events.mean(each)[events] for name, each in sorts.items()}

    def _context(self) -> Features:
        """Weighs each date by the main events of the whole story, and by the event's own first reports."""
        accounts, groups, events = self.accounts, self.groups, self.accounts.events
        topics = accounts.topics[events.firsts][self.events]
        weights = groups.sum(self.chances * accounts.ranks[self.rows, :2].sum(1))
        same, story = (Groups(topics, each) for each in (codes_of(self.values), self.levels))
        is_first, datings = accounts.written == accounts.first_day[events.of_row], accounts.datings
        known = np.bincount(datings["row"].to_numpy(), datings["chance"].to_numpy(), len(is_first)) / SURE
        return {
            "story": same.sum(weights)[same.of_row] / (story.sum(weights)[story.of_row] + 1),
            "first_mean": groups.sum(self.chances * is_first[self.rows]) / events.sum(is_first)[self.events],
            "known": events.mean(known)[self.events],
            "span": np.log1p((accounts.last_day - accounts.first_day).clip(0, _LONGEST_GAP))[self.events],
        }

    def options(self) -> Options:
        features = self.accounts.sizes(self.events) | self._support() | self._timing() | self._context()
        return Options(self.events, self.values, features)


def dates_of(accounts: Accounts, has_happened: np.ndarray) -> Dates:
    offered = DateOptions(accounts, has_happened)
    options, groups = offered.options(), offered.groups
    wrong, is_given = options.chances("wrong_date"), options.features["whole_highest"] > _GIVEN
    is_safe = is_given | ((wrong < _MOST_RISK) & (offered.levels < len(_LENGTHS) - 1))
    worth = (options.chances("right_date") - _HARM * wrong) * is_safe
    best = Groups(offered.events).best(worth, -offered.days[:, 0], -offered.days[:, 1])
    best = best[worth[best] >= _LEAST_WORTH]
    is_likely = offered.chances >= groups.max(offered.chances)[groups.of_row] / 2
    giving = groups.best(is_likely, offered.in_sentence, offered.is_stated, offered.chances)[best]
    chosen = offered.datings.take(giving).take(
        pc.index_in(np.arange(len(accounts.events)), pa.array(offered.events[best]))
    )
    return _dates(chosen)


def stated_in_sentences(accounts: Accounts, dates: Dates) -> Dates:
    """Returns a row for each account, which is null unless its own sentence likely gives its event's date."""
    datings, rows = accounts.datings, accounts.datings["row"].to_numpy()
    is_same = pc.equal(datings["date"], dates.dates.take(accounts.events.of_row[rows]))
    datings = datings.filter(is_same).filter(pc.field("in_sentence") & (pc.field("chance") > SURE // 2))
    return _dates(datings.take(pc.index_in(np.arange(len(accounts.names)), datings["row"])))


def agreement(accounts: Accounts, dates: Dates) -> np.ndarray:
    """Returns for each account its chance of a date that agrees with its event's, less that of one that does not."""
    datings, rows = accounts.datings, accounts.datings["row"].to_numpy()
    theirs, ours = days_in(datings["date"]), days_in(dates.dates)[accounts.events.of_row[rows]]
    agrees = (theirs[:, 0] <= ours[:, 1]) & (ours[:, 0] <= theirs[:, 1])
    signs = np.where(agrees, 1, -1) * (ours[:, 0] != NO_DAY)
    return np.bincount(rows, signs * datings["chance"].to_numpy(), len(accounts.names)) / SURE
