"""Runs the tasks of a stage that have no part yet."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.stage import NetworkStage, Payload, Receipt, Stage, Task, let_go

_READERS = 16
"""So many footers are read at once on resuming, since each is a round trip to a bucket."""
_LIGHT_TASKS = 4


class Executor:
    """Works in the caller's process. The Ray executor overrides all but `run`."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress or Progress()
        self.seconds: defaultdict[str, float] = defaultdict(float)
        """This has the time that each stage has taken, by its title."""

    def check(self, work: Location, readable: Sequence[Location] = (), fetches: Sequence[Callable] = ()) -> None:
        """Raises unless every worker can write in `work`, see `readable` and call each network's fetch."""

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            self.progress.say(f"warning: {warning}")

    def timing(self) -> dict[str, float]:
        """Returns the seconds of each stage, as a run records them."""
        return {title: round(seconds, 1) for title, seconds in self.seconds.items()}

    def sees(self, files: Sequence[Location]) -> bool:
        """Tells whether workers find under these names what this process finds."""
        return True

    def actors(self) -> int:
        """Counts the copies of a network that can work at once. Those on one GPU count as one."""
        return 1

    def release(self) -> None:
        """Frees the networks, which the job needs no longer."""

    def execute(self, stage: Stage[Payload], tasks: Sequence[Task[Payload]]) -> Iterator[tuple[Task[Payload], Receipt]]:
        threads = ThreadPoolExecutor(_LIGHT_TASKS)
        try:
            yield from zip(tasks, (threads.map if stage.is_light else map)(stage, tasks), strict=True)
        finally:
            threads.shutdown(cancel_futures=True)
            let_go()
            if isinstance(stage, NetworkStage):
                stage.close()

    def run(self, stage: Stage[Payload], tasks: Sequence[Task[Payload]], *, here: bool = False) -> list[Receipt]:
        """Returns the receipt of each task. `here` keeps the work in this process, for what only it can see."""
        present = set(stage.folder.children()) if tasks else set()
        begun = [task for task in tasks if stage.part(task.name) in present]
        with ThreadPoolExecutor(_READERS) as readers:
            found = zip(begun, readers.map(stage.stored_receipt, begun), strict=True)
            receipts = {task.name: receipt for task, receipt in found if receipt is not None}
        if missing := [task for task in tasks if task.name not in receipts]:
            started, total = time.monotonic(), sum(task.weight for task in tasks)
            done = total - sum(task.weight for task in missing)
            with self.progress.bar(stage.title, total, stage.noun, done) as update:
                for task, receipt in Executor.execute(self, stage, missing) if here else self.execute(stage, missing):
                    receipts[task.name] = receipt
                    done += task.weight
                    update(done, "")
            self.seconds[stage.title] += time.monotonic() - started
        return [receipts[task.name] for task in tasks]

    def stored(self, stage: Stage[Payload], tasks: Sequence[Task[Payload]]) -> list[Location]:
        """Runs the tasks, and gives the part of each."""
        self.run(stage, tasks)
        return [stage.part(task.name) for task in tasks]
