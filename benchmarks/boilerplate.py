"""What headers and footers cost the lemma baseline on a split of ECB+, with boilerplate ignored and with it kept.

With `--widgets` it instead counts the cards and captions that are found in real articles, and the labels inside them.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pairedrl import Resolver
from pairedrl.config import InputSettings
from pairedrl.documents.boilerplate.stages import counts_by_row, find_boilerplate
from pairedrl.documents.boilerplate.widgets import widget_spans
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import gather
from pairedrl.storage.stage import commit, part_in
from pairedrl.vocabulary import Span

LONG = (
    "Thank you for reading the Harbour Herald. Independent local journalism costs money, so please consider becoming a "
    "member for the price of a coffee each week. Members get unlimited articles, a weekend magazine and invitations to "
    "our events. Comments are moderated, and abusive ones will be deleted. If you have spotted a mistake, write to the "
    "readers' editor, who answers every letter. No part of this page may be copied or stored without our consent."
)
SHORT = "Copyright Moorland Gazette. All rights reserved."
CHANGING = "Posted by {name} on {date} at {url}\nGet the Daily Lantern on your phone."
_NAMES = ["Ana Okafor", "Ben Lindqvist", "Carla Marsh", "Dev Novak", "Elif Ortiz", "Farid Patel", "Hana Quigley"]
_MONTHS = ["March", "June", "October"]
_KNOWN_WIDGETS = {"cards": ("The Hill", r"(?<= )MORE\b"), "videos": ("CNN (Web News)", "JUST WATCHED")}
"""Each such widget of this `source` has these words. Only this benchmark knows them."""


class Addition(NamedTuple):
    text: str
    articles: slice
    header: bool = False
    separator: str = "\n\n"

    def filled(self, number: int) -> str:
        draw = random.Random(number)
        date = f"{draw.choice(_MONTHS)} {draw.randint(1, 28)}, {draw.randint(2005, 2020)}"
        text = self.text.replace("{name}", draw.choice(_NAMES)).replace("{date}", date)
        return text.replace("{url}", f"https://lantern.example/{draw.randrange(10**6)}")


def _shifted(document: Document, by: int) -> dict[str, Any]:
    def moved(spans: Any) -> Any:
        return spans and [(start + by, end + by) for start, end in spans]

    mentions = document.mentions and [
        each.model_copy(update={"start": each.start + by, "end": each.end + by}) for each in document.mentions
    ]
    return {"sentences": moved(document.sentences), "annotated": moved(document.annotated), "mentions": mentions}


def with_additions(documents: Sequence[Document], *additions: Addition) -> list[Document]:
    """The given sentences do not cover what is added."""
    documents = list(documents)
    for addition in additions:
        for number in range(len(documents))[addition.articles]:
            document, added = documents[number], addition.filled(number)
            if addition.header:
                added += addition.separator
                update = _shifted(document, len(added)) | {"text": added + document.text}
            else:
                update = {"text": document.text + addition.separator + added}
            documents[number] = document.model_copy(update=update)
    return documents


def cases(footer: str) -> Iterator[tuple[str, list[Addition]]]:
    first, second, third = (slice(start, None, 3) for start in range(3))
    yield "clean", []
    yield "a long footer on all", [Addition(footer, slice(None))]
    yield "the same after only a space", [Addition(footer, slice(None), separator=" ")]
    yield "the same on 7", [Addition(footer, slice(None, None, 30))]
    outlets = [Addition(LONG, first), Addition(SHORT, second, separator="\n"), Addition(CHANGING, third, header=True)]
    for name, outlet in zip(["a long footer", "a short footer", "a changing header"], outlets, strict=True):
        yield f"{name} on a third", [outlet]
    yield "those three together", outlets


def measure(documents: list[Document], scratch: Path, **settings: Any) -> dict[str, Any]:
    write_documents(Location.of(scratch / "key.jsonl"), documents)
    result = Resolver.load("lemma").resolve(documents, kind="event", out=scratch / "run", overwrite=True, **settings)
    f1 = evaluate(scratch / "key.jsonl", scratch / "run", kind="event").scores.conll_f1
    topics = len(result.mentions["topic_id"].unique())
    return {"f1": round(100 * f1, 1), "topics": topics, "with_boilerplate": result.boilerplate.documents}


def _rows(file: Path) -> list[Any]:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def found_widgets(texts: dict[str, str], window: int, scratch: Path, *, adding: bool) -> dict[str, list[Span]]:
    """Searches each window of the texts apart. With `adding`, it has the keys of the earlier ones, as in `add`."""
    records = [(name, {"id": name, "text": text}) for name, text in texts.items()]
    spans, known, executor = {}, list[Location](), Executor()
    for start in range(0, len(records), window):
        work, given = Location.of(scratch / str(start)), records[start : start + window]
        documents = HeldInput.of_records("news", given, InputSettings()).store(work / "documents", work, executor)
        found = find_boilerplate(documents, known, work, executor)
        for number, keys in found.by_part.items():
            ids = documents.parts[number].ids()
            for row, counts in counts_by_row(gather(keys)).items():
                spans[ids[row]] = widget_spans(texts[ids[row]], counts)
        if adding and len(found.keys):
            known.append(part_in(work, "keys"))
            commit(known[-1], found.keys, {})
    return spans


def _labels(folder: Path) -> Iterator[tuple[str, str, int]]:
    """Yields the kind, document and start of each label in a folder's `events.jsonl.gz` and `names.jsonl.gz`."""
    for sheet in _rows(file) if (file := folder / "events.jsonl.gz").exists() else ():
        mentions = [number for event in sheet["events"] for number in event["mentions"]]
        for kind, numbers in (("events", mentions), ("junk", sheet["junk"])):
            candidates = (sheet["candidates"][number] for number in numbers)
            yield from ((kind, doc_id, start) for doc_id, start, _ in candidates)
    for name in _rows(file) if (file := folder / "names.jsonl.gz").exists() else ():
        yield from (("names", doc_id, start) for doc_id, start, _ in name["mentions"])


