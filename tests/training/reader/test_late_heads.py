"""A reader that is trained further keeps the heads that were fitted to its finished encoder."""

import pytest
import torch

from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.mentions.reader.folder import NameSettings, ReaderFolder, RoleHeadInfo
from pairedrl.model.name_head import NameHead
from pairedrl.model.reader import TAPS, ReaderNetwork
from pairedrl.model.roles import RoleHead
from pairedrl.storage import Location
from pairedrl.training.loop import Loop
from pairedrl.training.objective import Worker
from pairedrl.training.reader.late_heads import LATE_HEADS, LateHeads, holding_loss
from tests.training.small import epoch_job, small_reader

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def with_heads(random_reader, tmp_path_factory):
    network = random_reader.load_model()
    hidden, roles = network.encoder.config.hidden_size, RoleHeadInfo(width=8, layers=1, labels=[*"abcd"], threshold=0.4)
    network.roles, network.names = RoleHead(TAPS * hidden, 8, 1, 4), NameHead(hidden, TAPS, 8, 1)
    heads = {"roles": roles, "names": NameSettings(width=8, layers=1), "training": {"roles": {"dev_f1": 0.7}}}
    place = Location.of(tmp_path_factory.mktemp("heads"))
    return ReaderFolder.save(
        place, network, random_reader.load_tokenizer(), random_reader.info.model_copy(update=heads)
    )


def test_every_head_that_a_new_network_lacks_is_listed(random_reader):
    network = ReaderNetwork(random_reader.load_model().encoder, 8, 8)
    assert {name for name, value in vars(network).items() if value is None and name[0] != "_"} == set(LATE_HEADS)


def test_the_heads_stay_as_they_are_and_what_they_read_moves_far_less(with_heads, random_reader, tmp_path):
    documents, moved = list(read_documents(DEMO / "train.jsonl"))[:12], {}
    for name, start in ("free", random_reader), ("held", with_heads):
        objective = small_reader("unused", documents, init_from=start.name, epochs=4, learning_rate=0.003)
        (job := epoch_job(objective, tmp_path / name)).begin()
        Loop(job, Worker(CPU)).run()
        trained, windows = job.finish(), objective.batch([], CPU).inputs[0]
        moved[name] = holding_loss(*(LateHeads(each).layers(windows) for each in (trained, start)))
    assert 0 < moved["held"] < moved["free"] / 3
    assert (trained.info.roles, trained.info.names, trained.info.format) == (start.info.roles, start.info.names, 2)
    assert trained.info.training["roles"] == {"dev_f1": 0.7, "carried_over": True}
    before, after = (each.load_model().state_dict() for each in (start, trained))
    same = {name.split(".")[0] for name in before} - {
        name.split(".")[0] for name in before if not before[name].equal(after[name])
    }
    assert same == {"roles", "names", "shape", "neighbours", "norm"}
