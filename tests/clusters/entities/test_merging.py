import pyarrow as pa
import pytest

from pairedrl.clusters.entities.merging import KNOWN_ROWS, with_known
from pairedrl.clusters.ids import Births
from pairedrl.clusters.tables import DRAFTS
from pairedrl.storage.tables import with_columns


def merged(*clusters, allowance=9):
    """Each known cluster is a size and some columns. The draft puts them all, and one new mention, into the first.

    Gives the cluster and the entity of each, and the new mention's cluster.
    """
    common = {"kind": "entity", "topic_id": "t", "text": "the man", "type": "person", "age": 0}
    rows = [
        common
        | {"doc_id": name, "mention_id": str(at), "cluster_id": name, "entity_id": name.upper()}
        | {"is_corrected": False, "is_fixed": False}
        | columns
        for name, (size, columns) in zip("abc", clusters, strict=False)
        for at in range(size)
    ]
    known, draft = (pa.Table.from_pylist(own) for own in (rows, [*rows, common | {"doc_id": "new", "mention_id": "0"}]))
    draft = with_columns(draft, DRAFTS, cluster_id=["a"] * len(draft))
    after = with_known(draft, with_columns(known, KNOWN_ROWS), allowance, Births()).to_pylist()
    return " ".join({row["doc_id"]: row["cluster_id"] + row["entity_id"] for row in after[:-1]}.values()), after[-1][
        "cluster_id"
    ]


@pytest.mark.parametrize(
    ("clusters", "allowance", "outcome"),
    [
        ([(1, {}), (2, {})], 9, ("bB bB", "b")),
        ([(1, {}), (2, {"age": 1})], 9, ("aA aA", "a")),
        ([(1, {}), (2, {"age": 1})], 1, ("aA bB", "b")),
        ([(2, {}), (1, {}), (3, {})], 2, ("aA cC cC", "c")),
        ([(1, {"text": "Jo Ames"}), (2, {})], 9, ("bA bA", "b")),
        ([(1, {"text": "Jo Ames"}), (2, {"text": "Lena Voss"})], 9, ("aA bB", "b")),
        ([(1, {"is_corrected": True, "is_fixed": True}), (2, {})], 9, ("aA bB", "a")),
    ],
    ids=["larger", "older", "too dear", "cheapest first", "named", "two names", "corrected"],
)
def test_known_clusters_merge_under_the_older_id_while_the_allowance_lasts(clusters, allowance, outcome):
    assert merged(*clusters, allowance=allowance) == outcome
