"""Chooses each event's date among those that its mentions may have, or none."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.events.accounts import Accounts, Options, capped, days_in
from pairedrl.clusters.events.groups import Groups, codes_of
from pairedrl.mentions.details import SURE
from pairedrl.pairs.events.profiles import NO_DAY

_LEAST, _LEAST_MONTH = 0.5, 0.7
"""A date needs the first chance. If none has it, a month is given whose days have the second together."""
_MONTH = len("2024-03")
_LONGEST_GAP = 60


class Dates(NamedTuple):
    """Has a row for each event, which is null if its date is unknown."""

    dates: pa.Array
    rows: pa.Array
    """This is the account that gave the date."""
    words: pa.StructArray
    """This is that account's `Dating`."""


class DateOptions:
    def __init__(self, accounts: Accounts, has_happened: np.ndarray) -> None:
        """What has happened is offered no date after its latest document."""
        rows, datings = accounts.listed("dates")
        events, days = accounts.events.of_row[rows], days_in(datings.field("date"))
        latest = accounts.last_day[events]
        kept = ~(has_happened[events] & (latest != NO_DAY) & (days[:, 0] > latest))
        self.accounts, self.rows, self.datings = accounts, rows[kept], datings.filter(kept)
        self.groups = Groups(events[kept], codes_of(self.datings.field("date")))
        self.events, self.days = events[kept][self.groups.firsts], days[kept][self.groups.firsts]
        self.values = self.datings.field("date").take(self.groups.firsts)
        self.chances = self.datings.field("chance").to_numpy() / SURE
        self.in_sentence = self.datings.field("in_sentence").to_numpy(zero_copy_only=False)
        self.is_stated = self.datings.field("start").is_valid().to_numpy(zero_copy_only=False)
        self.months = Groups(self.events, codes_of(pc.utf8_slice_codeunits(self.values, 0, _MONTH)))

    def _support(self) -> dict[str, np.ndarray]:
        accounts, groups, rivals, found = self.accounts, self.groups, Groups(self.events), dict[str, np.ndarray]()
        documents, counts = accounts.documents[self.rows], accounts.document_counts[self.events]
        sorts = {"any": self.chances, "near": self.chances * self.in_sentence, "stated": self.chances * self.is_stated}
        for name, chances in sorts.items():
            votes = groups.sum_of_best(chances, documents)
            found |= {f"{name}_highest": groups.max(chances), f"{name}_votes": capped(votes)}
            found |= {
                f"{name}_documents": votes / counts,
                f"{name}_share": votes / (rivals.sum(votes)[rivals.of_row] + 0.1),
            }
        sums = groups.sum(self.chances)
        total = rivals.sum(sums)[rivals.of_row]
        return found | {
            "mean": sums / accounts.events.sizes[self.events],
            "share": sums / (total + 0.1),
            "behind": sums / (rivals.max(sums)[rivals.of_row] + 0.1),
            "month_share": self.months.sum(sums)[self.months.of_row] / (total + 0.1),
        }

    def _timing(self) -> dict[str, np.ndarray]:
        """Compares each date with the days on which the event was reported, as past and as still to come."""
        accounts, events, (first, last) = self.accounts, self.events, self.days.T
        found = {"is_day": first == last, "is_year": last - first > 31}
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
        return found | {"happened": accounts.events.mean(accounts.statuses[:, 0])[events]}

    def options(self) -> Options:
        return Options(self.events, self.values, self.accounts.sizes(self.events) | self._support() | self._timing())


def dates_of(accounts: Accounts, has_happened: np.ndarray) -> Dates:
    offered = DateOptions(accounts, has_happened)
    chances, months = offered.options().chances("date"), offered.months
    best = Groups(offered.events).best(chances, -offered.days[:, 0], -offered.days[:, 1])
    is_sure = chances[best] >= _LEAST
    is_kept = is_sure | (months.sum(chances)[months.of_row[best]] >= _LEAST_MONTH)
    values = offered.values.take(best)
    values = pc.if_else(is_sure, values, pc.utf8_slice_codeunits(values, 0, _MONTH))
    is_likely = offered.chances >= offered.groups.max(offered.chances)[offered.groups.of_row] / 2
    giving = offered.groups.best(is_likely, offered.in_sentence, offered.is_stated, offered.chances)[best]
    places = pc.index_in(np.arange(len(accounts.events)), pa.array(np.where(is_kept, offered.events[best], -1)))
    return Dates(
        values.take(places), pa.array(offered.rows[giving]).take(places), offered.datings.take(giving).take(places)
    )
