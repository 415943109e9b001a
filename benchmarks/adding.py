"""The time of adding 100 documents to generated runs of two sizes, against the time of those runs.

    python -m benchmarks.adding SCRATCH [--model lemma]

SCRATCH keeps the corpora and the tiny model of `benchmarks.scale` for the next call. Needs an idle machine.
"""

import argparse
import shutil
from pathlib import Path
from statistics import median

from benchmarks.command import pairedrl
from benchmarks.generated import SPARSE
from benchmarks.scale import corpus, tiny_model
from pairedrl.runs.run import Run

_ADDED, _TIMES = 100, 3


def measure(scratch: Path, documents: int, model: object) -> tuple[float, float]:
    """The seconds of the whole run, and the median of some additions in a row. Those belong to its own topics."""
    lines = corpus(scratch, documents + _TIMES * _ADDED, SPARSE).read_text().splitlines(keepends=True)
    source, out = scratch / "batch.jsonl", scratch / f"living-{documents}"
    shutil.rmtree(out, ignore_errors=True)
    source.write_text("".join(lines[:documents]))
    whole, additions = pairedrl("resolve", source, "--model", model, "--out", out).seconds, []
    for first in range(documents, len(lines), _ADDED):
        source.write_text("".join(lines[first : first + _ADDED]))
        additions.append(pairedrl("add", out, source).seconds)
    print(f"  seconds of the last: {Run.open(out).manifest.increments[-1].stage_seconds}")
    return whole, median(additions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model", help="in place of the tiny one")
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000], metavar="DOCUMENTS")
    options = parser.parse_args()
    (scratch := options.scratch.absolute()).mkdir(parents=True, exist_ok=True)
    seconds = {size: measure(scratch, size, options.model or tiny_model(scratch)) for size in options.sizes}
    for size, (whole, adding) in seconds.items():
        print(f"{size:,} documents: {whole:.0f} s; adding {_ADDED}: {adding:.1f} s, or {adding / whole:.1%}")
    small, large = (adding for _, adding in seconds.values())
    print(f"adding to the larger takes {large / small:.2f} times as long")


if __name__ == "__main__":
    main()
