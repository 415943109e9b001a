"""Adds a head for events' arguments to a finished reader. It is the role labeller's head, with the same recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pairedrl.arguments.labeller.settings import RoleSettings
from pairedrl.arguments.labeller.windows import Window
from pairedrl.evaluation.corpora.propbank import Sentence
from pairedrl.mentions.fillers import Candidate
from pairedrl.mentions.reader.folder import ReaderFolder, RoleHeadInfo
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.reader.rows import role_candidates
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import CELLS_A_WINDOW
from pairedrl.model.engine import Batch
from pairedrl.model.linear import only_products_on_onednn
from pairedrl.model.roles import Asked, RoleHead, SpanScores
from pairedrl.storage import Location
from pairedrl.text.lemmas import head_word
from pairedrl.training.checkpoints import Evaluation
from pairedrl.training.labeller import LabellerObjective
from pairedrl.training.objective import Worker

_PASSAGE = 16
"""So many sentences in a row are read as one document, since that is how the head will meet them."""


@dataclass(frozen=True)
class _Read:
    """Holds a sentence's passage, and where in it the sentence starts."""

    layout: Layout
    layers: Tensor
    offset: int

    def words_at(self, starts: Any) -> np.ndarray:
        places = self.layout.ends.searchsorted(np.asarray(starts, np.int64) + self.offset, "right")
        return places.clip(max=len(self.layout) - 1)


class _HeadAlone(nn.Module):
    def __init__(self, head: RoleHead, tagger: nn.Linear) -> None:
        super().__init__()
        self.head, self.tagger = head, tagger

    def forward(self, inputs: tuple[Tensor, Asked]) -> tuple[SpanScores, Tensor]:
        words = inputs[0].to(self.head.norm.weight.dtype)
        return self.head(words, inputs[1]), self.tagger(words)


class RoleHeadObjective(LabellerObjective):
    FOLDER = ReaderFolder

    def __init__(
        self, train: Sequence[Sentence], dev: Sequence[Sentence], settings: RoleSettings, reader: ReaderFolder
    ) -> None:
        super().__init__(train, dev, settings.model_copy(update={"encoder": reader.info.encoder.name}))
        self._reader, self.data["--reader"] = reader, reader.fingerprint

    @property
    def needed_by_workers(self) -> list[Location]:
        return super().needed_by_workers + self._reader.needed_by_workers

    @cached_property
    def _read(self) -> tuple[list[_Read], ...]:
        """Reads train and dev. The encoder does not learn, so each worker runs it once."""
        reader, tokenizer = ReaderUse(self._reader).load(), self._reader.load_tokenizer()
        template = [special for special, _ in tokenizer.template(1)]

        def read(sentences: Sequence[Sentence]) -> list[_Read]:
            starts = [0, *accumulate(len(each.text) + 1 for each in sentences)]
            spans = [(start, end - 1) for start, end in zip(starts, starts[1:], strict=False)]
            layout = Layout.of(" ".join(each.text for each in sentences), spans, tokenizer)
            layers = reader.words([layout.tokens(template)], tapped=True).layers
            return [_Read(layout, layers, start) for start, _ in spans]

        with torch.no_grad(), only_products_on_onednn(reader.network):
            return tuple(
                [each for at in range(0, len(split), _PASSAGE) for each in read(split[at : at + _PASSAGE])]
                for split in (self._train, self._dev)
            )

    def network(self) -> Any:
        width, settings = self._read[0][0].layers.shape[1], self.settings
        torch.manual_seed(settings.seed)
        head = RoleHead(width, settings.head_width, settings.head_layers, len(self._labels))
        return _HeadAlone(head, nn.Linear(width, len(self._tags)))

    def batch(self, examples: Sequence[Window], device: torch.device) -> Batch:
        asked, targets, size = super().batch(examples, device)
        read = ((self._read[0][each.sentence], each) for each in examples or self._stand_in)
        words = torch.cat([one.layers[one.words_at(window.starts)] for one, window in read])
        return Batch((words.to(device), asked), targets, size)

    @torch.no_grad()
    def _candidates(self, network: Any, worker: Worker) -> Sequence[list[list[Candidate]]]:
        head, found = network.head.to(worker.device), []
        for sentence, read in worker.shard(list(zip(self._dev, self._read[1], strict=True))):
            words = read.words_at([head_word(sentence.text, each.predicate).start for each in sentence.propositions])
            layout, at = read.layout, read.offset
            sentences = layout.bounds[layout.sentences[words, None] + np.arange(2)]
            spans = head.best_spans(read.layers.to(worker.device), words, sentences, CELLS_A_WINDOW).cpu().numpy()
            listed = (role_candidates(layout, *each) for each in zip(words, spans, strict=True))
            found.append([[one._replace(span=(one.span[0] - at, one.span[1] - at)) for one in row] for row in listed])
        return found

    def save(self, network: Any, place: Location, evaluations: Sequence[Evaluation]) -> None:
        reader, info, best = self._reader.load_model(), self._reader.info, evaluations[-1]
        reader.roles = network.head
        sizes = {"width": self.settings.head_width, "layers": self.settings.head_layers}
        roles = RoleHeadInfo(**sizes, labels=list(self._labels), threshold=best.details["threshold"])
        notes = info.training | {"roles": {"kept_epoch": len(evaluations), "dev_f1": best.score}}
        changes = {"roles": roles, "training": notes, "unpacked_from": None, "packed_over": None}
        ReaderFolder.save(place, reader, self._reader.load_tokenizer(), info.model_copy(update=changes))
