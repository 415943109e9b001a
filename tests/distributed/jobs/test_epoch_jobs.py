"""A submitted training of a reader, a detector or a labeller runs on the workers, with no flag that asks for Ray."""

import pytest

from tests.arguments.grammar import SMALL, write_corpus
from tests.builders import as_flags
from tests.distributed.jobs.submitting import assert_nothing_is_held, succeeded
from tests.training.small import SMALL_READER

pytestmark = [pytest.mark.slow, pytest.mark.soak]


@pytest.mark.parametrize("command", ["train-reader", "train-mentions", "train-roles"])
def test_a_submitted_training_uses_the_cluster(cluster, bucket, tiny_encoder, tmp_path, command):
    files = ["--train", bucket / "dev.jsonl", "--dev", bucket / "dev.jsonl"]
    own = {"encoder": tiny_encoder, "epochs": 1}
    arguments = {
        "train-reader": [*files, *as_flags(SMALL_READER | own)],
        "train-mentions": [*files, *as_flags(own)],
        "train-roles": [write_corpus(tmp_path), "--device", "cpu", *as_flags(SMALL | own)],
    }
    job = cluster.submit("pairedrl", command, *arguments[command], "--out", bucket / command, working_dir=None)
    assert "Training on 1 worker" in succeeded(job).output
    assert_nothing_is_held(cluster)
