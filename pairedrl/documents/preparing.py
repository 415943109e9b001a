"""Does all that a document needs before a network reads it: its boilerplate, language, sentences and terms.

A part with boilerplate is then named after that too, so later stages redo a part only if its own boilerplate changes.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from textwrap import shorten
from typing import Literal, NamedTuple

import pyarrow as pa

from pairedrl.documents.boilerplate.stages import Boilerplate, counts_by_row
from pairedrl.documents.boilerplate.widgets import marked_spans
from pairedrl.documents.formats.columns import given_title
from pairedrl.documents.parts import Documents, Part
from pairedrl.documents.tables import Tables
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.hashing import fingerprint, key_of
from pairedrl.storage.shuffle import Fragments, gather
from pairedrl.storage.stage import Receipt, Stage, Task, commit, part_in
from pairedrl.storage.tables import distinct, rows_of, table_of
from pairedrl.text.language import foreign_language
from pairedrl.text.sentences import split_sentences
from pairedrl.text.spans import text_outside
from pairedrl.text.terms import marked_terms
from pairedrl.vocabulary import Span

_NUMBERS = pa.large_list(pa.int32())
PREPARED = pa.schema(
    {"doc_id": pa.string(), "boilerplate": pa.list_(pa.list_(pa.int32())), "terms": _NUMBERS, "counts": _NUMBERS}
    | {"marks": pa.large_list(pa.uint8()), "wording": pa.int64()}
)
"""Every step that compares documents by their hashed words reads them here. `wording` is a hash of them all.
A word that only the document's given title has is counted 0 times."""
Checked = Literal["all", "unmarked", "none"]
"""These are the documents whose language is checked."""
_EXAMPLE_CHARACTERS = 80
_LANGUAGES_NAMED = 3


@dataclass(frozen=True)
class Amount:
    """Says how much boilerplate was ignored."""

    documents: int = 0
    characters: int = 0
    example: str | None = None
    """This is the start of the most widespread passage."""

    def __add__(self, other: "Amount") -> "Amount":
        sums = self.documents + other.documents, self.characters + other.characters
        return Amount(*sums, self.example or other.example)


def _split_around(document: Document, boilerplate: list[Span]) -> Document:
    """Splits a document that has no sentences, so that its story gets those that it would have alone."""
    if document.sentences is not None:
        return document
    text, cuts = document.text, [0, *(edge for span in boilerplate for edge in span), len(document.text)]
    sentences = [(at + start, at + end) for at, stop in pairwise(cuts) for start, end in split_sentences(text[at:stop])]
    return document.model_copy(update={"sentences": sentences})


class Unprepared(NamedTuple):
    part: Part
    keys: Fragments
    """These are the keys of its boilerplate."""
    sentences: Location | None
    """Its sentences are written here, unless all its documents came with them."""


@dataclass
class Prepare(Stage[Unprepared]):
    frequent: int
    checked: Checked
    title = "Preparing documents"
    noun = "documents"

    def beside(self, task: Task[Unprepared]) -> list[Location]:
        return [task.payload.sentences] if task.payload.sentences else []

    def compute(self, task: Task[Unprepared]) -> tuple[pa.Table, Receipt]:
        part, keys, split = task.payload
        documents, counts = part.read("documents"), counts_by_row(gather(keys)) if keys else {}
        rows, examples, languages = [], [], {}
        given = rows_of(documents, "doc_id", "text", "has_mentions", "meta")
        for row, (doc_id, text, has_mentions, meta) in enumerate(given):
            if spans := marked_spans(text, counts[row], self.frequent) if row in counts else []:
                longest = max((text[start:end] for start, end in spans), key=len)
                example = shorten(longest, _EXAMPLE_CHARACTERS, placeholder=" ...")
                examples.append((-max(counts[row].values()), doc_id, example))
            story = text_outside(text, spans)
            terms, times, marks = marked_terms(story, given_title(json.loads(meta)) if meta else None)
            rows.append((doc_id, spans, terms, times, marks, key_of((terms.tobytes() + marks.tobytes()).hex())))
            is_checked = self.checked == "all" or (self.checked == "unmarked" and not has_mentions)
            if is_checked and (language := foreign_language(story)):
                languages[doc_id] = language
        if split:
            passages = (row[1] for row in rows)
            commit(split, Tables.of(list(map(_split_around, part.tables().to_documents(), passages))).sentences, {})
        marked = [row[:2] for row in rows if row[1]]
        return table_of(rows, PREPARED), {
            "name": f"part-{fingerprint(part.name, marked)}" if marked else part.name,
            "marked": len(marked),
            "characters": sum(end - start for _, spans in marked for start, end in spans),
            "passage": min(examples, default=None),
            "languages": Counter(languages.values()),
            "foreign": min(languages, default=None),
            "topics": sorted(distinct(documents["topic"])),
        }


def _language_warnings(receipts: list[Receipt]) -> list[str]:
    if not (counts := sum((Counter(each["languages"]) for each in receipts), Counter[str]())):
        return []
    commonest = sorted(counts, key=lambda language: (-counts[language], language))
    named = [f"{language}: {counts[language]:,}" for language in commonest[:_LANGUAGES_NAMED]]
    return [
        f"the language is not English in {counts.total():,} of the documents "
        f"({', '.join(named)}{', ...' if len(counts) > len(named) else ''}), such as "
        f"{min(each['foreign'] for each in receipts if each['foreign'])!r}; the shipped models are for English, so "
        "expect wrong mentions and clusters there"
    ]


def spelling_warnings(topics: Iterable[str]) -> list[str]:
    """Warns of given topics whose names differ only in case. They stay apart, but that is seldom meant."""
    spellings = defaultdict(set)
    for name in topics:
        spellings[name.casefold()].add(name)
    if not (clashes := [sorted(each) for each in spellings.values() if len(each) > 1]):
        return []
    count, (one, other, *_) = sum(map(len, clashes)), min(clashes)
    return [f"{count:,} topics have names that differ only in case, such as {one!r} and {other!r}; they stay apart"]


class Prepared(NamedTuple):
    documents: Documents
    boilerplate: Amount
    given_topics: set[str]
    warnings: list[str]


def prepare_documents(
    documents: Documents, found: Boilerplate, checked: Checked, tables: Location, work: Location, executor: Executor
) -> Prepared:
    """Writes the sentences to `tables`, and the rest to `work`."""
    stage, tasks = Prepare(work / f"prepared-{fingerprint(checked)}", found.frequent, checked), []
    for number, part in enumerate(documents.parts):
        keys = found.by_part.get(number, [])
        name, folder = (f"{part.name}-{found.name}", found.name) if keys else (part.name, "split")
        sentences = part_in(tables / f"sentences-{folder}", part.name) if part.census.unsplit else None
        tasks.append(Task(name, Unprepared(part, keys, sentences), part.census.documents))
    receipts, parts = executor.run(stage, tasks), []
    for task, receipt in zip(tasks, receipts, strict=True):
        part, _, sentences = task.payload
        files = {"prepared": stage.part(task.name), "sentences": sentences or part.files["sentences"]}
        parts.append(Part(receipt["name"], part.census, {**part.files, **files}))
    *_, example = min((tuple(each["passage"]) for each in receipts if each["passage"]), default=(None,))
    amount = Amount(sum(each["marked"] for each in receipts), sum(each["characters"] for each in receipts), example)
    topics = {topic for receipt in receipts for topic in receipt["topics"]}
    return Prepared(replace(documents, parts=parts), amount, topics, _language_warnings(receipts))
