import os
import pickle
import socket
from pathlib import Path

import pytest
import safetensors.torch

from pairedrl import Resolver
from pairedrl.demo import ARTICLES
from pairedrl.errors import ModelError
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.folders.network_folder import SHIPPED
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import pairedrl, pairedrl_here, tiny_settings, train_here, weight_gap


@pytest.fixture(scope="module")
def twice_adapted(tiny_encoder, tmp_path_factory):
    """Two stages of LoRA of rank 2, the second from the first."""
    settings = tiny_settings(tiny_encoder, training__lora_rank=2, training__learning_rate=0.02, model__similarity=True)
    first = train_here(settings, tmp_path_factory.mktemp("first"))
    second = {"training.init_from": first.name, "training.seed": 1}
    return train_here(settings | second, tmp_path_factory.mktemp("second"))


def test_packing_finds_the_adapters_again_and_loses_only_precision(twice_adapted, tmp_path):
    packed = twice_adapted.pack_to(Location.of(tmp_path / "packed"))
    tensors = safetensors.torch.load_file(tmp_path / "packed/adapter.safetensors")
    of_encoder = {name: tensor for name, tensor in tensors.items() if name.startswith("encoder.")}
    assert len(of_encoder) == 2 * 12 and {min(each.shape) for each in of_encoder.values()} == {4}
    assert max(float(each.abs().max()) for each in of_encoder.values()) > 0.1
    assert (
        0
        < weight_gap(ModelFolder.open(packed.location).unpack_to(Location.of(tmp_path / "whole")), twice_adapted)
        < 1e-3
    )


def test_a_fully_trained_model_packs_too(tiny_model, tmp_path):
    whole = tiny_model.pack_to(Location.of(tmp_path / "packed")).unpack_to(Location.of(tmp_path / "whole"))
    assert weight_gap(whole, tiny_model) < 2e-3 and whole.info.thresholds == tiny_model.info.thresholds


def test_another_encoder_under_the_same_name_is_refused(twice_adapted, tiny_encoder, tmp_path):
    Location.of(tiny_encoder).copy_to(Location.of(tmp_path / "encoder"))
    tensors = safetensors.torch.load((tmp_path / "encoder/model.safetensors").read_bytes())
    tensors["encoder.layer.0.output.dense.bias"] += 1
    safetensors.torch.save_file(tensors, tmp_path / "encoder/model.safetensors")
    description = twice_adapted.pack_to(Location.of(tmp_path / "packed")).location / "model.json"
    content = description.read_json()
    description.write_json(content | {"encoder": content["encoder"] | {"name": str(tmp_path / "encoder")}})
    with pytest.raises(ModelError, match="trained over other weights"):
        ModelFolder.open(tmp_path / "packed").load_model()


@pytest.mark.parametrize("name", ["small", "base"])
def test_a_copy_of_a_shipped_model_has_the_tokenizer_that_the_package_stores_once(name, tmp_path):
    shipped = ModelFolder.open(name)
    assert not (shipped.location / "tokenizer.json").exists()
    copy = shipped.copy_to(Location.of(tmp_path / "copy"))
    assert (tmp_path / "copy/tokenizer.json").read_text() == shipped.load_tokenizer().definition
    assert copy.fingerprint == shipped.fingerprint


def test_all_shipped_weights_stay_under_80_mb():
    assert 10e6 < sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 80e6


@pytest.mark.parametrize("name", ["small", "base"])
def test_a_shipped_model_travels_by_name_and_links_paraphrases_but_not_other_events(name):
    assert str(SHIPPED).encode() not in pickle.dumps(ModelFolder.open(name))
    result = Resolver.load(name).resolve(ARTICLES / "museum-*")
    events = [{each.text for each in cluster.mentions} for cluster in result.clusters if cluster.kind == "event"]
    [arrest] = [words for words in events if "arrested" in words]
    assert "detained" in arrest and not arrest & {"theft", "stolen", "recovered"}


