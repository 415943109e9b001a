"""The clusters inside single texts. The reader finds them in one pass, so no run is stored unless a model lacks one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from pairedrl.errors import ConfigError
from pairedrl.pairs.models import Model
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of
from pairedrl.vocabulary import FASTEST, Kind, Span

Cluster = tuple[Kind, list[Span]]


class _Found(NamedTuple):
    doc_id: str
    start: int
    end: int
    kind: Kind
    cluster: Hashable


class WithinDocuments:
    def __init__(self, model: str, kinds: Sequence[Kind]) -> None:
        self._model, self._kinds = Model.open(model), kinds
        self._name, self._reader = model, self._model.open_reader()
        if unknown := [kind for kind in kinds if kind not in self._model.kinds]:
            raise ConfigError(f"kinds: {self._model.name} was not trained on {unknown[0]} mentions; leave them out")

    def _found(self, documents: list[Document]) -> Iterator[_Found]:
        if self._reader:
            from pairedrl.mentions.reader.reader import load_reader

            self._reader.fetch_encoder()
            reader = load_reader(self._reader, FASTEST if self._model.blend else "fp32")
            for document, chains, *_ in reader.read(documents, event_nouns="event" not in self._kinds):
                for each, chain in zip(document.mentions or [], chains.tolist(), strict=True):
                    yield _Found(document.id, each.start, each.end, each.kind, chain)
        else:
            from pairedrl.resolver import Resolver

            kind = "both" if len(self._kinds) > 1 else self._kinds[0]
            result = Resolver(self._name).resolve(
                documents, kind=kind, topics="document", boilerplate="keep", keep_markup=True
            )
            yield from map(_Found._make, rows_of(result.mentions, *_Found._fields[:-1], "cluster_id"))

    def clusters(self, texts: Sequence[str]) -> list[list[Cluster]]:
        """For each text. Clusters and their spans are in the order of the text, and singletons are among them."""
        documents = [Document(id=str(number), text=text) for number, text in enumerate(texts) if text.strip()]
        grouped = [defaultdict[tuple[Kind, Hashable], list[Span]](list) for _ in texts]
        for each in sorted(self._found(documents) if documents else (), key=lambda each: each[1:4]):
            if each.kind in self._kinds:
                grouped[int(each.doc_id)][each.kind, each.cluster].append((each.start, each.end))
        return [[(kind, spans) for (kind, _), spans in own.items()] for own in grouped]
