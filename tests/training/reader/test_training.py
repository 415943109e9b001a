"""`train-reader` on a user's own documents."""

import json

import pytest
import torch

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.reader.folder import Finding, ReaderFolder
from pairedrl.storage import Location
from pairedrl.training.trainable import merged
from tests.arguments.grammar import SMALL, write_corpus
from tests.builders import as_flags, pairedrl_here
from tests.mentions.reader.texts import readings
from tests.training.small import SMALL_READER, small_reader, weights_of

FILE = DEMO / "train.jsonl"


def train(out, encoder, *flags, **settings):
    settings = SMALL_READER | {"encoder": encoder} | settings
    return pairedrl_here("train-reader", "--out", out, *flags, *as_flags(settings))


@pytest.fixture(scope="module")
def trained(tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("reader") / "out"
    rates = {"learning_rate": 0.01, "head_learning_rate": 0.01, "dropout": 0, "recased": 0}
    ended = train(
        out,
        tiny_encoder,
        "--train",
        FILE,
        "--dev",
        FILE,
        epochs=8,
        **{"corpora.own.passes": 5, "corpora.own.excerpts": 0},
        **rates,
    )
    assert ended.returncode == 0, ended.stderr
    assert "Epoch 8, dev" in ended.stderr and "own: event mentions" in ended.stdout
    return ReaderFolder.open(out)


def test_it_learns_the_mentions_chains_types_and_vectors_of_its_documents(trained):
    assert min(trained.info.training["dev_scores"]["own"].values()) > 0.8
    documents = list(read_documents(FILE))
    raw = [each.model_copy(update={"mentions": None}) for each in documents]
    found = [each.document for each in readings(trained, raw)]
    ours, gold = (
        {(each.id, one.kind, one.start, one.end): one.type for each in side for one in each.mentions}
        for side in (found, documents)
    )
    assert 2 * len(ours.keys() & gold.keys()) / (len(ours) + len(gold)) > 0.85
    times = [ours[key] == "time" for key, name in gold.items() if name == "TIME" and key in ours]
    assert sum(times) > 0.8 * len(times) > 5
    assert trained.info.finding.phrase_weight == 0  # no corpus has taught that output


def test_a_training_goes_on_from_a_reader_without_growing_its_packed_weights(trained, tiny_encoder, tmp_path):
    objective = small_reader("never loaded", list(read_documents(FILE)), init_from=trained.name, head_width=8)
    start = torch.nn.utils.parameters_to_vector(merged(objective.network()).parameters())
    assert torch.allclose(start, weights_of(trained), atol=1e-5)

    ended = train(tmp_path / "more", tiny_encoder, "--train", FILE, "--dev", FILE, epochs=1, init_from=trained.name)
    assert ended.returncode == 0, ended.stderr
    more = ReaderFolder.open(tmp_path / "more")
    assert not torch.allclose(weights_of(more), weights_of(trained), atol=1e-3)
    packed = [each.pack_to(Location.of(tmp_path / name)) for name, each in (("a", trained), ("b", more))]
    assert len({(each.location / "adapter.safetensors").stamp()[0] for each in packed}) == 1


def test_a_role_head_gives_arguments_in_the_readers_pass_and_changes_nothing_else(trained, tiny_encoder, tmp_path):
    settings = as_flags(SMALL | {"epochs": 6})
    ended = pairedrl_here(
        "train-roles", write_corpus(tmp_path), "--reader", trained.name, "--out", tmp_path / "out", *settings
    )
    assert ended.returncode == 0, ended.stderr
    with_head = ReaderFolder.open(tmp_path / "out")
    assert with_head.info.training["roles"]["dev_f1"] > 0.6
    raw = [each.model_copy(update={"mentions": None}) for each in read_documents(FILE)]
    plain, labelled = (readings(each, raw, roles=each is with_head) for each in (trained, with_head))
    for one, other in zip(plain, labelled, strict=True):
        assert one.document.mentions == [each.model_copy(update={"arguments": {}}) for each in other.document.mentions]
        entities = {(each.start, each.end) for each in one.document.mentions if each.kind == "entity"}
        assert {span for each in other.document.mentions for span in each.arguments.values()} <= entities
    assert any(each.arguments for one in labelled for each in one.document.mentions)
    assert small_reader(tiny_encoder, list(read_documents(FILE)), init_from=with_head.name).network().roles is not None


def test_going_on_with_events_alone_keeps_how_entities_are_found(trained):
    events = [
        each.model_copy(update={"mentions": [one for one in each.mentions if one.kind == "event"]})
        for each in read_documents(FILE)
    ]
    objective = small_reader("never loaded", events, init_from=trained.name, finding={"event": 0.3})
    assert (objective._kinds, objective._finding) == (("event", "entity"), Finding(event=0.3, phrase_weight=0))


def test_a_corpus_of_entities_gives_a_reader_that_finds_no_events(tiny_encoder, tmp_path):
    documents = [json.loads(line) for line in FILE.read_text().splitlines()]
    for each in documents:
        each["mentions"] = [one for one in each["mentions"] if one["kind"] == "entity"]
    (file := tmp_path / "entities.jsonl").write_text("\n".join(map(json.dumps, documents)))
    assert train(tmp_path / "out", tiny_encoder, "--train", file, "--dev", file, epochs=1).returncode == 0
    info = ReaderFolder.open(tmp_path / "out").info
    assert (info.kinds, info.finding.phrase_weight) == (("entity",), 1)
    result = Resolver.load("lemma").resolve(["Ames left."], reader=str(tmp_path / "out"))
    assert any("has not learnt to find event mentions" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give --train and --dev, or a --config"),
        (["--train", FILE], "give --dev"),
        (["--train", "raw.jsonl", "--dev", FILE], "raw.jsonl"),
        (["--train", FILE, "--dev", FILE, "--set", "corpora.own.pases=2"], "corpora.own.pases"),
        (["--train", FILE, "--dev", FILE, "--set", "init_from=nowhere"], "nowhere: not a reader"),
    ],
)
def test_a_wrong_command_is_named_and_writes_nothing(tmp_path, flags, message):
    (tmp_path / "raw.jsonl").write_text('{"id": "a", "text": "Ames left."}\n')
    ended = pairedrl_here("train-reader", "--out", "out", *flags, cwd=tmp_path)
    assert ended.returncode == 1 and message in ended.stderr
    assert not (tmp_path / "out").exists()
