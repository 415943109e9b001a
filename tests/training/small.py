"""A detector and a labeller that train in a second."""

import torch
from torch.nn.utils import parameters_to_vector

from pairedrl.arguments.labeller.folder import LabellerFolder
from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.config import Execution, with_values
from pairedrl.corpora.propbank import read_propbank
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents import read_documents
from pairedrl.evaluation.mentions import annotated_sentences
from pairedrl.mentions.folder import DetectorSettings
from pairedrl.storage import Location
from pairedrl.training.checkpoints import TrainingFolder
from pairedrl.training.detector import DetectorObjective
from pairedrl.training.epoch_job import EpochJob
from pairedrl.training.labeller import LabellerObjective
from tests.arguments.grammar import SMALL, write_corpus


class _NoDropout:
    def network(self):
        network = super().network()
        for module in network.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.0
        return network


class SteadyDetector(_NoDropout, DetectorObjective):
    pass


class SteadyLabeller(_NoDropout, LabellerObjective):
    pass


def small_objectives(encoder, folder, *, dropout=True, epochs=1):
    """Each has a step with a single example, in which a second worker is idle."""
    detector, labeller = (DetectorObjective, LabellerObjective) if dropout else (SteadyDetector, SteadyLabeller)
    marked = annotated_sentences(read_documents(DEMO / "train.jsonl"))[:21]
    roles = read_propbank(write_corpus(folder))["train"].sentences[:21]
    common = {"encoder": str(encoder), "epochs": epochs}
    return {
        "detector": detector(marked, marked, DetectorSettings(lora_rank=2, head_width=16, batch_size=4, **common)),
        "labeller": labeller(roles, roles, RoleSettings(**SMALL | common | {"batch_subwords": 44})),
    }


def epoch_job(objective, out, settings=None):
    config = Execution.model_validate(with_values({}, settings or {}))
    return EpochJob(objective, config, TrainingFolder(Location.of(out) / "work"))


def weights_of(folder):
    network = folder.load()[0] if isinstance(folder, LabellerFolder) else folder.load_model()
    return parameters_to_vector(network.parameters()).detach()
