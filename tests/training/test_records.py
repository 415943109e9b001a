"""A record from before a setting existed still resumes."""

import pytest

from pairedrl.arguments.identity import source_identity
from pairedrl.config import ArgumentSettings, with_values
from pairedrl.errors import ConfigError
from pairedrl.storage import Location
from pairedrl.training.search.job import SearchJob
from pairedrl.training.search.settings import TuneConfig
from tests.builders import plan_training, tiny_settings


def test_a_training_resumes_if_the_keys_that_its_record_lacks_are_at_their_defaults(tiny_encoder, tmp_path):
    settings = tiny_settings(tiny_encoder)
    job = plan_training(settings, tmp_path)
    older = with_values(job.record, {})
    del older["pairs"], older["training"]["clip"], older["model"]["kinds"]
    (job.folder.location / "made-by-pairedrl").write_bytes(b"")
    job.folder.record.write_json(older)
    assert plan_training(settings, tmp_path).record == job.record
    with pytest.raises(ConfigError, match="json: pairs.topics was auto and is now none; training.clip was 1.0 and is"):
        plan_training(settings | {"training.clip": 2, "pairs.topics": "none"}, tmp_path)


def test_so_does_a_search_and_the_default_space_is_not_mixed_into_its_own(tiny_encoder, tmp_path):
    settings = tiny_settings(tiny_encoder) | {"search.space.training.dropout.uniform": [0, 0.2]}
    inputs = plan_training(tiny_settings(tiny_encoder), tmp_path / "unused")

    def search(**changes):
        config = TuneConfig.model_validate(with_values({}, settings | changes))
        return SearchJob(config, inputs.train, inputs.dev, Location.of(tmp_path / "out"))

    job = search()
    base = job.plan()
    (job.folder / "made-by-pairedrl").write_bytes(b"")
    job.begin(base)
    older = (job.folder / "search.json").read_json()
    del older["search"]["reduction"], older["training"]["clip"]
    (job.folder / "search.json").write_json(older)
    assert search().plan().record == base.record
    with pytest.raises(ConfigError, match=r"json: search.reduction was 2 and is now 3.0\. Change"):
        search(**{"search.reduction": 3}).plan()


def test_a_training_that_began_from_a_short_name_goes_on_with_the_version_that_it_meant(tmp_path):
    settings = {"training.init_from": "small"}
    job = plan_training(settings | {"training.init_from": "small-v1"}, tmp_path)
    assert plan_training(settings, tmp_path).start.name != job.start.name
    (job.folder.location / "made-by-pairedrl").write_bytes(b"")
    job.folder.record.write_json(with_values(job.record, settings))
    assert plan_training(settings, tmp_path).start.name == "small-v1"


def test_the_identity_of_the_shipped_labeller_is_the_one_in_released_records():
    assert source_identity(ArgumentSettings())[1] == "8e6a80a355ded10baea28d51664243806959c178195243c6d8470ce3c3e932ff"
    assert source_identity(ArgumentSettings(source="given"))[1].startswith("e3b0c442")
