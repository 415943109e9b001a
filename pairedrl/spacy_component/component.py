"""`nlp.add_pipe("pairedrl")`. spaCy imports this for every pipeline that it makes, so all that is heavy comes later."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from pairedrl.errors import ConfigError
from pairedrl.vocabulary import KINDS


class Coreference:
    """Puts each cluster of a document into `doc.spans`, numbered from 1 in the order of their first mentions."""

    def __init__(self, model: str, kinds: Sequence[str], prefix: str, event_prefix: str) -> None:
        from pairedrl.spacy_component.within import WithinDocuments

        if not kinds or not set(kinds) <= set(KINDS):
            raise ConfigError(f"kinds: give a list of entity, event or both, not {kinds!r}")
        self._within = WithinDocuments(model, [kind for kind in KINDS if kind in kinds])
        self._prefixes = {"entity": prefix, "event": event_prefix}
        self._ours = re.compile(rf"(?:{'|'.join(re.escape(self._prefixes[kind]) for kind in kinds)})_\d+")

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 32) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            for doc, clusters in zip(batch, self._within.clusters([doc.text for doc in batch]), strict=True):
                for stale in list(filter(self._ours.fullmatch, doc.spans)):
                    del doc.spans[stale]
                numbers = Counter[str]()
                for kind, spans in clusters:
                    # A mention that cuts through a token takes all of it, so two mentions can become one span.
                    aligned = filter(None, (doc.char_span(*span, alignment_mode="expand") for span in spans))
                    if len(distinct := {(each.start, each.end): each for each in aligned}) > 1:
                        numbers[prefix := self._prefixes[kind]] += 1
                        doc.spans[f"{prefix}_{numbers[prefix]}"] = list(distinct.values())
                yield doc


@Language.factory(
    "pairedrl",
    assigns=["doc.spans"],
    default_config={
        "model": "small",
        "kinds": ["entity", "event"],
        "prefix": "coref_clusters",
        "event_prefix": "event_clusters",
    },
)
def make_component(
    nlp: Language, name: str, model: str, kinds: list[str], prefix: str, event_prefix: str
) -> Coreference:
    return Coreference(model, kinds, prefix, event_prefix)
