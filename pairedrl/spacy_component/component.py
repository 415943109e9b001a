"""Serves `nlp.add_pipe("pairedrl")`. spaCy imports this for every pipeline, so all that is heavy comes later."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_current_ops, minibatch, raise_error

from pairedrl.errors import ConfigError
from pairedrl.spacy_component.cluster_group import ClusterGroup, distinct
from pairedrl.vocabulary import KINDS

ErrorHandler = Callable[[str, "Coreference", list[Doc], Exception], object]
_IMPORTING_PROCESS = os.getpid()


def _device_for(setting: str) -> str | None:
    """Returns the name of a torch device, or None for a GPU if torch can use one."""
    from pairedrl.model.folders.loaded import checked_device

    if setting != "auto":
        return checked_device(setting, "device")
    return None if get_current_ops().name == "cupy" else "cpu"


class Coreference:
    """Puts each cluster of a document into `doc.spans`, numbered from 1 in the order of their first mentions."""

    def __init__(
        self, name: str, model: str, kinds: Sequence[str], prefix: str, event_prefix: str, device: str
    ) -> None:
        from pairedrl.spacy_component.within import WithinDocuments

        if not kinds or not set(kinds) <= set(KINDS):
            raise ConfigError(f"kinds: give a list of entity, event or both, not {kinds!r}")
        self.name, self._device = name, _device_for(device)
        self._within = WithinDocuments(model, [kind for kind in KINDS if kind in kinds])
        self._prefixes = {"entity": prefix, "event": event_prefix}
        self._ours = re.compile(rf"(?:{'|'.join(re.escape(self._prefixes[kind]) for kind in kinds)})_\d+")
        self._error_handler: ErrorHandler = raise_error

    def set_error_handler(self, error_handler: ErrorHandler) -> None:
        self._error_handler = error_handler

    def get_error_handler(self) -> ErrorHandler:
        return self._error_handler

    def __call__(self, doc: Doc) -> Doc:
        """Raises any error, since spaCy itself hands that of a single call to the error handler."""
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 32) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            yield from self._handling_errors(batch)

    def _handling_errors(self, batch: list[Doc]) -> Iterator[Doc]:
        """Reads a batch, and if that fails each document alone, so that the handler gets only those at fault."""
        try:
            self._annotate(batch)
        except Exception as error:
            if len(batch) == 1:
                self._error_handler(self.name, self, batch, error)
                return
        else:
            yield from batch
            return
        for doc in batch:
            yield from self._handling_errors([doc])

    def _annotate(self, batch: list[Doc]) -> None:
        import torch

        from pairedrl.model.folders.loaded import using_device

        # `n_process` forks. Neither CUDA nor OpenMP's threads survive that, and torch would wait for those for ever.
        if is_forked := os.getpid() != _IMPORTING_PROCESS:
            torch.set_num_threads(1)
        with using_device("cpu" if is_forked else self._device):
            found = self._within.clusters([doc.text for doc in batch])
        for doc, clusters in zip(batch, found, strict=True):
            for stale in list(filter(self._ours.fullmatch, doc.spans)):
                del doc.spans[stale]
            numbers = Counter[str]()
            for kind, offsets in clusters:
                if len(spans := distinct(doc.char_span(*each, alignment_mode="expand") for each in offsets)) > 1:
                    numbers[prefix := self._prefixes[kind]] += 1
                    key = f"{prefix}_{numbers[prefix]}"
                    doc.spans[key] = ClusterGroup(doc, name=key, spans=spans)


@Language.factory(
    "pairedrl",
    assigns=["doc.spans"],
    default_config={
        "model": "small",
        "kinds": ["entity", "event"],
        "prefix": "coref_clusters",
        "event_prefix": "event_clusters",
        "device": "auto",
    },
)
def make_component(
    nlp: Language, name: str, model: str, kinds: list[str], prefix: str, event_prefix: str, device: str
) -> Coreference:
    component = Coreference(name, model, kinds, prefix, event_prefix, device)
    component.set_error_handler(nlp.default_error_handler)
    return component
