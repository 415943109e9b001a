"""Times the linking of ever more mentions of one person, none of which has a name."""

import argparse
import time

import numpy as np

from benchmarks.resolving import show
from pairedrl.clusters.summed_linkage import Items, Known, link_summed
from pairedrl.pairs.neighbours import directions

_WIDTH, _NOISE, _THRESHOLD = 512, 0.6, 0.45


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2_000, 20_000, 100_000])
    random, none = np.random.default_rng(0), np.zeros(0, int)
    for size in parser.parse_args().sizes:
        vectors = directions(random.normal(size=_WIDTH) + _NOISE * random.normal(size=(size, _WIDTH)))
        items, started = (
            Items(vectors, np.ones(size), Known(none, none, *np.zeros((3, 0))), [{}] * size),
            time.perf_counter(),
        )
        clusters = link_summed(items, _THRESHOLD)
        show(mentions=size, clusters=int(clusters.max()) + 1, seconds=round(time.perf_counter() - started, 2))


if __name__ == "__main__":
    main()
