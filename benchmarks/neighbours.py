"""The search for neighbours by all pairs and by the index, and the memory of linking one large topic.

It takes the entities of a finished run on a budget, as one topic. Larger sizes repeat them with noise.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.resolving import show
from pairedrl.clusters.blend import link_blended
from pairedrl.config import BlendSettings
from pairedrl.model.segments import ScoredPairs
from pairedrl.pairs.likeness import Likeness
from pairedrl.pairs.models import Model
from pairedrl.pairs.neighbours import neighbours, whole_numbers
from pairedrl.pairs.table import with_vectors
from pairedrl.runs.run import Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 30_000])
    options, blend, random = parser.parse_args(), BlendSettings(), np.random.default_rng(0)
    run, segmenter = Run.open(options.run), Model.open("small").cutting(("entity",)).segmenter()
    readings = (
        (tables, run.parts("vectors")[at].read_table()) for at, tables in run.document_tables(None, chained=True)
    )
    table = pa.concat_tables(with_vectors(segmenter.cut(tables), vectors) for tables, vectors in readings)
    table = table.append_column("topic_id", pa.repeat("", len(table)))
    real = Likeness.of(table, "entity", blend).vectors
    tracemalloc.start()
    link_blended(table, np.arange(len(table)), ScoredPairs.join([]), blend, None, {"entity": 0.5})
    show(mentions=len(real), peak_bytes_each=tracemalloc.get_traced_memory()[1] // len(real))
    tracemalloc.stop()
    for size in options.sizes:
        vectors = np.resize(real, (size, real.shape[1])) + random.normal(0, real.std() / 2, (size, real.shape[1]))
        vectors, found, seconds = whole_numbers(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)), [], []
        for limit in (size, 0):
            started = time.perf_counter()
            left, right = neighbours(vectors, np.arange(size) // 70, 16, limit)
            seconds.append(round(time.perf_counter() - started, 1))
            found.append(left * size + right)
        show(size=size, all_pairs=seconds[0], index=seconds[1], found=round(float(np.isin(*found).mean()), 3))


if __name__ == "__main__":
    main()
