"""Trains and stores the teacher of a head for events. It is too slow to read with, but can label many texts."""

from collections.abc import Sequence
from functools import cached_property

import torch
from pydantic import PositiveFloat, PositiveInt

from pairedrl.mentions.reader.folder import EventSettings, ReaderFolder
from pairedrl.model.event_teacher import EventTeacher
from pairedrl.model.folders.network_folder import NetworkInfo
from pairedrl.model.folders.packable_folder import PackableFolder
from pairedrl.model.reader import Windows
from pairedrl.model.reader_arrays import Tokens
from pairedrl.storage import Location
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import Evaluation
from pairedrl.training.events.objective import EventObjective, notes_on, with_dropout
from pairedrl.training.events.stories import Stories, name_of


class TeacherSettings(EventSettings):
    encoder: str = "FacebookAI/roberta-large"
    encoder_learning_rate: PositiveFloat = 3e-5
    layers: PositiveInt = 2
    vector_width: PositiveInt = 128


class TeacherInfo(NetworkInfo, frozen=True):
    settings: TeacherSettings


class TeacherFolder(PackableFolder[TeacherInfo]):
    DESCRIPTION = "teacher.json"
    INFO = TeacherInfo
    NAMES = {}
    ABSENT = "not a teacher; give the --out folder of `pairedrl train-teacher`"

    def load_model(self) -> EventTeacher:
        settings = self.info.settings
        return self._load(lambda encoder: EventTeacher(encoder, settings.width, settings.layers, settings.vector_width))


def windows_of(documents: Sequence[Tokens], device: torch.device) -> Windows:
    [windows] = Windows.of(documents)
    return windows.to(device)


class TeacherObjective(EventObjective[EventTeacher]):
    FOLDER = TeacherFolder
    settings: TeacherSettings

    def __init__(self, train: Stories, dev: Stories, settings: TeacherSettings, reader: ReaderFolder) -> None:
        self.settings, self.encoder = settings, BaseEncoder.find(settings.encoder)
        self._learnt_from = " ".join(sorted(map(name_of, train)))
        super().__init__(train, dev, [], reader, settings.encoder_learning_rate)

    @cached_property
    def tokens(self) -> dict[int, Tokens]:
        tokenizer = self.encoder.tokenizer()
        return {number: each.for_encoder(self.documents[number], tokenizer) for number, each in self.lessons.items()}

    def words(self, numbers: Sequence[int], device: torch.device) -> Windows:
        return windows_of([self.tokens[number] for number in numbers], device)

    def network(self) -> EventTeacher:
        settings = self.settings
        torch.manual_seed(settings.seed)
        teacher = EventTeacher(self.encoder.load(), settings.width, settings.layers, settings.vector_width)
        return with_dropout(teacher, settings.dropout)

    def save(self, network: EventTeacher, place: Location, evaluations: Sequence[Evaluation]) -> None:
        notes = notes_on(evaluations) | {"learnt_from": self._learnt_from}
        info = TeacherInfo(encoder=self.encoder.record, settings=self.settings, training=notes)
        TeacherFolder.save(place, network, self.encoder.tokenizer(), info)
