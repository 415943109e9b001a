"""Counts the documents that are not in English."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from pairedrl.documents.parts import Documents
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.stage import Receipt, Stage, Task
from pairedrl.storage.tables import rows_of
from pairedrl.text.language import foreign_language

_LANGUAGES_NAMED = 3


@dataclass
class Identify(Stage):
    only_unmarked: bool
    title = "Checking the language"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        stories = task.payload.stories()
        rows = rows_of(task.payload.read("documents", ["doc_id", "has_mentions"]), "doc_id", "has_mentions")
        found = {
            doc_id: language
            for doc_id, has_mentions in rows
            if not (self.only_unmarked and has_mentions) and (language := foreign_language(stories[doc_id]))
        }
        return pa.table({}), {"languages": Counter(found.values()), "example": min(found, default=None)}


def language_warnings(documents: Documents, work: Location, executor: Executor, *, only_unmarked: bool) -> list[str]:
    """With `only_unmarked`, documents that came with mentions are not looked at."""
    tasks = [task for task in documents.tasks() if task.payload.census.unmarked or not only_unmarked]
    stage = Identify(work / f"languages-{'unmarked' if only_unmarked else 'all'}", only_unmarked)
    if not (receipts := [each for each in executor.run(stage, tasks) if each["languages"]]):
        return []
    counts: Counter[str] = sum((Counter(each["languages"]) for each in receipts), Counter())
    commonest = sorted(counts, key=lambda language: (-counts[language], language))
    named = [f"{language}: {counts[language]:,}" for language in commonest[:_LANGUAGES_NAMED]]
    return [
        f"the language is not English in {counts.total():,} of the documents "
        f"({', '.join(named + ['...'] * (len(counts) > len(named)))}), such as "
        f"{min(each['example'] for each in receipts)!r}; the shipped models are for English, so expect wrong mentions "
        "and clusters there"
    ]
