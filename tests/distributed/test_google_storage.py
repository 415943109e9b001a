"""Ray Train with its `--out` on Google's storage. The quick tests cover the same storage without Ray."""

import pytest

from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage import Location
from tests.builders import DEMO, as_flags, pairedrl, tiny_settings


@pytest.mark.soak
def test_a_training_ends_and_keeps_only_its_last_checkpoint(google_storage, tiny_encoder):
    out, files = (
        Location.of(google_storage.uri) / "model",
        ["--train", DEMO / "train.jsonl", "--dev", DEMO / "dev.jsonl"],
    )
    ended = pairedrl(
        "train", *files, "--out", out.uri, *as_flags(tiny_settings(tiny_encoder, engine__checkpoint_every=4))
    )
    assert ended.returncode == 0, ended.stderr
    assert ModelFolder.open(out).info.training["steps"] == 12
    assert (out / "training/checkpoints").files() == ["step-00000012/state.json"]
