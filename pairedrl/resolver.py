"""Resolves documents in the caller's process, without Ray, on the same stages as the batch job."""

import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from pairedrl.answers.brief import choice
from pairedrl.answers.choosing.statuses import SHOWN, Statuses
from pairedrl.answers.finding import LIMIT, Found
from pairedrl.config import ResolveConfig, check
from pairedrl.documents.inputs import AnyDocuments, input_of
from pairedrl.errors import ConfigError
from pairedrl.model.folders.loaded import obeying
from pairedrl.pairs.models import Model
from pairedrl.pipeline.entities_file import AnyEntities, read_entities
from pairedrl.pipeline.rerun import with_input_settings
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.result import Corrections, Result
from pairedrl.runs.changes import Change
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import scratch_folder
from pairedrl.storage.lease import hold
from pairedrl.storage.owned import discard


@dataclass(frozen=True)
class Resolver:
    model: str

    @classmethod
    def load(cls, model: str | Path = "small") -> "Resolver":
        """`model` is `small`, `base`, `lemma`, or the path or URI of a trained model."""
        opened = Model.open(model if isinstance(model, str) else str(model.absolute()))
        place = opened.folder.short_name or opened.folder.place if opened.folder else opened.name
        return cls(place if isinstance(place, str) else place.uri)

    def resolve(
        self,
        documents: AnyDocuments,
        *,
        out: str | Path | None = None,
        overwrite: bool = False,
        entities: AnyEntities | None = None,
        **settings: Any,
    ) -> Result:
        """`settings` are the keys of a resolve config. With `out`, the run is also kept there.

        `overwrite` lets it drop the documents of a run in `out` that are not among these. `entities` is the
        user's table of entities, whose ids become `known_id`.
        """
        if "model" in settings:
            raise ConfigError("model: a Resolver keeps its model; choose it with Resolver.load(model)")
        config = check(ResolveConfig, settings | {"model": self.model})
        if out:
            path = documents if isinstance(documents, Path) else None
            config = with_input_settings(config, folder := Location.of(out), path, overwrite=overwrite)
            return Result(_run(config, documents, entities, folder, overwrite=overwrite), resources=config.resources)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            result = Result(_run(config, documents, entities, scratch), resources=config.resources)
            discard(scratch / "work", scratch / "work")
            # `explain` and `report` read the run's documents, so the folder lives as long as the result.
            weakref.finalize(result, stack.pop_all().close)
            return result

    def _opened(self, run: Result | str | Path) -> Result:
        result = run if isinstance(run, Result) else Result.open(run)
        result.use_model(self.model)
        return result

    def add(
        self,
        run: Result | str | Path,
        documents: AnyDocuments,
        *,
        entities: AnyEntities | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> Result:
        """Calls `Result.add`, on a result or on the run in a folder. Its model must be this one."""
        return self._opened(run).add(documents, entities=entities, replace=replace, **settings)

    def remove(
        self, run: Result | str | Path, ids: str | Path | Iterable[str] = (), *, before: str | date | None = None
    ) -> Result:
        """Calls `Result.remove`."""
        return self._opened(run).remove(ids, before=before)

    def changes(self, run: Result | str | Path, since: int) -> Iterator[Change]:
        """Calls `Result.changes`."""
        return self._opened(run).changes(since)

    def match(self, run: Result | str | Path, documents: AnyDocuments, **settings: Any) -> pa.Table:
        """Calls `Result.match`. Give a `Result` to ask many times without loading the run again."""
        return self._opened(run).match(documents, **settings)

    def correct(
        self,
        run: Result | str | Path,
        corrections: Corrections = (),
        *,
        take_back: int | Collection[int] = (),
        entities: AnyEntities | None = None,
    ) -> Result:
        """Calls `Result.correct`."""
        return self._opened(run).correct(corrections, take_back=take_back, entities=entities)

    def entities(self, run: Result | str | Path) -> pa.Table:
        """Calls `Result.entities`."""
        return self._opened(run).entities

    def events(self, run: Result | str | Path) -> pa.Table:
        """Calls `Result.events`."""
        return self._opened(run).events

    def topics(self, run: Result | str | Path) -> pa.Table:
        """Calls `Result.topics`."""
        return self._opened(run).topics

    def articles(self, run: Result | str | Path) -> pa.Table:
        """Calls `Result.articles`."""
        return self._opened(run).articles

    def brief(
        self,
        run: Result | str | Path,
        day: str | date | None = None,
        *,
        topic: str | None = None,
        limit: int = choice.LIMIT,
        status: Statuses = SHOWN,
    ) -> list[Found]:
        """Calls `Result.brief`."""
        return self._opened(run).brief(day, topic=topic, limit=limit, status=status)

    def find(
        self, run: Result | str | Path, query: str, *, limit: int = LIMIT, status: Statuses = SHOWN
    ) -> list[Found]:
        """Calls `Result.find`."""
        return self._opened(run).find(query, limit=limit, status=status)

    def resolved_texts(self, run: Result | str | Path) -> dict[str, str]:
        """Calls `Result.resolved_texts`."""
        return self._opened(run).resolved_texts


def _run(
    config: ResolveConfig,
    documents: AnyDocuments,
    entities: AnyEntities | None,
    out: Location,
    *,
    overwrite: bool = False,
) -> Run:
    table = read_entities(entities)
    job = ResolveJob.plan(config, input_of(documents, config.input), out, overwrite=overwrite, entities=table)
    with hold(job.work) as lease, obeying(config.resources):
        return job.run(Executor(), lease)
