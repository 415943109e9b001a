"""What headers and footers cost the lemma baseline on a split of ECB+, with boilerplate ignored and with it kept."""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pairedrl import Resolver
from pairedrl.documents.validation import read_documents, write_documents
from pairedrl.evaluation.evaluate import evaluate
from pairedrl.schema import Document
from pairedrl.storage import Location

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", help="a split of ECB+, from `pairedrl convert`")
    parser.add_argument("--footer", type=Path, help="a file with another long footer")
    parser.add_argument("--graph", action="store_true", help="find the topics as for a large corpus")
    options = parser.parse_args()
    documents, footer = list(read_documents(options.documents)), options.footer.read_text() if options.footer else LONG
    predict = {"whole_up_to": 0} if options.graph else {}
    for name, additions in cases(footer):
        with tempfile.TemporaryDirectory() as scratch:
            changed = with_additions(documents, *additions)
            scores = {
                how: measure(changed, Path(scratch), boilerplate=how, predict=predict) for how in ("keep", "ignore")
            }
        print(json.dumps({"case": name} | scores), flush=True)


if __name__ == "__main__":
    main()
