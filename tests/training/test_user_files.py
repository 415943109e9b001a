"""A training resumes on every storage, and takes none of a user's files with its old checkpoints."""

import shutil
from pathlib import Path

import pytest

from pairedrl.arguments.labeller.folder import LabellerFolder
from pairedrl.errors import ConfigError
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.training.checkpoints import TrainingFolder, TrainingState
from tests.builders import Interrupted, pairedrl_here, plan_training, run_loop, tiny_settings

V1 = Path(__file__).parents[1] / "fixtures/v1"


def test_a_training_resumes_from_its_checkpoint_and_prunes_only_its_own(root, tiny_encoder):
    settings = tiny_settings(tiny_encoder, engine__checkpoint_every=3, training__max_steps=9, dev__evaluations=2)
    job = plan_training(settings, root)
    prepared = job.prepare(Executor())
    with pytest.raises(Interrupted):
        run_loop(prepared, stop_after=4)
    assert job.folder.latest().step == 3
    checkpoints = root / "training/checkpoints"
    (checkpoints / "step-00000003").copy_to(checkpoints / "step-00000003-kept")
    (checkpoints / "step-00000003/notes.txt").write_bytes(b"mine")
    run_loop(prepared)
    best = job.publish().info.training["best_step"]
    assert checkpoints.files() == [
        "step-00000003-kept/state.json",
        "step-00000003-kept/tensors.safetensors",
        "step-00000003/notes.txt",
        "step-00000009/state.json",
    ]
    assert [each.name for each in (root / "training/models").children()] == [f"step-{best:08d}"]
    plan_training(settings, root).publish()
    (root / "model.json").write_bytes(edited := (root / "model.json").read_bytes() + b"\n")
    with pytest.raises(ConfigError, match="model.json: exists and was edited"):
        plan_training(settings, root)
    assert (root / "model.json").read_bytes() == edited


def test_a_finished_training_forgets_only_its_own_files(root):
    folder = TrainingFolder(root)
    folder.commit(TrainingState(step=4))
    ModelFolder.open(V1 / "model").copy_to(folder.model_at(4))
    theirs = ["checkpoints/best/state.json", "models/step-00000004/README.md", "tensorboard/loss.png"]
    for name in (*theirs, "run.json", "tensorboard/events.out.tfevents.1.host"):
        (root / name).write_bytes(b"{}")
    folder.forget()
    folder.discard(folder.curves)
    assert root.files() == theirs and folder.latest().step == 0


def test_a_released_network_is_replaced_and_a_users_own_weights_are_not(tmp_path):
    model, labeller = (shutil.copytree(V1 / name, tmp_path / name) for name in ("model", "labeller"))
    LabellerFolder.open("roles-v1").copy_to(Location.of(labeller))
    ModelFolder.check_target(Location.of(model))
    (model / "tokenizer.json").write_text("mine")
    with pytest.raises(ConfigError, match="tokenizer.json: exists and is not our trained network"):
        ModelFolder.open(V1 / "model").copy_to(Location.of(model))
    (tmp_path / "adapter_model.safetensors").write_text("mine")
    with pytest.raises(ConfigError, match="adapter_model.safetensors: exists"):
        LabellerFolder.check_target(Location.of(tmp_path))


def test_an_edit_of_a_released_description_is_kept_as_a_copy(tmp_path):
    model = shutil.copytree(V1 / "model", tmp_path / "model")
    (model / "model.json").write_text(edited := (model / "model.json").read_text() + "\n")
    ModelFolder.open(V1 / "model").copy_to(Location.of(model))
    assert [each.read_text() for each in model.glob(".pairedrl/*.kept")] == [edited]


def test_pack_and_download_replace_their_own_output_and_never_their_input(tiny_model, tmp_path):
    model, packed, other = tiny_model.copy_to(Location.of(tmp_path / "model")).location, tmp_path / "p", tmp_path / "o"
    tiny_model.copy_to(Location.of(other))
    for _ in range(2):
        assert not pairedrl_here("pack", model, packed).returncode
    assert "is not our packed detector" in pairedrl_here("pack", "detector", packed, cwd=V1).stderr
    assert "is one of the inputs" in pairedrl_here("pack", model, packed / "../model", "--overwrite").stderr
    assert "is one of the inputs" in pairedrl_here("download", packed, packed, "--overwrite").stderr
    assert "--overwrite" in pairedrl_here("pack", model, other).stderr and not ModelFolder.open(other).is_packed
    assert not pairedrl_here("pack", model, other, "--overwrite").returncode and ModelFolder.open(other).is_packed
