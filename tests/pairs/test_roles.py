"""Arguments that are labelled after the segments are cut must score like the same arguments given in the input."""

import pytest

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from tests.builders import marked

LABELLED = {"arguments": {"source": "labeller"}, "topics": "none"}


def assert_like_given_arguments(model, documents, out):
    resolver = Resolver.load(str(model.location))
    late = resolver.resolve(documents, out=out, **LABELLED)
    given = resolver.resolve(Run.open(out).documents(), topics="none")
    assert late.mentions.to_pylist() == [pytest.approx(row, abs=2e-4) for row in given.mentions.to_pylist()]
    assert len(list(out.glob("work/cut-*"))) == len(list(out.glob("work/segments-*"))) == 1
    return len(list(out.glob("work/candidates-*")))


def test_labelled_arguments_are_joined_without_cutting_or_pairing_twice(tiny_model, tmp_path):
    assert assert_like_given_arguments(tiny_model, read_documents(DEMO / "test.jsonl"), tmp_path) == 1


def test_copies_that_their_arguments_tell_apart_are_paired_again(tiny_model, tmp_path):
    one, other = (marked(name, "The {police} [arrested] the {mayor}.") for name in "ab")
    other["mentions"][0]["type"] = "TIME"
    assert assert_like_given_arguments(tiny_model, [one, other], tmp_path) == 2
    assert Run.open(tmp_path).manifest.scored.copies == 0


def test_a_job_over_budget_is_refused_before_the_labeller_runs(tiny_model, tmp_path):
    with pytest.raises(InputError, match="the budget is 1;"):
        Resolver.load(str(tiny_model.location)).resolve(DEMO / "test.jsonl", out=tmp_path, max_passes=1, **LABELLED)
    assert list(tmp_path.glob("work/candidates-*")) and not list(tmp_path.glob("documents/arguments-*"))
