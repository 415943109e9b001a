"""Prints the seconds of one core that resolving a file of JSON lines takes outside the networks.

It runs with any release's package. A first job on three of the articles loads what is loaded only once.
"""

import gc
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pairedrl import Resolver
from pairedrl.mentions.reader.stage import NetworkStage  # Its own module differs between the releases.


def main() -> None:
    in_networks: list[float] = []

    def compute(stage: NetworkStage, task: Any) -> Any:
        prepared, started = stage.prepare(task), time.perf_counter()
        inferred = stage.infer(prepared)
        in_networks.append(time.perf_counter() - started)
        return stage.finish(inferred)

    gc.set_threshold(*gc.get_threshold()[:2], 1000)  # The command does so too.
    NetworkStage.compute = compute  # type: ignore[assignment]
    documents, resolver = list(map(json.loads, Path(sys.argv[1]).read_text().splitlines())), Resolver.load("small")
    resolver.resolve(documents[:3])
    in_networks.clear()
    with tempfile.TemporaryDirectory() as out, threadpool_limits(1, "blas"):
        started = time.perf_counter()
        resolver.resolve(documents, out=out)
        print(time.perf_counter() - started - sum(in_networks))


if __name__ == "__main__":
    main()
