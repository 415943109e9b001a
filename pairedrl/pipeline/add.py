"""The whole of `add`. It reads only the new documents, and of the run only what they are compared with."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pairedrl.config import ResolveConfig
from pairedrl.documents.dates import count_dated, date_warnings
from pairedrl.documents.inputs import HeldInput, Input
from pairedrl.documents.language import language_warnings
from pairedrl.documents.parts import Documents
from pairedrl.documents.sifting import sift
from pairedrl.errors import InputError
from pairedrl.pairs.models import Model
from pairedrl.pipeline.increments import timing, with_increment, with_sample
from pairedrl.pipeline.joining import Joined, Joining
from pairedrl.pipeline.known import GIVEN, compare, kept_texts_note
from pairedrl.pipeline.plan import Plan, date_order
from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS, places_of
from pairedrl.pipeline.settle import settle
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.describing import described
from pairedrl.runs.publishing import commit_run, enter_documents, set_aside_in
from pairedrl.runs.register import Index
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint
from pairedrl.storage.lease import Lease
from pairedrl.storage.owned import discard
from pairedrl.topics.choice import choose_topics, topics_from_file

RECALLED = 32


class Added(NamedTuple):
    run: Run
    increment: dict[str, Any] | None
    """As the manifest lists it; None if no document was new."""
    skipped: int
    set_aside: list[str]
    warnings: list[str]


def _summed(earlier: dict[str, Any], **more: int) -> dict[str, Any]:
    return earlier | {key: earlier.get(key, 0) + count for key, count in more.items()}


@dataclass(frozen=True)
class AddJob:
    opened: Run
    """As it was before the job had its lease."""
    config: ResolveConfig
    model: Model
    input: Input

    @property
    def work(self) -> Location:
        return self.opened.location / "work"

    @property
    def is_small(self) -> bool:
        upgrading = 0 if self.opened.is_living else self.opened.manifest["input"]["documents"]
        return isinstance(self.input, HeldInput) and self.input.census.documents + upgrading <= SMALL_JOB_DOCUMENTS

    def _new_documents(self, run: Run, work: Location, executor: Executor) -> tuple[Documents, int]:
        """They are stored in the run only once none of them is at fault. Also counts those that it has already."""
        given = self.input.store(work / GIVEN, work, executor)
        skipped, extracted, changed = compare(run, given, work, executor)
        faults = [f"{self.input.name}, document {each!r}: the run has this id with another text" for each in changed]
        if faults and not self.config.input.skip_invalid:
            others = f", and so for {len(faults) - 1:,} more" * (len(faults) > 1)
            raise InputError(f"{faults[0]}{others}; give it a new id, or leave it out with --skip-invalid")
        topics = topics_from_file(self.config.topics_file).fixed if self.config.topics_file else {}
        order = date_order(self.config, given.census, run.manifest.get("date_order"))
        parts = sift(given.groups(), run.parts("register"), run.location / "documents", work, executor, topics, order)
        enter_documents(run.location, (part.file("documents") for part in parts), given.set_aside + faults)
        new = replace(given, parts=parts, set_aside=given.set_aside + faults)
        choose_topics(self.input.name, new.census, run.manifest["config"]["topics"])
        notes = [f"{self.input.name} holds no document"] * (not given.parts)
        if extracted:
            notes.append(kept_texts_note(extracted))
        if topics and (blank := new.census.without_topic):
            notes.append(
                f"{self.config.topics_file}: has no topic for {blank:,} new documents, so theirs are predicted"
            )
        notes += date_warnings(new.census.dates, given.census.lacking, order, self.config.input.date_order)
        return replace(new, notes=given.notes + notes), skipped

    def _counting(self, run: Run, plan: Plan, joined: Joined) -> Run:
        """With all in its manifest that counts documents."""
        manifest, census, rounds = run.manifest, plan.census, joined.scored.rounds
        places = [*manifest["input"].get("places", []), *places_of(self.input, self.config)]
        finder = "detector" if plan.detector else "reader"
        found = manifest[finder] or (plan.detector and {"name": plan.detector.name})
        boilerplate = _summed(
            manifest.get("boilerplate", {}),
            documents=joined.boilerplate.documents,
            characters=joined.boilerplate.characters,
        )
        return run.with_values(
            input=_summed(manifest["input"], documents=census.documents) | {"places": list(dict.fromkeys(places))},
            thresholds=plan.thresholds,
            boilerplate=boilerplate | {"example": boilerplate.get("example") or joined.boilerplate.example},
            scored=_summed(
                manifest["scored"],
                sentences=sum(each.segments for each in joined.increment.segments.sizes.values()),
                sentence_pairs=sum(each.passes for each in rounds),
                mention_pairs=sum(each.mention_pairs for each in rounds),
            ),
            **{finder: found and _summed(found, documents=census.unmarked)},
        )

    def _add(
        self, run: Run, documents: Documents, work: Location, executor: Executor
    ) -> tuple[Run, dict[str, Any], list[str]]:
        joining = Joining(run, self.config, self.model, RECALLED, self.config.predict.max_documents, merges=True)
        plan = joining.plan(self.input.name, documents)
        executor.check(self.work, plan.needed_by_workers, [each.fetch_encoder for each in plan.networks])
        marked = joining.mark(documents, work, executor)
        warnings = plan.warnings + language_warnings(
            marked.documents, work, executor, only_unmarked=not self.model.is_shipped
        )
        run = with_sample(run, marked.documents, executor)
        joined = joining.join(plan, marked, Index.of(run), run.location / "documents", work, executor)
        run = joined.increment.store(self._counting(run, plan, joined), executor, run.next_increment)
        run, members, retired = settle(run, joined.drafts, work, executor)
        mentions = sum(each.mentions for each in joined.increment.segments.sizes.values())
        dated = count_dated(plan.census.dates, None)  # Those that needed an order have their ISO form by now.
        facts = {"documents": plan.census.documents, "dated": dated, **joined.placed, "mentions": mentions}
        added = run.manifest["added"] + [part.name for part in documents.parts]
        run = run.with_values(fingerprint=fingerprint(run.manifest["fingerprint"], joined.scored.name), added=added)
        return run, facts | {"in_known_clusters": members, "retired": retired}, warnings

    def run(self, executor: Executor, lease: Lease) -> Added:
        """`lease` is that of `self.work`."""
        started, work, stored = time.monotonic(), self.work / "adding", Run.open(self.opened.location)
        if stored.birth != self.opened.birth:
            raise InputError(f"{stored.location}: was resolved anew while this job started; repeat it")
        executor.check(self.work)
        run = upgraded(stored, self.model, work, executor)
        documents, skipped = self._new_documents(run, work, executor)
        increment, warnings = None, list(dict.fromkeys(documents.notes))
        if documents.parts:
            grown, facts, warnings = self._add(run, documents, work, executor)
            run = described(grown, run, work, executor)
            run = with_increment(run, "add", input=self.input.name, **facts, **timing(started, executor))
            increment = run.manifest["increments"][-1]
        for warning in warnings:
            executor.progress.say(f"warning: {warning}")
        set_aside = list(dict.fromkeys(set_aside_in(stored) + documents.set_aside)) if documents.set_aside else None
        run = run.with_values(set_aside=len(set_aside)) if set_aside else run
        run = commit_run(run, stored, lease, executor, set_aside)
        discard(work, work)
        return Added(run, increment, skipped, documents.set_aside, warnings)
