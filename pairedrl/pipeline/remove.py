"""Runs `remove`. It needs no model, and reads no other document again."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pairedrl.errors import InputError
from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.pipeline.withdrawing import set_aside_without, withdraw
from pairedrl.runs.leftovers import other_files_warnings
from pairedrl.runs.lookup import text_digests
from pairedrl.runs.manifest import Increment
from pairedrl.runs.publishing import commit_run
from pairedrl.runs.removed import once_removed
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import ADDING
from pairedrl.storage.lease import Lease
from pairedrl.storage.tables import distinct, rows_of


class Removed(NamedTuple):
    run: Run
    documents: int
    earlier: int
    """So many of those that were named had been removed already."""
    undated: int
    """So many documents have no date, and so are never before one."""
    warnings: list[str]


@dataclass(frozen=True)
class RemoveJob:
    opened: Run
    """This is the run as it was before the job had its lease."""
    named: Mapping[str, str] = field(default_factory=dict)
    """Each of these ids has the place where it was given."""
    before: str | None = None
    """The documents that are dated before this day go too."""
    model: str | None = None
    """It is only for an upgrade."""

    @property
    def work(self) -> Location:
        return self.opened.location / "work"

    @property
    def is_small(self) -> bool:
        if not self.opened.is_current:
            return self.opened.manifest.input.documents <= SMALL_JOB_DOCUMENTS
        return len(self.named) + len(self._expired(self.opened)[0]) <= SMALL_JOB_DOCUMENTS

    def _expired(self, run: Run) -> tuple[set[str], int]:
        """Also counts the documents without a date. One that has only a month or a year goes once all of it is past."""
        if not (day := self.before):
            return set(), 0
        dates = dict(row for rows in run.tables("articles") for row in rows_of(rows, "doc_id", "date"))
        expired = {doc_id for doc_id, date in dates.items() if date and date < day[: len(date)]}
        return expired, sum(not date and doc_id not in self.named for doc_id, date in dates.items())

    def held(self, run: Run) -> set[str]:
        """Returns the named documents that the run has. Raises for one that it never had."""
        ids = distinct(text_digests(run, doc_id=list(self.named))["doc_id"]).intersection(self.named)
        lacking = self.named.keys() - ids
        lacking -= once_removed(run, lacking)
        if unknown := [id for id in self.named if id in lacking]:
            others = f", nor {len(unknown) - 1:,} more of these ids" if len(unknown) > 1 else ""
            raise InputError(
                f"{self.named[unknown[0]]}: the run has no document {unknown[0]!r}{others}, so nothing was removed; "
                f"give a doc_id from {run.location / 'articles'}"
            )
        return ids

    def run(self, executor: Executor, lease: Lease) -> Removed:
        """Removes the documents, and commits the run. `lease` is that of `self.work`."""
        started, work, stored = time.monotonic(), self.work / ADDING, Run.open(self.opened.location)
        named = self.held(stored)
        executor.check(self.work)
        expired, undated = self._expired(run := upgraded(stored, self.model, work, executor))
        set_aside, warnings = None, list[str]()
        if ids := named | expired:
            withdrawal, set_aside = withdraw(run, ids, work, executor), set_aside_without(stored, ids)
            run, warnings = withdrawal.settle(withdrawal.run, work, executor)
            seconds = round(time.monotonic() - started, 1)
            increment = Increment("remove", documents=len(ids), seconds=seconds, stage_seconds=executor.timing())
            run = run.with_fields(set_aside=len(set_aside)).with_increment(increment)
        run = commit_run(run, stored, lease, executor, set_aside, erasing=True)
        executor.warn(*(warnings := warnings + other_files_warnings(run)))
        return Removed(run, len(ids), len(self.named) - len(named), undated, warnings)
