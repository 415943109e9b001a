"""The size of a run's report, and the time to write, open and search it. Needs Chromium, Linux and an idle machine.

    python -m benchmarks.report RUN

The page is written to a temporary folder. Each time in the browser is the median of five fresh pages, and ends when the
result has been painted.
"""

import argparse
import resource
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.command import pairedrl
from pairedrl.runs.run import Run

_PAGES = 5
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_TYPE = "const box = document.getElementById('search'); box.value = text; box.dispatchEvent(new Event('input'))"
_GO = "location.hash = text; await new Promise((done) => addEventListener('hashchange', done, { once: true }))"


def _seconds(page: Page, action: str, text: str) -> float:
    timed = f"const start = performance.now(); {action}; {_PAINTED}; return performance.now() - start"
    return page.evaluate(f"async (text) => {{ {timed} }}", text) / 1000


def _times(page: Page, file: Path) -> Iterator[tuple[str, float]]:
    page.goto(file.as_uri())
    yield "to open", page.evaluate(f"async () => {{ {_PAINTED}; return performance.now() }}") / 1000
    name = page.locator(".tally a, .title a").first.inner_text()
    yield "the first search, which builds the index", _seconds(page, _TYPE, name)
    typed = [_seconds(page, _TYPE, text[:end]) for text in (name, "the president") for end in range(1, len(text) + 1)]
    yield "a later keystroke, median", median(typed)
    yield "a later keystroke, slowest", max(typed)
    views = [tab.get_attribute("href") for tab in page.locator("nav a").all()]
    yield "the slowest tab", max(_seconds(page, _GO, view) for view in views)
    first = "[stories[0], entities[0], days.at(-1)].filter(Boolean).map((each) => addressOf(each))"
    yield "the slowest of a story, a person and a day", max(_seconds(page, _GO, view) for view in page.evaluate(first))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    run = Run.open(parser.parse_args().run)
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        sys.exit("this benchmark needs Chromium on the PATH")
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder, "report.html")
        usage = pairedrl("report", run.location.path, "--out", file)
        size, peak = file.stat().st_size, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        for _ in range(_PAGES):
            with browser.new_page() as page:
                for name, seconds in _times(page, file):
                    times[name].append(seconds)
    print(f"| articles | {run.manifest.input.documents:,} |")
    print(f"| mentions | {run.manifest.mentions:,} |")
    print(f"| size | {size / 1e6:.1f} MB |")
    print(f"| to write | {usage.seconds:.0f} s, {peak / 1e9:.1f} GB of memory |")
    for name, each in times.items():
        print(f"| {name} | {median(each):.2f} s |")


if __name__ == "__main__":
    main()
