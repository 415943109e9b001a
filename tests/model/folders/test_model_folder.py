import hashlib
from dataclasses import asdict, dataclass

import pytest
import safetensors.torch

from pairedrl.errors import ModelError
from pairedrl.model.architecture import Architecture
from pairedrl.model.encoder import load_pretrained
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint


@pytest.fixture
def copy(tiny_model, tmp_path):
    return tiny_model.copy_to(Location.of(tmp_path / "model")).location


def edit(folder, **changes):
    (folder / "model.json").write_json((folder / "model.json").read_json() | changes)


def test_a_model_is_safetensors_and_json_with_thresholds_and_its_origin(copy, tiny_encoder):
    names = [file.name for file in copy.children()]
    assert names == [".pairedrl", "encoder.json", "model.json", "model.safetensors", "tokenizer.json"]
    info = ModelFolder.open(copy).info
    assert {kind: set(scopes) for kind, scopes in info.thresholds.items()} == {
        "event": {"within", "across"},
        "entity": {"within", "across"},
    }
    assert info.encoder.sha256 == load_pretrained(str(tiny_encoder)).sha256
    assert info.training["steps"] == 40


def test_a_later_field_of_the_architecture_changes_a_fingerprint_only_away_from_its_default():
    @dataclass(frozen=True)
    class Later(Architecture):
        width_of_something_new: int = 0

    folder = ModelFolder.open("small-v1")
    stored = (folder.location / "model.json").read_json()
    assert len(stored["architecture"]) == 8
    assert folder.fingerprint == fingerprint(stored["files"], stored["architecture"])

    def fingerprint_with(**values):
        architecture = Later(**asdict(folder.info.architecture) | values)
        return ModelFolder(folder.place, folder.info.model_copy(update={"architecture": architecture})).fingerprint

    assert fingerprint_with() == folder.fingerprint != fingerprint_with(width_of_something_new=1)


def test_a_newer_format_is_refused(copy):
    edit(copy, format=4, architecture="something else")
    with pytest.raises(ModelError, match="format 4; upgrade"):
        ModelFolder.open(copy)


def test_a_missing_or_damaged_file_is_refused(copy):
    weights = copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-8] + b"\1" * 8)
    with pytest.raises(ModelError, match="damaged"):
        ModelFolder.open(copy).load_model()
    weights.remove()
    with pytest.raises(ModelError, match="lacks model.safetensors"):
        ModelFolder.open(copy)


def test_weights_that_leave_a_layer_random_are_refused(copy):
    tensors = safetensors.torch.load((copy / "model.safetensors").read_bytes())
    content = safetensors.torch.save({name: each for name, each in tensors.items() if "heads.entity" not in name})
    (copy / "model.safetensors").write_bytes(content)
    edit(copy, files=ModelFolder.open(copy).info.files | {"model.safetensors": hashlib.sha256(content).hexdigest()})
    with pytest.raises(ModelError, match="do not fit.*heads.entity"):
        ModelFolder.open(copy).load_model()


def test_an_encoder_that_lacks_weights_is_refused(tiny_encoder, tmp_path):
    Location.of(tiny_encoder).copy_to(Location.of(tmp_path))
    tensors = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
    safetensors.torch.save_file(
        {k: v for k, v in tensors.items() if ".1.output" not in k}, tmp_path / "model.safetensors"
    )
    with pytest.raises(ModelError, match="lacks 4 weights"):
        load_pretrained(str(tmp_path))


def test_an_encoder_without_its_tokenizer_is_refused(tiny_encoder, tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).write_bytes((tiny_encoder / name).read_bytes())
    with pytest.raises(ModelError, match="tokenizer's files are missing"):
        load_pretrained(str(tmp_path))
