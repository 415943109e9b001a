import pytest

from pairedrl.config import InputSettings
from pairedrl.documents.boilerplate.stages import find_boilerplate
from pairedrl.documents.inputs import HeldInput
from pairedrl.documents.preparing import prepare_documents
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor


@pytest.fixture
def stories(tmp_path):
    """Gives what is left of each text."""

    def run(texts):
        records = [(str(number), {"id": str(number), "text": text}) for number, text in enumerate(texts)]
        work, executor = Location.of(tmp_path), Executor()
        documents = HeldInput.of_records("news", records, InputSettings()).store(work / "documents", work, executor)
        found = find_boilerplate(documents, [], work, executor)
        marked, amount, *_ = prepare_documents(documents, found, "none", work / "documents", work, executor)
        left = [story for part in marked.parts for story in part.stories().values()]
        assert amount.documents == sum(story != text for story, text in zip(left, texts, strict=True))
        return left

    return run
