"""Resolves a Ray Dataset on the caller's own cluster, for those who already have a pipeline."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.cloudpickle
import ray.data
from ray.data import DataContext
from ray.data.block import BlockAccessor

from pairedrl.config import ResolveConfig, check
from pairedrl.distributed.executor import RayExecutor
from pairedrl.documents.ingest import Parse
from pairedrl.documents.inputs import LargeInput
from pairedrl.documents.validation import Reading
from pairedrl.formats.records import Records
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.lease import hold

_PIECE_BYTES = 4 << 20


@dataclass(frozen=True)
class _Blocks:
    """Some blocks of a Dataset, which a worker fetches from the object store."""

    references: bytes
    first: int

    def __call__(self, reading: Reading) -> Records:
        tables = (BlockAccessor.for_block(ray.get(each)).to_arrow() for each in ray.cloudpickle.loads(self.references))
        rows = (row for table in tables for batch in table.to_batches(256) for row in batch.to_pylist())
        return ((f"row {number}", row) for number, row in enumerate(rows, self.first))


def _pieces(dataset: ray.data.Dataset) -> list[Parse]:
    groups: list[tuple[list[Any], int]] = []
    first, size = 1, _PIECE_BYTES
    for bundle in dataset.iter_internal_ref_bundles():
        if size >= _PIECE_BYTES:
            groups.append(([], first))
            size = 0
        groups[-1][0].extend(bundle.block_refs)
        first, size = first + bundle.num_rows(), size + bundle.size_bytes()
    return [_Blocks(ray.cloudpickle.dumps(references), first) for references, first in groups]


def resolve_dataset(
    dataset: ray.data.Dataset, out: str | Path, *, model: str | Path = "small", **settings: Any
) -> ray.data.Dataset:
    """One row per document in, and one row per mention out, with its `cluster_id`.

    `out` is a folder or URI that every node can write; it becomes a run. `settings` are the keys of a resolve config.
    """
    config = check(ResolveConfig, settings | {"model": model if isinstance(model, str) else str(model.absolute())})
    # Documents without an id are numbered in the order of the rows.
    ordered = dataset.copy(dataset, _deep_copy=True)
    ordered.context.execution_options.preserve_order = True
    rows = ordered.materialize()
    input = LargeInput("the dataset", config.input, lambda scratch, executor: (_pieces(rows), False))
    job, executor = ResolveJob.plan(config, input, Location.of(out)), RayExecutor(config.resources, Progress())
    # The executor switches the progress bars off, so it gets a copy of the caller's settings.
    with DataContext.current(DataContext.get_current().copy()), hold(job.work) as lease:
        try:
            run = job.run(executor, lease)
        finally:
            executor.release()
    parts = [(run.location / part).path for part in run.manifest["parts"]["clusters"]]
    return ray.data.read_parquet(parts, filesystem=run.location.filesystem, partitioning=None)
