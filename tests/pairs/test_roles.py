"""Arguments that the labeller finds must score like the same arguments given in the input."""

from functools import partial

import pytest

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from tests.builders import marked
from tests.pipeline.test_resolve import networks_run, score_files

LABELLED = {"arguments": {"source": "labeller"}, "topics": "none"}


def assert_like_given_arguments(model, documents, out):
    resolver = Resolver.load(str(model.location))
    labelled = resolver.resolve(documents, out=out, **LABELLED)
    given = resolver.resolve(Run.open(out).documents(), topics="none")
    assert labelled.mentions.to_pylist() == [pytest.approx(row, abs=2e-4) for row in given.mentions.to_pylist()]
    assert any(mention.arguments for each in Run.open(out).documents() for mention in each.mentions)


def test_labelled_arguments_score_like_given_ones(tiny_model, tmp_path):
    assert_like_given_arguments(tiny_model, read_documents(DEMO / "test.jsonl"), tmp_path)


def test_copies_that_their_arguments_tell_apart_are_no_copies(tiny_model, tmp_path):
    one, other = (marked(name, "The {police} [arrested] the {mayor}.") for name in "ab")
    other["mentions"][0]["type"] = "TIME"
    assert_like_given_arguments(tiny_model, [one, other], tmp_path)
    assert Run.open(tmp_path).manifest.scored.copies == 0


def test_a_job_over_budget_is_refused_before_any_pass_and_is_not_labelled_again(tiny_model, tmp_path):
    resolve = partial(Resolver.load(str(tiny_model.location)).resolve, DEMO / "test.jsonl", out=tmp_path, **LABELLED)
    with pytest.raises(InputError, match="the budget is 1;"):
        resolve(max_passes=1)
    assert list(tmp_path.glob("documents/arguments-*")) and not score_files(tmp_path)
    assert resolve() and networks_run(tmp_path) == {"Scoring"}
    assert resolve(thresholds={"event": 1}) and not networks_run(tmp_path)
