"""Collects the doubtful joins of names in the labelled feeds, and pairs them with their labels."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pairedrl import Resolver
from pairedrl.documents.formats.corpus_json import read_records
from pairedrl.names import score
from pairedrl.names.doubts import Doubt, Features, features_of
from pairedrl.runs.run import Run
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.tables import rows_of

LABELS = Path(__file__).parents[1] / "labels/names"
JOINS = LABELS / "joins.jsonl"
LETTERS = "abcdefgh"
"""These name the choices of a question on a sheet."""
_AROUND = 70


class Choice(NamedTuple):
    long: str
    other_doc: str | None
    """This tells namesakes apart, and is None for any other option."""
    features: Features
    shown: str


class Question(NamedTuple):
    feed: str
    scope: str
    doc: str
    start: int | None
    short: str
    shown: str
    choices: list[Choice]

    @property
    def label_keys(self) -> list[tuple[Any, ...]]:
        """Returns for each choice the fields by which its label is stored."""
        return [(self.doc, self.start, self.short, each.long, each.other_doc) for each in self.choices]


class _Seen(NamedTuple):
    """Keeps what is needed of a bearer, which grows later."""

    doc: str
    start: int | None
    key: str
    name: str
    summary: str


def _seen(bearer: Any, name: Any) -> _Seen:
    others = [each.shown for each, _ in bearer.names.most_common(3) if each != name]
    summary = f"{name.shown} ({name.type}, {bearer.count}x{''.join(', ' + each for each in others)})"
    return _Seen(bearer.doc_id, bearer.start if name == bearer.main else None, name.key, name.shown, summary)


def feeds(news: Path) -> dict[str, list[Document]]:
    files = sorted((news / "unlabelled").glob("*.jsonl.gz"))
    articles = {each.id: each for file in files for _, each in read_records(Location.of(file), Document)}
    return {feed: [articles[id] for id in ids] for feed, ids in json.loads((LABELS / "feeds.json").read_text()).items()}


def questions(feed: str, documents: list[Document]) -> Iterator[Question]:
    """Resolves a feed in this process, and yields each doubt that arose with an example of each name."""
    doubts, texts, places = [], {each.id: each.text for each in documents}, defaultdict(dict)

    def observe(doubt: Doubt) -> None:
        options = [_seen(each.bearer, each.name) for each in doubt.options]
        doubts.append((doubt.scope, _seen(doubt.bearer, doubt.bearer.main), options, list(features_of(doubt))))

    score.OBSERVERS.append(observe)
    with tempfile.TemporaryDirectory() as out:
        Resolver.load("small").resolve(documents, out=out, passes_per_sentence=0, keep_markup=True)
        for part in Run.open(out).parts("clusters"):
            for doc_id, name, start in rows_of(part.read_table(), "doc_id", "name", "start"):
                places[name].setdefault(doc_id, start)
    score.OBSERVERS.remove(observe)

    def shown(seen: _Seen, around: int = _AROUND) -> str:
        doc_id = seen.doc if seen.doc in places[seen.name] or seen.start else next(iter(places[seen.name]), seen.doc)
        start, text = seen.start or places[seen.name].get(doc_id, 0), texts.get(doc_id, "")
        return f"{seen.summary}: " + " ".join(f"{text[:start][-around:]}»{text[start:][: around + 20]}".split())

    for scope, short, options, features in doubts:
        choices = [
            Choice(each.key, each.doc if each.key == short.key else None, row, shown(each))
            for each, row in zip(options, features, strict=True)
        ]
        around = _AROUND * (3 if len(choices) > 1 else 1)
        yield Question(feed, scope, short.doc, short.start, short.key, shown(short, around), choices)


def read_labels() -> dict[tuple[Any, ...], bool]:
    return {tuple(row[:-1]): row[-1] for row in map(json.loads, JOINS.read_text().splitlines())}


def add_answers(file: Path) -> None:
    """Stores a labeller's answers to the sheet of the same name."""
    labels, keys = read_labels(), list(map(json.loads, file.with_suffix(".keys").read_text().splitlines()))
    for number, letters in (line.split() for line in file.read_text().splitlines() if line.strip()):
        if letters != "?":
            labels |= {tuple(key): at in letters for at, key in zip(LETTERS, keys[int(number) - 1], strict=False)}
    JOINS.write_text("".join(sorted(json.dumps([*key, same]) + "\n" for key, same in labels.items())))
