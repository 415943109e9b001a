"""Finds the clusters inside single texts. With a reader that takes one pass, and no run is stored."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from pairedrl.documents.tables import Tables
from pairedrl.errors import ConfigError
from pairedrl.mentions.reader.stage import ReaderUse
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
            self._reader.fetch_encoder()
            precision = FASTEST if self._model.blend else "auto"
            reader = ReaderUse(self._reader, event_nouns="event" not in self._kinds, precision=precision)
            mentions = reader.read(Tables.of(documents)).mentions
            yield from map(_Found._make, rows_of(mentions, *_Found._fields[:-1], "chain"))
        else:
            from pairedrl.resolver import Resolver

            kind = "both" if len(self._kinds) > 1 else self._kinds[0]
            result = Resolver(self._name).resolve(
                documents, kind=kind, topics="document", boilerplate="keep", keep_markup=True
            )
            yield from map(_Found._make, rows_of(result.mentions, *_Found._fields[:-1], "cluster_id"))

    def clusters(self, texts: Sequence[str]) -> list[list[Cluster]]:
        """Returns each text's clusters, singletons too. They and their spans are in the order of the text."""
        documents = [Document(id=str(number), text=text) for number, text in enumerate(texts) if text.strip()]
        grouped = [defaultdict[tuple[Kind, Hashable], list[Span]](list) for _ in texts]
        for each in sorted(self._found(documents) if documents else (), key=lambda each: each[1:4]):
            if each.kind in self._kinds:
                grouped[int(each.doc_id)][each.kind, each.cluster].append((each.start, each.end))
        return [[(kind, spans) for (kind, _), spans in clusters.items()] for clusters in grouped]
