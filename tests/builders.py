"""Documents, configs, in-process training runs and commands for tests."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager

import pytest

from pairedrl.cli.app import main
from pairedrl.config import TrainConfig, with_values
from pairedrl.demo import FOLDER as DEMO
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.training.inputs import GoldInput
from pairedrl.training.job import TrainJob
from pairedrl.training.search.job import SearchJob
from pairedrl.training.search.settings import TuneConfig


def marked(doc_id, text, **fields):
    """A document from text such as "Police [arrested] {Ames}": events in square brackets, entities in curly."""
    plain, mentions = "", []
    for piece in re.split(r"(\[[^]]*\]|\{[^}]*\})", text):
        if piece[:1] in ("[", "{"):
            kind, piece = "event" if piece[0] == "[" else "entity", piece[1:-1]
            mentions.append({"id": f"m{len(mentions)}", "kind": kind, "start": len(plain), "end": len(plain + piece)})
        plain += piece
    return {"id": doc_id, "text": plain, "mentions": mentions, **fields}


def tiny_settings(encoder, **changes):
    """Dotted keys for a run of a few seconds. In `changes` two underscores stand for the dot."""
    return {
        "model.encoder": str(encoder),
        "model.head_width": 16,
        "model.max_length": 96,
        "arguments.source": "given",
        "training.max_steps": 12,
        "training.batch_size": 5,
        "training.warmup_steps": 2,
        "training.learning_rate": 1e-3,
        "training.dropout": 0.0,
        "dev.topics": "gold_subtopic",
        "dev.evaluations": 1,
    } | {key.replace("__", "."): value for key, value in changes.items()}


def plan_training(settings, out, train=DEMO / "train.jsonl", dev=DEMO / "dev.jsonl"):
    config = TrainConfig.model_validate(with_values({}, settings))
    return TrainJob.plan(config, GoldInput.open(str(train)), GoldInput.open(str(dev)), Location.of(out))


class Interrupted(Exception):
    pass


def breaking(change, steps, last):
    """A method of `Location` that crashes from the `last` of the counted `steps` on. Leases go on working."""

    def attempt(file, *more):
        if "leases" not in file.path and next(steps) >= last:
            raise Interrupted
        return change(file, *more)

    return attempt


def run_loop(prepared, rank=0, count=1, stop_after=None):
    """Run one worker's loop here. With `stop_after`, it breaks off after that step, as in a crash."""
    import torch

    from pairedrl.training.loop import Loop
    from pairedrl.training.objective import Worker

    def show(step, remark):
        if step == stop_after:
            raise Interrupted

    Loop(prepared, Worker(torch.device("cpu"), rank, count, show=show)).run()


def train_here(settings, out, **files):
    job = plan_training(settings, out, **files)
    run_loop(job.prepare(Executor()))
    return job.publish()


def finish_search(settings, out, train, dev):
    """Train a stored search's open trials to their ends, as Tune would. Returns their numbers."""
    config = TuneConfig.model_validate(with_values({}, settings))
    job = SearchJob(config, GoldInput.open(str(train)), GoldInput.open(str(dev)), Location.of(out))
    job.begin(job.plan())
    unfinished = [trial for trial in job.trials() if not trial.ended]
    for trial in unfinished:
        run_loop(job.job_of(trial).prepare(Executor()))
        trial.status, trial.evaluations = "finished", job.training_of(trial).latest().evaluations
        job.save(trial)
    return [trial.number for trial in unfinished]


def weight_gap(one, other):
    """The largest difference between the weights of two model folders."""
    import safetensors.torch

    first, second = (
        safetensors.torch.load((each.location / "model.safetensors").read_bytes()) for each in (one, other)
    )
    assert first.keys() == second.keys()
    return max(float((first[name] - second[name]).abs().max()) for name in first)


def as_flags(settings):
    return [
        part for key, value in settings.items() for part in ("--set", f"{key}={'null' if value is None else value}")
    ]


STOPS = [signal.SIGHUP, signal.SIGTERM, signal.SIGINT]


def heed_signals(ignoring=()):
    """For a child process, which would inherit the signals that a background run of the tests ignores."""
    for number in STOPS:
        signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)


def pairedrl(*arguments, **options):
    command = [sys.executable, "-m", "pairedrl", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)


@contextmanager
def _captured(descriptor, stream):
    """By descriptor, since the commands that keep a log write past `sys.stderr`."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
        stream.flush()
        saved = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)

        def read():
            stream.flush()
            file.seek(0)
            return file.read()

        try:
            yield read
        finally:
            stream.flush()
            os.dup2(saved, descriptor)
            os.close(saved)


def pairedrl_here(*arguments, cwd="."):
    """`pairedrl` in this process, which spares importing torch again. Importing Ray fails meanwhile."""
    arguments, code = list(map(str, arguments)), 0
    with ExitStack() as stack:
        stack.enter_context(chdir(cwd))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setitem(sys.modules, "ray", None)
        patch.setattr(sys, "stdout", sys.__stdout__)
        patch.setattr(sys, "stderr", sys.__stderr__)
        output, errors = stack.enter_context(_captured(1, sys.stdout)), stack.enter_context(_captured(2, sys.stderr))
        try:
            main(arguments)
        except SystemExit as ended:
            code = ended.code or 0
        return subprocess.CompletedProcess(arguments, code, output(), errors())
