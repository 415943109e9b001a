"""Runs the everyday commands with this Python, which `make test-lowest` gives the lowest allowed dependencies.

It goes on after a failure, so that one run shows every bound that is too low.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import xlsxwriter

from pairedrl.demo import FOLDER, NEWS

TITLE = "Mayor of Eastwick resigns"
STORY = (
    "Helen Brastow resigned as mayor of Eastwick on Tuesday, after eleven years in office. She said that she would "
    "return to teaching. The council will choose her successor in May, and Brastow has promised to help with that."
)
SEARCH = [
    *("--train", FOLDER / "train.jsonl", "--dev", FOLDER / "dev.jsonl"),
    *("--config", Path(__file__).absolute().parents[2] / "tune/smoke.yaml"),
    *("--set", "search.trials=1", "--set", "training.max_steps=10"),
    *(("--set", "engine.name=deepspeed") if sys.platform == "linux" else ()),
]
"""One short trial reaches Optuna, TensorBoard and DeepSpeed, which no other command here imports."""
TEXTS = {
    "page.html": f"<!doctype html><html><head><title>{TITLE}</title>"
    '<meta property="article:published_time" content="2024-03-06"></head>'
    f'<body><nav><a href="/">Home</a></nav><article><h1>{TITLE}</h1><p>{STORY}</p></article></body></html>',
    "feed.rss": '<?xml version="1.0"?><rss version="2.0"><channel><title>Eastwick News</title>'
    f"<item><guid>mayor</guid><title>{TITLE}</title><pubDate>Wed, 06 Mar 2024 08:00:00 GMT</pubDate>"
    f"<description>{STORY}</description></item></channel></rss>",
    "article.md": f"# {TITLE}\n\n{STORY.replace('Eastwick', '**Eastwick**')}\n",
}


def write_inputs(folder: Path) -> list[str]:
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    row = {"id": "mayor", "text": STORY, "date": "6 March 2024"}
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, row.keys())
        sheet.write_row(1, 0, row.values())
    (folder / "rows.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    return [*TEXTS, "book.xlsx", "rows.jsonl.gz"]


def prints(folder: Path, expected: str, *arguments: object) -> bool:
    """Runs a command, and says whether it succeeded and printed the expected words."""
    words = list(map(str, arguments))
    # Without RAY_ADDRESS, `--ray` starts a private cluster and leaves the user's own alone.
    env = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    command = [sys.executable, "-m", "pairedrl", *words]
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    passed = ended.returncode == 0 and expected in ended.stdout
    print("ok    " if passed else "FAILED", "pairedrl", *words, flush=True)
    if not passed:
        print(f"It should print {expected!r}, and printed:\n{ended.stdout[-1000:]}{ended.stderr[-3000:]}", flush=True)
    return passed


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="pairedrl-lowest-") as name:
        folder = Path(name)
        results = [
            prints(folder, "resolve", "--help"),
            prints(folder, "--out", "resolve", "--help"),
            prints(folder, "[arrested]", "demo", "--out", "demo"),
            prints(folder, "documents", "add", "demo", NEWS / "next-day"),
            prints(folder, "[arrested]", "demo", "--out", "demo-on-ray", "--ray"),
            prints(folder, "trial 1 of 1", "tune", *SEARCH, "--out", "tuned"),
        ]
        for file in write_inputs(folder):
            results.append(
                prints(folder, "documents: 1", "resolve", file, "--out", f"run-{file}")
                and prints(folder, "Helen Brastow", "find", f"run-{file}", "Brastow")
            )
    sys.exit(0 if all(results) else "A command fails at the lower bounds; raise the bound of the package at fault.")


if __name__ == "__main__":
    main()
