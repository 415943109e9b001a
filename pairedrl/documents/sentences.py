"""Splits the documents that came without sentences."""

from itertools import pairwise

import pyarrow as pa

from pairedrl.documents.parts import Documents
from pairedrl.documents.tables import Tables
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.text.sentences import split_sentences
from pairedrl.vocabulary import Span


def _split_around(document: Document, boilerplate: list[Span]) -> Document:
    """So that a story has the sentences that it would have alone."""
    text, cuts = document.text, [0, *(edge for span in boilerplate for edge in span), len(document.text)]
    sentences = [(at + start, at + end) for at, stop in pairwise(cuts) for start, end in split_sentences(text[at:stop])]
    return document.model_copy(update={"sentences": sentences})


class Split(Stage):
    title = "Splitting sentences"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        boilerplate = task.payload.boilerplate()
        documents = [
            _split_around(each, boilerplate[each.id]) if each.sentences is None and each.id in boilerplate else each
            for each in task.payload.tables().to_documents()
        ]
        return Tables.of(documents).sentences, {}


def split_documents(documents: Documents, folder: Location, executor: Executor) -> Documents:
    tasks = [task for task in documents.tasks() if task.payload.census.unsplit]
    return documents.fill("sentences", Split(folder / "sentences-split"), tasks, executor)
