"""Splits the documents that came without sentences."""

import pyarrow as pa

from pairedrl.documents.parts import Documents
from pairedrl.documents.tables import Tables
from pairedrl.stages.executor import Executor
from pairedrl.stages.stage import Receipt, Stage, Task
from pairedrl.storage import Location


class Split(Stage):
    title = "Splitting sentences"
    noun = "documents"

    def compute(self, task: Task) -> tuple[pa.Table, Receipt]:
        return Tables.of(task.payload.tables().to_documents()).sentences, {}


def split_documents(documents: Documents, folder: Location, executor: Executor) -> Documents:
    tasks = [task for task in documents.tasks() if task.payload.census.unsplit]
    return documents.fill("sentences", Split(folder / "sentences-split"), tasks, executor)
