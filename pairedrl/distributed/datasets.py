"""Resolves a Ray Dataset on the caller's own cluster, for those who already have a pipeline."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.data
from ray.data import DataContext
from ray.data.block import BlockAccessor

from pairedrl.config import ResolveConfig, check
from pairedrl.distributed.actors import beside_driver
from pairedrl.distributed.executor import RayExecutor
from pairedrl.documents.formats.columns import Records
from pairedrl.documents.ingest import Parse
from pairedrl.documents.inputs import LargeInput
from pairedrl.documents.reading import Reading
from pairedrl.pipeline.entities_file import AnyEntities, read_entities
from pairedrl.pipeline.rerun import with_input_settings
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.lease import hold

_PIECE_BYTES = 4 << 20


class _Logged(Progress):
    """Python shows a warning of a logger on standard error, unless the caller's program handles it."""

    def say(self, message: str) -> None:
        logging.getLogger("pairedrl").warning(message)


class _BlockServer:
    """An actor that hands out a Dataset's blocks. A reference inside a pickled task would pin its block for good."""

    def __init__(self, groups: list[list[Any]]) -> None:
        self._groups = groups

    def group(self, number: int) -> list[Any]:
        return self._groups[number]


@dataclass(frozen=True)
class _Blocks:
    """Some blocks of a Dataset, which a worker fetches from the object store."""

    server: str
    number: int
    first: int

    def __call__(self, reading: Reading) -> Records:
        references = ray.get(ray.get_actor(self.server).group.remote(self.number))
        tables = (BlockAccessor.for_block(ray.get(each)).to_arrow() for each in references)
        rows = (row for table in tables for batch in table.to_batches(256) for row in batch.to_pylist())
        return ((f"row {number}", row) for number, row in enumerate(rows, self.first))


@contextmanager
def _pieces(dataset: ray.data.Dataset) -> Iterator[list[Parse]]:
    groups: dict[int, list[Any]] = {}  # by the number of the first row
    first, size = 1, _PIECE_BYTES
    for bundle in dataset.iter_internal_ref_bundles():
        if size >= _PIECE_BYTES:
            group, size = groups.setdefault(first, []), 0
        group.extend(bundle.block_refs)
        first, size = first + bundle.num_rows(), size + bundle.size_bytes()
    name = f"pairedrl-{uuid.uuid4().hex}"
    server = ray.remote(num_cpus=0, scheduling_strategy=beside_driver())(_BlockServer).options(name=name)
    actor = server.remote(list(groups.values()))
    try:
        yield [_Blocks(name, number, first) for number, first in enumerate(groups)]
    finally:
        ray.kill(actor)


def resolve_dataset(
    dataset: ray.data.Dataset,
    out: str | Path,
    *,
    model: str | Path = "small",
    overwrite: bool = False,
    entities: AnyEntities | None = None,
    **settings: Any,
) -> ray.data.Dataset:
    """One row per document in, and one row per mention out, with its `cluster_id`, `type` and `entity_id`.

    `out` is a folder or URI that every node can write; it becomes a run. `settings` are the keys of a resolve config.
    `overwrite` lets it drop the documents of a run in `out` that the dataset lacks. `entities` is the user's table
    of entities.
    """
    config = check(ResolveConfig, settings | {"model": model if isinstance(model, str) else str(model.absolute())})
    config = with_input_settings(config, folder := Location.of(out), None, overwrite=overwrite)
    table = read_entities(entities)
    # Documents without an id are numbered in the order of the rows.
    ordered = dataset.copy(dataset, _deep_copy=True)
    ordered.context.execution_options.preserve_order = True
    rows = ordered.materialize()
    # The executor switches the progress bars off, so it gets a copy of the caller's settings.
    with _pieces(rows) as pieces, DataContext.current(DataContext.get_current().copy()):
        input = LargeInput("the dataset", config.input, lambda scratch, executor: (pieces, False))
        job = ResolveJob.plan(config, input, folder, overwrite=overwrite, entities=table)
        executor = RayExecutor(config.resources, _Logged())
        with hold(job.work) as lease:
            try:
                run = job.run(executor, lease)
            finally:
                executor.release()
    parts = [(run.location / part).path for part in run.manifest.parts["clusters"]]
    return ray.data.read_parquet(parts, filesystem=run.location.filesystem, partitioning=None)
