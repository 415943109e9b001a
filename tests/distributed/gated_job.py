"""`pairedrl`, but the last task of a stage can be held, so that a test's fault lands in that very stage.

The first argument is a folder. A file named after a stage arms its gate. The worker that reaches the gate replaces
the file with `held`, which says where it runs, and waits until that is gone. In a stage with a network the
gate is on the actor, and each actor notes its work in `actors`. The input counts as large, so workers read it.
"""

import json
import os
import sys
import time
from pathlib import Path

import ray

from pairedrl.cli.app import main
from pairedrl.distributed import executor
from pairedrl.documents import inputs, pieces
from pairedrl.storage.stage import NetworkStage

GATES = Path(sys.argv[1])


def wait_at_gate(title):
    gate, held = GATES / title, GATES / "held"
    if gate.exists():
        gate.write_text(
            json.dumps({"stage": title, "pid": os.getpid(), "node": ray.get_runtime_context().get_node_id()})
        )
        gate.rename(held)
        while held.exists():
            time.sleep(0.05)


class Gated:
    def __init__(self, stage, last):
        self.stage, self.last, self.title, self.is_brief = stage, last, stage.title, stage.is_brief

    def __call__(self, task):
        if task.name == self.last:
            wait_at_gate(self.title)
        return self.stage(task)


class GatedNetwork(Gated, NetworkStage):
    def prepare(self, task):
        return task.name, self.stage.prepare(task)

    def infer(self, prepared):
        with (GATES / "actors").open("a") as notes:
            print(os.getpid(), self.title, file=notes)
        if prepared[0] == self.last:
            wait_at_gate(self.title)
        return self.stage.infer(prepared[1])

    def finish(self, inferred):
        return self.stage.finish(inferred)

    def commit(self, *arguments):
        return self.stage.commit(*arguments)


class GatedExecutor(executor.RayExecutor):
    def execute(self, stage, tasks):
        return super().execute(
            (GatedNetwork if isinstance(stage, NetworkStage) else Gated)(stage, tasks[-1].name), tasks
        )


executor.RayExecutor = GatedExecutor
inputs.HELD_BYTES, pieces._PIECE_BYTES, pieces._SCANNED_PIECES = 0, 100_000, 1
main(sys.argv[2:])