def test_the_second_version_includes_the_reader_and_the_first_does_not(tmp_path):
    text = "Maria Ames won the race on Friday. She thanked her coach."
    [ames] = [each for each in Resolver.load("small").resolve(text).clusters if each.label == "Maria Ames"]
    assert [each.text for each in ames.mentions] == ["Maria Ames", "She", "her"] and ames.mentions[0].type == "person"
    articles, settings = ARTICLES / "museum-*", {"arguments": {"source": "given"}}
    for name, own in ("small-v1", {}), ("small-v2", {"reader": "none"}):
        Resolver.load(name).resolve(articles, out=tmp_path, **settings | own)
        manifest = Run.open(tmp_path).manifest
        assert manifest.detector.name == "mentions-v1" and not (manifest.reader or manifest.blend)
    assert Resolver.load("small").resolve(articles).mentions == Resolver.load("small-v3").resolve(articles).mentions


def test_the_third_small_is_the_second_behind_the_reader_that_marks_names():
    old, new = map(ModelFolder.open, ("small-v2", "small"))
    assert (old.info.reader, new.name, new.info.reader) == ("reader-v1", "small-v3", "reader-v2")
    weights = new.load_model().state_dict()
    assert all(weights[name].equal(each) for name, each in old.load_model().state_dict().items())
    assert old.info.thresholds == new.info.thresholds


def test_a_model_packed_over_a_shipped_one_is_smaller_and_has_the_same_weights(tmp_path):
    whole = ModelFolder.open("small").unpack_to(Location.of(tmp_path / "whole"))
    assert pairedrl_here("pack", whole.name, tmp_path / "over", "--over", "small-v1").returncode == 0
    assert (tmp_path / "over/adapter.safetensors").stat().st_size < 4.5e6 and not whole.info.packed_over
    assert weight_gap(whole, ModelFolder.open(tmp_path / "over").unpack_to(Location.of(tmp_path / "again"))) < 1e-3
    refused = pairedrl_here("pack", whole.name, tmp_path / "other", "--over", "base-v1")
    assert refused.returncode == 1 and "has the encoder FacebookAI/roberta-base" in refused.stderr


def test_a_folder_with_a_shipped_name_is_not_passed_over(tiny_model, tmp_path, monkeypatch):
    tiny_model.copy_to(Location.of(tmp_path / "small"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="give --model ./small, or rename it"):
        Resolver.load("small")
    assert ModelFolder.open("./small").fingerprint == tiny_model.fingerprint != ModelFolder.open("small-v1").fingerprint


def test_raw_text_gets_arguments_unless_they_are_switched_off_and_the_mentions_stay(tmp_path):
    plain = Resolver.load().resolve(ARTICLES / "museum-*", arguments={"source": "given"}, out=tmp_path / "plain")
    shown = Resolver.load().resolve(ARTICLES / "museum-*", out=tmp_path / "shown")
    assert not any(Run.open(tmp_path / "plain").manifest.role_coverage.values())
    assert sorted(shown.mentions["text"].to_pylist()) == sorted(plain.mentions["text"].to_pylist())
    assert Run.open(tmp_path / "shown").manifest.role_coverage["arg1"] > 0.2


def test_a_cache_without_the_labellers_encoder_costs_only_the_arguments(tmp_path):
    cached = Path(ModelFolder.open("small").fetch_encoder()).parents[1]
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / cached.name).symlink_to(cached)
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    command = "resolve", ARTICLES / "museum-1.txt", "--out", tmp_path / "run"
    ended = pairedrl(*command, "--model", "small-v1", env=offline)
    assert ended.returncode == 0 and "warning: events will have no arguments" in ended.stderr
    ended = pairedrl(*command, env=offline)  # The reader finds them itself.
    assert ended.returncode == 0 and "warning" not in ended.stderr and "events with arg0" in ended.stdout


def test_without_a_network_the_error_names_a_way_that_works(tmp_path):
    articles = ARTICLES / "museum-*"
    assert pairedrl("download", "small", tmp_path / "small").returncode == 0
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path / "cache")}
        offline = {"env": os.environ | hub | {"HF_HUB_OFFLINE": "1"}}
        ended = pairedrl("resolve", articles, "--out", tmp_path / "run", **offline)
        assert ended.returncode == 1 and ended.stderr.count("\n") == 1
        assert "`pairedrl download small DIR`" in ended.stderr and not (tmp_path / "run").exists()
        ended = pairedrl("resolve", articles, "--out", tmp_path / "run", "--model", tmp_path / "small", **offline)
    assert ended.returncode == 0, ended.stderr
    assert (
        Location.of(tmp_path / "run/clusters/part-00000.parquet").read_table()
        == Resolver.load().resolve(articles).mentions
    )
