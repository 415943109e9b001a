"""These tests go through `ray job submit` on three nodes, with everything stored on S3."""

import pytest

from pairedrl.demo import FOLDER as DEMO
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage import Location
from tests.builders import as_flags, tiny_settings, train_here, weight_gap
from tests.distributed.jobs.submitting import SAME, TOLERANCE


@pytest.fixture(scope="session")
def bucket(s3):
    folder = Location.of(s3.uri) / "jobs"
    for name in ("train", "dev", "test"):
        Location.of(DEMO / f"{name}.jsonl").copy_to(folder / f"{name}.jsonl")
    return folder


@pytest.fixture(scope="session")
def arguments(bucket, tiny_encoder):
    """The arguments of the reference's training, with `changes` on top."""

    def build(name, **changes):
        settings = tiny_settings(tiny_encoder, **SAME | {"engine__checkpoint_every": 13} | changes)
        files = ["--train", bucket / "train.jsonl", "--dev", bucket / "dev.jsonl", "--out", bucket / name]
        return [*files, *as_flags(settings)]

    return build


@pytest.fixture(scope="session")
def reference(bucket, tiny_encoder):
    """One plain worker, unbroken, in this process."""
    model = train_here(tiny_settings(tiny_encoder, **SAME), bucket / "plain")
    [initial] = [each for each in (bucket / "plain/training/work").children() if each.name.startswith("initial")]
    assert weight_gap(model, ModelFolder.open(initial)) > 200 * TOLERANCE
    return model
