"""Reads a run's clustered mentions document by document, in bounded memory.

They are stored by topic, and the documents in the order of the input. So the table is read once for each batch of
documents, and only that batch's rows are kept.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.tables import CLUSTERS
from pairedrl.runs.run import Run
from pairedrl.storage.tables import among, with_columns
from pairedrl.vocabulary import KINDS, Kind

BATCH_MENTIONS = 1_000_000


def _counted(column: pa.ChunkedArray) -> dict[str, int]:
    counted = pc.value_counts(column)
    return dict(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True))


class Batch:
    def __init__(self, table: pa.Table) -> None:
        self.table = table.sort_by("doc_id")
        counted = _counted(self.table["doc_id"])
        self._rows = dict(zip(counted, pairwise(accumulate(counted.values(), initial=0)), strict=True))

    def of(self, doc_id: str) -> pa.Table:
        start, end = self._rows.get(doc_id, (0, 0))
        return self.table.slice(start, end - start)


class ByDocument:
    """Counts a run's mentions, or those of one kind, and reads them in batches of documents."""

    def __init__(self, run: Run, kind: Kind | None = None) -> None:
        self._run, self._kind = run, kind
        self._sizes, kinds, self.clusters = Counter[str](), set(), 0
        for part in run.parts("clusters"):  # A cluster lies in one part, since its topic does.
            table = self._of_kind(part.read_table(["doc_id", "kind", "cluster_id"]))
            self._sizes.update(_counted(table["doc_id"]))
            kinds.update(pc.unique(table["kind"]).to_pylist())
            self.clusters += pc.count_distinct(table["cluster_id"]).as_py()
        self.kinds = [each for each in KINDS if each in kinds]
        self.mentions = self._sizes.total()

    def _of_kind(self, table: pa.Table) -> pa.Table:
        return table.filter(pc.field("kind") == self._kind) if self._kind else table

    def _batched_ids(self) -> Iterator[list[str]]:
        column = "doc_id" if self._run.parts("mentions") else "id"
        ids: list[str] = []
        size = 0
        for part in self._run.parts("documents"):
            for doc_id in part.read_table([column])[column].to_pylist():
                if ids and size + self._sizes[doc_id] > BATCH_MENTIONS:
                    yield ids
                    ids, size = [], 0
                ids.append(doc_id)
                size += self._sizes[doc_id]
        yield ids

    def batches(self, columns: Sequence[str]) -> Iterator[tuple[list[str], Batch]]:
        """Yields the ids of each batch of documents, in the order of `Run.documents`, and these columns of its rows."""
        schema = pa.schema([CLUSTERS.field(name) for name in ("doc_id", *columns)])

        def rows(ids: pa.Array) -> Iterator[pa.Table]:
            yield schema.empty_table()
            for part in self._run.parts("clusters"):
                if pc.any(wanted := among(part.read_table(["doc_id"]), "doc_id", ids)).as_py():
                    yield with_columns(self._of_kind(part.read_table().filter(wanted)), schema)

        for ids in self._batched_ids():
            yield ids, Batch(pa.concat_tables(rows(pa.array(ids, pa.string()))))
