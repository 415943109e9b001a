"""Trains the reader's anchors, extents, types, chains and vectors together."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pairedrl.errors import ConfigError, InputError
from pairedrl.mentions.reader.folder import Finding, ReaderFolder, ReaderInfo, ReaderSettings
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.engine import Batch
from pairedrl.model.folders.peft_folder import with_adapter
from pairedrl.model.reader import ReaderNetwork
from pairedrl.model.reader_arrays import PHRASE
from pairedrl.storage import Location
from pairedrl.storage.hashing import fingerprint
from pairedrl.training.base_encoder import BaseEncoder
from pairedrl.training.checkpoints import DevResult, Evaluation
from pairedrl.training.epoch_job import EpochObjective
from pairedrl.training.objective import Worker
from pairedrl.training.reader import dev
from pairedrl.training.reader.corpora import Corpora
from pairedrl.training.reader.late_heads import LateHeads, holding_loss
from pairedrl.training.reader.loss import batch_of, summed_loss
from pairedrl.training.reader.schedule import Course, Group, plan_epochs
from pairedrl.training.trainable import merged, with_adapter_from, without_input_casts
from pairedrl.vocabulary import KINDS, Kind


def _going_on(settings: ReaderSettings, start: ReaderFolder) -> ReaderSettings:
    kept = {name: getattr(start.info.settings, name) for name in ("encoder", "head_width", "vector_width")}
    return settings.model_copy(update=kept)


class ReaderObjective(EpochObjective[ReaderNetwork, Group]):
    FOLDER = ReaderFolder
    settings: ReaderSettings

    def __init__(self, train: Corpora, held_out: Corpora, settings: ReaderSettings) -> None:
        """Takes the documents of both splits by the names of `settings.corpora`."""
        self._start = start = ReaderFolder.open(settings.init_from) if settings.init_from else None
        self.settings = settings = _going_on(settings, start) if start else settings
        self._late = late if start and (late := LateHeads(start)).names else None
        self.encoder = BaseEncoder.find(settings.encoder)
        self.data = {"init_from's weights": start.fingerprint} if start else {}
        tokenizer = self.encoder.tokenizer()
        self._template = [special for special, _ in tokenizer.template(1)]

        def courses(split: str, corpora: Corpora) -> dict[str, Course]:
            made = {name: Course(documents, settings.corpora[name], tokenizer) for name, documents in corpora.items()}
            for name, course in made.items():
                self.data[f"the {split} file of {name}"] = fingerprint([each.to_json() for each in corpora[name]])
                if not course.conventions.kinds:
                    raise InputError(f"{getattr(settings.corpora[name], split)}: has no mention with a visible word")
            return made

        learnt = courses("train", train)
        self._dev = {name: course.lessons for name, course in courses("dev", held_out).items()}
        self.corpora: dict[str, dict[str, Any]] = {
            name: {"documents": len(course.lessons), "unmarked": sorted(course.conventions.unmarked)}
            for name, course in learnt.items()
        }
        self._kinds, self._finding = self._taught(list(learnt.values()))
        peaks = settings.learning_rate, settings.head_learning_rate
        super().__init__(plan_epochs(list(learnt.values()), settings), peaks, settings.seed, "learning_rate")

    def _taught(self, courses: Sequence[Course]) -> tuple[tuple[Kind, ...], Finding]:
        """Returns the settings for finding, in which an output of the anchor head that no corpus teaches has no say."""
        judging = (each.conventions for each in courses if any(one.judged.any() for one in each.lessons))
        outputs = {pair for each in judging for pair in each.outputs.items()}
        kinds = {kind for kind, _ in outputs}.union(self._start.info.kinds if self._start else ())
        if not kinds:
            raise ConfigError(
                "no corpus marks all its mentions, so none could be found; see corpora.*.complete, or, for partly "
                "labelled documents, set init_from or add a fully labelled corpus"
            )
        finding = self._start.info.finding if self._start else Finding()
        if len(taught := [output for kind, output in outputs if kind == "entity"]) == 1:
            finding = finding.model_copy(update={"phrase_weight": float(taught == [PHRASE])})
        finding = finding.model_copy(update=self.settings.finding.model_dump(exclude_unset=True))
        return tuple(kind for kind in KINDS if kind in kinds), finding

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + (self._start.needed_by_workers if self._start else [])

    def network(self) -> ReaderNetwork:
        settings, base = self.settings, self.encoder.load()
        torch.manual_seed(settings.seed)
        if self._start:
            network = self._start.load_model()
            network.encoder = with_adapter_from(network.encoder, base, settings.lora_rank)
            if self._late:
                self._late.freeze(network)
        else:
            network = ReaderNetwork(base, settings.head_width, settings.vector_width)
            network.encoder = with_adapter(base, settings.lora_rank)
        without_input_casts(network.encoder)
        for module in network.encoder.modules():
            if isinstance(module, nn.Dropout):  # It would take a third of the time on a CPU.
                module.p = 0.0
        network.dropout.p = settings.dropout
        return network.train()

    def batch(self, examples: Sequence[Group], device: torch.device) -> Batch:
        words = sum(len(lesson.layout) for group in examples for lesson in group)
        inputs, targets = batch_of(examples or self._stand_in, self._template, device)
        return Batch(inputs, (targets, self._late.layers(inputs[0]) if self._late else None), words)

    def loss(self, network: Any, batch: Batch) -> Tensor:
        targets, starting = batch.targets
        answers = network(*batch.inputs, with_layers=starting is not None)
        loss = summed_loss(answers, targets)
        return loss if starting is None else loss + holding_loss(answers.layers, starting)

    def evaluate(self, network: ReaderNetwork, worker: Worker, show: Callable[[str], None]) -> DevResult:
        reader, exams = BatchReader(merged(network).to(worker.device), self._finding.limits(self._kinds)), {}
        cuts = sorted({*dev.THRESHOLDS, *self.settings.thresholds.values()})
        for name, lessons in self._dev.items():
            ours = []
            for number in worker.shard(range(len(lessons))):
                show(f"scoring {name}")
                ours.append((number, dev.attempt(reader, lessons[number], self._template, cuts)))
            attempts = dict(each for shard in worker.gather(ours) for each in shard)
            exams[name] = dev.Exam(lessons, [attempts[number] for number in range(len(lessons))])
        inherited = self._start.info.thresholds if self._start else {}
        examined = {kind for exam in exams.values() for kind in exam.fully_labelled.kinds}
        chosen = {kind: dev.best_threshold(exams, kind) for kind in KINDS if kind in examined}
        thresholds = dict.fromkeys(KINDS, dev.THRESHOLDS[0]) | inherited | chosen | self.settings.thresholds
        scores = {name: dev.marks(exam, self._finding, self._kinds, thresholds) for name, exam in exams.items()}
        return DevResult(score=dev.overall(scores), details={"corpora": scores, "thresholds": thresholds})

    def describe(self, epoch: int, evaluation: Evaluation) -> str:
        lines = dev.lines_of(evaluation.details["corpora"])
        return "\n".join([f"Epoch {epoch}, dev {100 * evaluation.score:.1f}", *lines])

    def save(self, network: ReaderNetwork, place: Location, evaluations: Sequence[Evaluation]) -> None:
        details = evaluations[-1].details
        notes = {
            "corpora": self.corpora,
            "best_epoch": len(evaluations),
            "epochs": [{"dev": round(each.score, 4), "seconds": round(each.seconds)} for each in evaluations],
            "dev_scores": details["corpora"],
        }
        info = ReaderInfo(
            settings=self.settings,
            kinds=self._kinds,
            finding=self._finding,
            thresholds=details["thresholds"],
            encoder=self.encoder.record,
            training=notes | (self._late.notes if self._late else {}),
            **(self._late.fields if self._late else {}),
        )
        ReaderFolder.save(place, merged(network), self.encoder.tokenizer(), info)
