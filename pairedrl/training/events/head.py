"""Adds the head for events to a finished reader, whose other weights stay as they are.

Besides the labels, it learns what a teacher says of every document. Without one, a reader's own head is the teacher,
so that a few new labels do not make it forget.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from pairedrl.mentions.reader.folder import EventSettings, ReaderFolder
from pairedrl.model.event_head import EventHead
from pairedrl.model.folders.loaded import visible_device
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.precision import DTYPES, choose_precision
from pairedrl.model.reader import Words
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import Evaluation
from pairedrl.training.events.loss import Taught, questions
from pairedrl.training.events.objective import EventObjective, notes_on, with_dropout
from pairedrl.training.events.stories import Stories, has_details, name_of
from pairedrl.training.events.teacher import TeacherFolder, windows_of

_TAUGHT_AT_ONCE = 16


class EventHeadObjective(EventObjective[EventHead]):
    FOLDER = ReaderFolder

    def __init__(
        self,
        train: Stories,
        dev: Stories,
        settings: EventSettings,
        reader: ReaderFolder,
        teacher: TeacherFolder | None = None,
        unlabelled: Sequence[Document] = (),
    ) -> None:
        if own := reader.info.events:
            settings = settings.model_copy(update={"width": own.width, "layers": own.layers})
        self.settings, self.encoder, self._teacher = settings, BaseEncoder.find(reader.info.encoder.name), teacher
        self._describes = bool(teacher or reader.info.describes_events or has_details(train))
        earlier = [reader.info.training.get("events", {}), teacher.info.training if teacher else {}]
        self._learnt_from = {*map(name_of, train), *" ".join(each.get("learnt_from", "") for each in earlier).split()}
        super().__init__(train, dev, unlabelled, reader)
        self.data["--teacher"] = teacher.fingerprint if teacher else ""

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + (self._teacher.needed_by_workers if self._teacher else [])

    @torch.no_grad()
    def words(self, numbers: Sequence[int], device: torch.device) -> Words:
        with only_products_on_onednn(self.reader.network):
            words = self.reader.words([self.lessons[number].tokens for number in numbers], tapped=True)
        return Words(*(each.to(device) for each in words))

    @torch.no_grad()
    def said_by(self, teacher: Any, words: Callable[[Sequence[int], torch.device], Any]) -> dict[int, Taught]:
        """Runs a teacher, for which `words` gives the first input, over the documents that are not held out."""
        device, taught = visible_device(), dict[int, Taught]()
        precision, teacher = choose_precision("auto", device), teacher.to(device).eval()
        numbers = [number for number in self.lessons if number >= self._dev[-1].stop]
        for start in range(0, len(numbers), _TAUGHT_AT_ONCE):
            some = numbers[start : start + _TAUGHT_AT_ONCE]
            lessons = [self.lessons[number] for number in some]
            with torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32"):
                said = teacher(words(some, device), *(each.to(device) for each in questions(lessons, len(lessons))))
            taught.update(zip(some, Taught.split(said, lessons), strict=True))
        return taught

    @cached_property
    def taught(self) -> dict[int, Taught]:
        if not self._teacher:
            return self.said_by(self._start.load_model().events, self.words) if self._start.info.events else {}
        tokenizer = self._teacher.load_tokenizer()
        return self.said_by(
            self._teacher.load_model(),
            lambda numbers, device: windows_of(
                [self.lessons[each].for_encoder(self.documents[each], tokenizer) for each in numbers], device
            ),
        )

    def network(self) -> EventHead:
        """Starts from the reader's own head for events, or else from its links alone."""
        reader = self._start.load_model()
        _ = self.lessons, self.taught
        torch.manual_seed(self.settings.seed)
        if not (head := reader.events):
            head = self._start.info.event_head(reader.encoder.config.hidden_size, self.settings)
            head.link.load_state_dict(reader.link.state_dict())
        return with_dropout(head, self.settings.dropout)

    def save(self, network: EventHead, place: Location, evaluations: Sequence[Evaluation]) -> None:
        """Drops the learnt score, which was fitted to other vectors, and a head for roles that this one replaces."""
        reader, info = self._start.load_model(), self._start.info
        dropped = ["score", "roles"] if self._describes and not info.describes_events else ["score"]
        reader.events, reader.roles = network, None if "roles" in dropped else reader.roles
        notes = {name: each for name, each in info.training.items() if name not in dropped}
        notes["events"] = notes_on(evaluations) | {"learnt_from": " ".join(sorted(self._learnt_from))}
        changes: dict[str, Any] = dict.fromkeys([*dropped, "unpacked_from", "packed_over"])
        changes |= {"events": self.settings, "describes_events": self._describes, "training": notes}
        changes["thresholds"] = info.thresholds | {"event": evaluations[-1].details["threshold"]}
        ReaderFolder.save(place, reader, self._start.load_tokenizer(), info.model_copy(update=changes))
