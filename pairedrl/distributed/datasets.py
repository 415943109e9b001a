"""Resolves a Ray Dataset on the caller's own cluster, for those who already have a pipeline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray.data
from ray.data import DataContext

from pairedrl.config import ResolveConfig, check
from pairedrl.distributed.jobs import executor_for
from pairedrl.formats.records import Records
from pairedrl.pipeline.corpus import Source
from pairedrl.pipeline.resolve import ResolveJob
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.lease import hold


def _rows(dataset: ray.data.Dataset) -> Iterator[dict[str, Any]]:
    for batch in dataset.iter_batches(batch_size=256, batch_format="pyarrow"):
        yield from batch.to_pylist()


def resolve_dataset(
    dataset: ray.data.Dataset, out: str | Path, *, model: str | Path = "small", **settings: Any
) -> ray.data.Dataset:
    """One row per document in, and one row per mention out, with its `cluster_id`.

    `out` is a folder or URI that every node can write; it becomes a run. `settings` are the keys of a resolve config.
    """
    config = check(ResolveConfig, settings | {"model": model if isinstance(model, str) else str(model.absolute())})
    # The rows are read twice, to check them and to store them, so they must come in one order and be made once.
    ordered = dataset.copy(dataset, _deep_copy=True)
    ordered.context.execution_options.preserve_order = True
    held = ordered.materialize()

    def records() -> Records:
        return ((f"row {number}", row) for number, row in enumerate(_rows(held), 1))

    job = ResolveJob.plan(config, Source.of_records("the dataset", records, config.input), Location.of(out))
    # The executor switches the progress bars off, so it gets a copy of the caller's settings.
    with DataContext.current(DataContext.get_current().copy()), hold(job.work) as lease:
        run = job.run(executor_for(job, Progress()), lease)
    parts = [(run.location / part).path for part in run.manifest["parts"]["clusters"]]
    return ray.data.read_parquet(parts, filesystem=run.location.filesystem, partitioning=None)