def measure_widgets(file: Path, window: int | None, *, adding: bool) -> dict[str, Any]:
    """Counts the widgets that are found, and how many of the known ones and of the labels lie inside them."""
    rows = _rows(file)
    texts = {row["id"]: row["text"] for row in rows}
    with tempfile.TemporaryDirectory() as scratch:
        spans = found_widgets(texts, window or len(texts), Path(scratch), adding=adding)
    places = list(_labels(file.parent))
    for kind, (source, sign) in _KNOWN_WIDGETS.items():
        own = (row for row in rows if row.get("source") == source)
        places += [(kind, row["id"], found.start()) for row in own for found in re.finditer(sign, row["text"])]
    inside = Counter(kind for kind, name, at in places if any(start <= at < end for start, end in spans.get(name, ())))
    shares = {kind: f"{inside[kind]} of {count}" for kind, count in Counter(place[0] for place in places).items()}
    return {"articles": len(texts), "widgets": sum(map(len, spans.values()))} | shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", help="a split of ECB+, from `pairedrl convert`; with --widgets, any JSON lines")
    parser.add_argument("--footer", type=Path, help="a file with another long footer")
    parser.add_argument("--widgets", action="store_true", help="count the cards and captions that are found")
    parser.add_argument("--window", type=int, help="search so many consecutive articles at a time")
    parser.add_argument("--add", action="store_true", help="give each window the keys of the earlier ones")
    options = parser.parse_args()
    if options.widgets:
        print(json.dumps(measure_widgets(Path(options.documents), options.window, adding=options.add)))
        return
    documents, footer = list(read_documents(options.documents)), options.footer.read_text() if options.footer else LONG
    for name, additions in cases(footer):
        with tempfile.TemporaryDirectory() as scratch:
            changed = with_additions(documents, *additions)
            scores = {how: measure(changed, Path(scratch), boilerplate=how) for how in ("keep", "ignore")}
        print(json.dumps({"case": name} | scores), flush=True)


if __name__ == "__main__":
    main()
