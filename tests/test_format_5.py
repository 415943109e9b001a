"""A run of format 5 that has been added to and corrected still opens and lives. `fixtures/v5` never changes."""

import json
import shutil
from pathlib import Path

import pytest

from pairedrl import Result
from pairedrl.errors import InputError
from pairedrl.runs import Run
from tests.answers.news import told
from tests.pipeline.living import assert_is_whole, state

FIXTURE = Path(__file__).parent / "fixtures/v5"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE / "run", tmp_path / "run")


def test_its_tables_open_and_it_takes_documents_and_gives_back_a_correction(folder):
    assert state(folder) == json.loads((FIXTURE / "tables.json").read_text())
    result = Result.open(folder).add([told("e", "{1Jo Ames/person} was [arrested].", topic="t")])
    assert result.find("detained")[0]["documents"] == 4
    assert result.correct(take_back=1).find("detained")[0]["documents"] == 1
    assert_is_whole(folder)


def test_format_4_which_lacks_the_events_and_topics_gains_them(folder):
    manifest = Run.open(folder).manifest
    for table in ("events", "topics", "notes"):
        del manifest["parts"][table]
        shutil.rmtree(folder / "current" / table)
        shutil.rmtree(folder / table, ignore_errors=True)
    del manifest["date_order"]
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": 4}))
    with pytest.raises(InputError, match="without events and topics"):
        Result.open(folder).find("ames")
    Result.open(folder).compact()
    assert state(folder) == json.loads((FIXTURE / "tables.json").read_text())
    assert Run.open(folder).manifest["format"] >= 5
