import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pairedrl.storage.shuffle import partitions_of
from pairedrl.topics.partitioning import Partitioning

TOPICS = pa.chunked_array([[f"topic {number}" for number in range(5000)]])
DOCUMENTS = st.integers(0, 6).flatmap(lambda digits: st.integers(0, 10**digits))
JOBS = st.lists(st.tuples(DOCUMENTS, st.integers(0, 200)), min_size=1, max_size=5)
"""Each job has so many documents, with so many mentions in each."""


@given(JOBS)
def test_a_job_works_on_whole_stored_partitions_and_growth_only_splits_them(jobs):
    documents = mentions = stored = 0
    for count, each in jobs:
        documents, mentions = documents + count, mentions + count * each
        partitioning = Partitioning.of((count, count * each), (documents, mentions), stored)
        assert 1 <= partitioning.count <= partitioning.stored >= stored
        of_job, of_run = partitioning.partitions(TOPICS), partitions_of(TOPICS, partitioning.stored)
        assert of_job.tolist() == (of_run % partitioning.count).tolist()
        if stored:
            assert (of_run % stored).tolist() == partitions_of(TOPICS, stored).tolist()
        stored = partitioning.stored


def test_the_partitions_multiply_with_the_run_while_a_small_job_stays_one_task():
    small = Partitioning.of((2000, 300_000), (2000, 300_000))
    large = Partitioning.of((10, 1500), (20_000, 3_000_000), small.stored)
    assert large.count == 1 and large.stored >= 8 * small.stored > 8
