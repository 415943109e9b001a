"""Time, memory and disk of `resolve` on generated corpora, with a tiny encoder so that all else shows.

    python -m benchmarks.scale SCRATCH [CASE ...]

SCRATCH keeps the corpora and the model for the next call. Needs Linux and an idle machine.
"""

import argparse
import json
import shutil
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

from benchmarks.command import Usage, pairedrl
from benchmarks.generated import REAL, SPARSE, SYLLABLES, Density, generate
from pairedrl.runs.run import Run

CASES = {
    "10k": (10_000, SPARSE, "predict"),
    "100k": (100_000, SPARSE, "predict"),
    "dense": (5_000, REAL, "predict"),
    "giant": (667, REAL, "none"),
}
_TRAINING = """model.kinds=[event,entity] model.head_width=32 training.max_steps=600 training.learning_rate=1e-3
training.head_learning_rate=5e-3 training.dropout=0 dev.topics=gold_topic resources.threads=1"""


def corpus(scratch: Path, documents: int, density: Density, seed: int = 0) -> Path:
    file = scratch / f"{documents}-{density.mentions}-{seed}.jsonl"
    if not file.exists():
        with file.with_suffix(".tmp").open("w") as stream:
            stream.writelines(json.dumps(document) + "\n" for document in generate(documents, density, seed))
        file.with_suffix(".tmp").rename(file)
    return file


def tiny_model(scratch: Path) -> Path:
    """Two layers of width 32, trained for long enough that its clusters are about the size of the true ones."""
    model, encoder = scratch / "model", scratch / "encoder"
    if not (model / "model.json").exists():
        import transformers

        transformers.set_seed(0)
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *SYLLABLES, *(f"##{each}" for each in SYLLABLES)]
        pieces += [one + other for one in SYLLABLES for other in SYLLABLES]
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(encoder)
        transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(encoder)
        data = ["--train", corpus(scratch, 500, SPARSE, 1), "--dev", corpus(scratch, 60, SPARSE, 2)]
        settings = [f"--set={each}" for each in (f"model.encoder={encoder}", *_TRAINING.split())]
        pairedrl("train", *data, "--out", model, *settings)
    return model


def measure(scratch: Path, case: str) -> Usage:
    documents, density, topics = CASES[case]
    source, out = corpus(scratch, documents, density), scratch / f"run-{case}"
    shutil.rmtree(out, ignore_errors=True)
    usage = pairedrl("resolve", source, "--model", tiny_model(scratch), "--topics", topics, "--out", out, memory=True)
    run = Run.open(out)
    found = run.clusters().group_by(["doc_id", "topic_id"]).aggregate([]).to_pydict()
    with source.open() as lines:
        true = {document["id"]: document["gold_topic"] for document in map(json.loads, lines)}
    agreement = adjusted_rand_score([true[doc_id] for doc_id in found["doc_id"]], found["topic_id"])
    disk = {name: sum(file.stat().st_size for file in (out / name).rglob("*")) / 1e6 for name in (".", "work")}
    print(
        f"{case}: {usage.seconds:.0f} s; driver {usage.driver_bytes / 1e9:.2f} GB, all {usage.all_bytes / 1e9:.2f} GB; "
        f"disk {disk['.']:.0f} MB, {disk['work']:.0f} of them in work/; {len(set(true.values())):,} true topics, "
        f"adjusted Rand index {agreement:.3f}\n  seconds: {run.manifest.stage_seconds}",
        flush=True,
    )
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    usage = {case: measure(options.scratch.absolute(), case) for case in options.cases}
    if {"10k", "100k"} <= usage.keys():
        time, driver, _ = (large / small for large, small in zip(usage["100k"], usage["10k"], strict=True))
        print(f"ten times the documents: {time:.1f} times the time, {driver:.2f} times the driver's memory")


if __name__ == "__main__":
    main()
