import numpy as np
import pyarrow as pa

from pairedrl.clusters.linker import Linker
from pairedrl.storage import Location


def test_edges_may_cross_topics_and_partitions_but_clusters_do_not(tmp_path):
    segments = pa.table({"topic_id": list("aab"), "keys": [[10], [11], [12]], "kinds": [[0], [0], [0]]})
    part = Location.of(tmp_path / "edges.parquet")
    part.write_table(pa.table({"left": [10, 11, 12, 98], "right": [11, 12, 99, 10], "score": [9000] * 4}))
    assert Linker(segments, np.arange(3), [part], {"event": 0.5}).link().tolist() == [0, 0, 2]
