"""A reader, a detector and a labeller that train in a second."""

import torch
from torch.nn.utils import parameters_to_vector

from pairedrl.arguments.labeller.folder import LabellerFolder
from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.config import Execution, with_values
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.evaluation.corpora.propbank import read_propbank
from pairedrl.evaluation.mentions import annotated_sentences
from pairedrl.mentions.folder import DetectorSettings
from pairedrl.mentions.reader.folder import ReaderSettings
from pairedrl.storage import Location
from pairedrl.training.checkpoints import TrainingFolder
from pairedrl.training.detector import DetectorObjective
from pairedrl.training.epoch_job import EpochJob
from pairedrl.training.labeller import LabellerObjective
from pairedrl.training.reader.objective import ReaderObjective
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


SMALL_READER = {"lora_rank": 4, "head_width": 32, "vector_width": 16, "batch_subwords": 150}


def small_reader(encoder, documents, **changes):
    given = SMALL_READER | {"encoder": str(encoder), "corpora": {"own": {"train": "train", "dev": "dev"}}} | changes
    return ReaderObjective({"own": documents}, {"own": documents}, ReaderSettings(**given))


def small_objectives(encoder, folder, *, dropout=True, epochs=1):
    """Each has a step with a single example, in which a second worker is idle."""
    detector, labeller = (DetectorObjective, LabellerObjective) if dropout else (SteadyDetector, SteadyLabeller)
    marked = annotated_sentences(read_documents(DEMO / "train.jsonl"))[:21]
    roles = read_propbank(write_corpus(folder))["train"].sentences[:21]
    common = {"encoder": str(encoder), "epochs": epochs}
    # The first story's documents share clusters and so make one example. Each of the others is a topic of its own.
    stories = list(read_documents(DEMO / "train.jsonl"))[:15]
    stories[4:] = [each.model_copy(update={"gold_topic": each.id}) for each in stories[4:]]
    return {
        "reader": small_reader(encoder, stories, epochs=epochs, batch_subwords=100, dropout=0.1 * dropout),
        "detector": detector(marked, marked, DetectorSettings(lora_rank=2, head_width=16, batch_size=4, **common)),
        "labeller": labeller(roles, roles, RoleSettings(**SMALL | common | {"batch_subwords": 44})),
    }


def epoch_job(objective, out, settings=None):
    config = Execution.model_validate(with_values({}, settings or {}))
    return EpochJob(objective, config, TrainingFolder(Location.of(out) / "work"))


def weights_of(folder, without=()):
    network = folder.load()[0] if isinstance(folder, LabellerFolder) else folder.load_model()
    return parameters_to_vector(each for name, each in network.named_parameters() if name not in without).detach()
