import numpy as np
import pyarrow as pa
import pytest

from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.shuffle import Shuffle, gather
from pairedrl.storage.stage import Task


class ByRemainder(Shuffle):
    title = "Shuffle"

    def compute(self, task):
        return pa.table({"partition": task.payload % 7, "value": task.payload}), {}


@pytest.mark.parametrize("seed", range(5))
def test_each_partition_gets_its_rows_in_the_order_of_the_tasks(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = [random.integers(50, size=random.integers(12)) for _ in range(6)]
    fragments, _ = ByRemainder(Location.of(tmp_path)).run(
        [Task(str(at), each) for at, each in enumerate(values)], Executor()
    )
    every = np.concatenate(values)
    expected = {partition: every[every % 7 == partition].tolist() for partition in np.unique(every % 7)}
    assert {partition: gather(each)["value"].to_pylist() for partition, each in fragments.items()} == expected


def test_a_file_cut_short_anywhere_is_written_again(tmp_path):
    stage, tasks, file = ByRemainder(Location.of(tmp_path)), [Task("a", np.arange(9))], tmp_path / "a.arrows"
    first, whole = stage.run(tasks, Executor()), file.read_bytes()
    for size in (0, 5, len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:size])
        assert stage.stored_receipt(tasks[0]) is None
        assert stage.run(tasks, Executor()) == first and file.read_bytes() == whole
