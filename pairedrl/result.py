"""What `Resolver.resolve` returns, and `Result.open` loads."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pyarrow as pa

from pairedrl.answers.brief import choice
from pairedrl.answers.brief.entries import brief, iso_day
from pairedrl.answers.choosing.statuses import SHOWN, Statuses
from pairedrl.answers.explain import Explanation, explain
from pairedrl.answers.finding import LIMIT, Found, find
from pairedrl.answers.report.content import Content
from pairedrl.answers.report.groups import ranked
from pairedrl.answers.report.page import PageFile
from pairedrl.answers.report.passages import shortened
from pairedrl.answers.rewriting.texts import WITHOUT_READER, resolved_texts
from pairedrl.clusters.entities.counts import ENTITY_RANK
from pairedrl.clusters.tables import ALIASES, ARTICLE_ORDER, EVENT_RANK, TOPIC_RANK, cluster_id
from pairedrl.config import ResolveConfig, Resources, check
from pairedrl.documents.inputs import AnyDocuments, input_of
from pairedrl.errors import InputError, StorageError
from pairedrl.model.folders.loaded import obeying
from pairedrl.pipeline.add import AddJob
from pairedrl.pipeline.compact import compact
from pairedrl.pipeline.continuing import continuing
from pairedrl.pipeline.correct import correct
from pairedrl.pipeline.corrections_file import corrections_in, read_corrections_file
from pairedrl.pipeline.entities_file import AnyEntities, read_entities
from pairedrl.pipeline.ids_file import read_ids_file
from pairedrl.pipeline.match import Matcher
from pairedrl.pipeline.remove import RemoveJob
from pairedrl.runs.changes import Change, changes_since
from pairedrl.runs.corrections import Correction, read_corrections
from pairedrl.runs.lookup import MENTION_MARK, current_ids
from pairedrl.runs.networks import model_of
from pairedrl.runs.publishing import set_aside_in
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.lease import hold
from pairedrl.vocabulary import Kind

_NOTEBOOK_CLUSTERS = 20
_NOTEBOOK_WORDINGS = 6


@dataclass(frozen=True)
class Member:
    """A mention in a cluster."""

    doc_id: str
    mention_id: str
    start: int
    end: int
    text: str
    confidence: float | None
    type: str | None = None
    entity_id: str | None = None


@dataclass(frozen=True)
class Cluster:
    id: str
    kind: Kind
    topic_id: str
    label: str
    documents: int
    mentions: list[Member]


Corrections = str | Path | Iterable[Sequence[Member | str] | Mapping[str, str]]


def _name(mention: Member | str) -> str:
    return cluster_id(mention.doc_id, mention.mention_id) if isinstance(mention, Member) else mention


def _cell(mention: Member | str) -> str:
    return MENTION_MARK + _name(mention) if isinstance(mention, Member) else mention


class Result:
    """A run. `add`, `remove`, `correct` and `compact` change it where it is stored, and this object with it."""

    def __init__(self, run: Run, *, lazy: bool = False, resources: Resources | None = None) -> None:
        """Unless it is `lazy`, it reads its tables at once, and so keeps them if a later run takes its folder.

        `resources` choose the device of its networks, until a call gives others.
        """
        self._resources = resources or Resources()
        self._model: str | None = None
        self._matcher: tuple[object, Matcher] | None = None
        self._show(run, run.manifest.warnings, set_aside_in(run))
        tables = "mentions", "summary", *(("entities", "events", "topics", "articles") if run.has_answers else ())
        for table in () if lazy else tables:
            getattr(self, table)

    @classmethod
    def open(cls, run: str | Path, *, model: str | Path | None = None) -> "Result":
        """The run in a folder or at a URI. `model` is where its model is, if that has moved."""
        result = cls(Run.open(run), lazy=True)
        if model:
            result.use_model(model if isinstance(model, str) else str(model.absolute()))
        return result

    def use_model(self, model: str) -> None:
        """Raises unless it is the model that made the run."""
        if model != self._model:
            model_of(self._run, model)
            self._model = model

    def _show(self, run: Run, warnings: list[str], set_aside: list[str]) -> "Result":
        for name, member in vars(Result).items():
            if isinstance(member, cached_property):
                self.__dict__.pop(name, None)
        self._run = run
        self.warnings = warnings
        """What the last command would have printed, such as files that were not read."""
        self.boilerplate = run.manifest.boilerplate
        """How much text was ignored because it recurs across unrelated documents."""
        self.set_aside = set_aside
        """With `input={"skip_invalid": True}`, the error of each document that was skipped."""
        return self

    def _table(self, read: Callable[[Run], pa.Table]) -> pa.Table:
        """All tables come from one manifest, though another program may be adding to the run."""
        try:
            return read(self._run)
        except StorageError as error:
            if Run.open(self._run.location) != self._run:
                raise InputError(f"{self._run.location}: has changed since it was opened; open it again") from error
            raise

    @cached_property
    def mentions(self) -> pa.Table:
        """One row per mention, with its `cluster_id` and `entity_id`."""
        return self._table(Run.clusters)

    @cached_property
    def summary(self) -> pa.Table:
        """One row per cluster."""
        return self._table(Run.cluster_summary)

    @cached_property
    def entities(self) -> pa.Table:
        """One row per entity, across all topics. Those in the most documents come first."""
        return self._table(Run.entities).sort_by(ENTITY_RANK)

    @cached_property
    def events(self) -> pa.Table:
        """One row per event of any status, with its date, place and participants. The most important come first."""
        return self._table(Run.events).sort_by(EVENT_RANK)

    @cached_property
    def topics(self) -> pa.Table:
        """One row per topic, with its title and dates. Those with the most documents come first."""
        return self._table(Run.topics).sort_by(TOPIC_RANK)

    @cached_property
    def articles(self) -> pa.Table:
        """One row per document, with its title, date, source and url. The earliest come first."""
        return self._table(Run.articles).sort_by(ARTICLE_ORDER)

    @cached_property
    def aliases(self) -> pa.Table:
        """One row per retired id."""
        return self._table(lambda run: run.read("aliases", ALIASES))

    @property
    def corrections(self) -> list[Correction]:
        """Those in force."""
        return read_corrections(self._stored())[0]

    def current_id(self, id: str) -> str:
        """What a cluster's or an entity's id is now. One that is not retired stays as it is."""
        return current_ids(self._stored(), [id])[id]

    def _given(self, settings: dict[str, Any]) -> ResolveConfig:
        resources: dict[str, Any] = {"resources": self._resources.model_dump(exclude_unset=True)}
        given = check(ResolveConfig, resources | ({"model": self._model} if self._model else {}) | settings)
        self._resources = given.resources
        return given

    def add(
        self, documents: AnyDocuments, *, entities: AnyEntities | None = None, replace: bool = False, **settings: Any
    ) -> "Result":
        """Adds the documents that the run lacks. `settings` say how to read them, as in `Resolver.resolve`.

        `entities` replaces the run's table of entities. With `replace`, known documents give way to their new versions,
        and removed ones come back.
        """
        config, model = continuing(run := self._stored(), self._given(settings))
        job = AddJob(run, config, model, input_of(documents, config.input), read_entities(entities), replaces=replace)
        with hold(job.work) as lease, obeying(config.resources):
            added = job.run(Executor(), lease)
        return self._show(added.run, added.warnings, set_aside_in(added.run))

    def remove(self, ids: str | Path | Iterable[str] = (), *, before: str | date | None = None) -> "Result":
        """Takes out the documents with these ids, and those dated before a day. A `Path` is a file of ids."""
        run = self._stored()
        if isinstance(ids, Path):
            named = read_ids_file(str(ids))
        else:
            named = dict.fromkeys(map(str, [ids] if isinstance(ids, str) else ids), str(run.location))
        job = RemoveJob(run, named, None if before is None else iso_day(before), self._model)
        with hold(job.work) as lease:
            removed = job.run(Executor(), lease)
        self._matcher = None
        return self._show(removed.run, removed.warnings, set_aside_in(removed.run))

    @property
    def increment(self) -> int:
        """The number of the increment that the tables show."""
        return self._run.increment

    def changes(self, since: int) -> Iterator[Change]:
        """Yields the rows that differ from those after that increment. This object moves on to the last one."""
        if (run := self._stored()) != self._run:
            self._show(run, [], set_aside_in(run))
        return changes_since(run, since)

    def match(self, documents: AnyDocuments, **settings: Any) -> pa.Table:
        """A row for each of their mentions, with the ids of what it refers to in the run, or nulls. Changes nothing."""
        run, given = self._stored(), self._given(settings)
        if not self._matcher or self._matcher[0] != (run, given):
            self._matcher = (run, given), Matcher(run, given)
        matcher = self._matcher[1]
        with obeying(matcher.config.resources):
            matches, self.warnings = matcher.match(input_of(documents, matcher.config.input), Executor())
        return matches

    def correct(
        self,
        corrections: Corrections = (),
        *,
        take_back: int | Collection[int] = (),
        entities: AnyEntities | None = None,
    ) -> "Result":
        """Takes a CSV file, or rows of its `first`, `second` and `relation`. `take_back` takes numbers.

        `entities` replaces the run's table of entities.
        """
        if isinstance(corrections, str | Path):
            rows = read_corrections_file(str(corrections))
        else:
            records = corrections.to_dict("records") if hasattr(corrections, "to_dict") else corrections
            rows = corrections_in(row if isinstance(row, Mapping) else list(map(_cell, row)) for row in records)
        numbers = [take_back] if isinstance(take_back, int) else take_back
        corrected = correct(self._stored().location, rows, numbers, Executor(), self._model, read_entities(entities))
        return self._show(corrected.run, corrected.warnings, self.set_aside)

    def compact(self) -> "Result":
        """Merges the run's small files, and upgrades an older format."""
        return self._show(compact(self._stored().location, Executor(), self._model)[1], [], self.set_aside)

    @cached_property
    def clusters(self) -> list[Cluster]:
        """Those in the most documents first; singletons included."""
        members = defaultdict(list)
        for row in self.mentions.to_pylist():
            members[row["cluster_id"]].append(Member(**{key: row[key] for key in Member.__dataclass_fields__}))
        keys = ("cluster_id", "kind", "topic_id", "label", "documents")
        rows = zip(*ranked(self.summary).select(keys).to_pydict().values(), strict=True)
        return [Cluster(name, kind, topic, label, count, members[name]) for name, kind, topic, label, count in rows]

    @cached_property
    def texts(self) -> dict[str, str]:
        """By document id, the text that offsets count: with its columns joined, and without its markup."""
        return {each.id: each.text for each in self._stored().documents()}

    @cached_property
    def resolved_texts(self) -> dict[str, str]:
        """By document id, the text with names in the place of its pronouns. Quotations stay as they are."""
        if not (run := self._stored()).manifest.reader:
            warnings.warn(WITHOUT_READER, stacklevel=3)
        return {each.id: each.text for each in resolved_texts(run)}

    def _stored(self) -> Run:
        """The run as it is now."""
        if (run := Run.open(self._run.location)).manifest.base_fingerprint != self._run.manifest.base_fingerprint:
            raise InputError(f"{self._run.location}: a later run has replaced this result; give each its own `out`")
        return run

    def find(self, query: str, *, limit: int = LIMIT, status: Statuses = SHOWN) -> list[Found]:
        """Entities and events, by name or id, as `pairedrl find --json` prints them."""
        return find(self._stored(), query, limit, status)

    def brief(
        self,
        day: str | date | None = None,
        *,
        topic: str | None = None,
        limit: int = choice.LIMIT,
        status: Statuses = SHOWN,
    ) -> list[Found]:
        """What mattered in the run, on a day or in a story, as `pairedrl brief --json` prints it."""
        return brief(self._stored(), day, topic, limit, status)

    def to_pandas(self) -> Any:
        """`mentions` as a DataFrame."""
        return self.mentions.to_pandas()

    def explain(self, first: Member | str, second: Member | str) -> Explanation:
        """How the model scores two mentions, each a `Member` or `DOC:MENTION`."""
        with obeying(self._resources):
            return explain(self._stored(), _name(first), _name(second), self._model)

    def report(self, file: str | Path, *, clusters: int | None = None, overwrite: bool = False) -> None:
        """Write the page of `pairedrl report`. `overwrite` lets it replace a file that is no unedited report."""
        run = self._stored()
        with obeying(self._resources):
            notes = PageFile.of(run, Location.of(file), overwrite).write(Content(run, clusters).data, Path(file).stem)
        for note in notes:
            warnings.warn(note, stacklevel=2)

    def __repr__(self) -> str:
        documents = self._run.manifest.input.documents
        return f"<Result: {len(self.mentions):,} mentions in {len(self.summary):,} clusters, {documents:,} documents>"

    def _repr_html_(self) -> str:
        rows = [("cluster", "kind", "documents", "mentions", "wordings")]
        for each in self.clusters[:_NOTEBOOK_CLUSTERS]:
            wordings = list(dict.fromkeys(mention.text for mention in each.mentions))[:_NOTEBOOK_WORDINGS]
            rows.append((each.label, each.kind, str(each.documents), str(len(each.mentions)), " · ".join(wordings)))
        body = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(shortened(cell))}</{tag}>" for cell in row) + "</tr>"
            for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
        )
        # The classes keep a notebook from reading two dollar signs as a formula.
        caption = f"<caption>{len(rows) - 1} of {len(self.summary):,} clusters</caption>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{body}</table>'
