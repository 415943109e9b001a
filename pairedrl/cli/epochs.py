"""Chooses where `train-reader` and the commands for other networks train, and runs them there."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from pairedrl.cli.executors import check_place
from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from pairedrl.config import Execution
    from pairedrl.mentions.reader.folder import ReaderFolder
    from pairedrl.progress import Progress
    from pairedrl.storage import Location
    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.epoch_job import EpochObjective

RayAddress = Annotated[
    str | None,
    Option("--address", metavar="HOST:PORT", help="Train on this Ray cluster. Default: RAY_ADDRESS, if it is set."),
]
TrainOnRay = Annotated[
    bool | None,
    Option(
        "--ray/--no-ray",
        help="Train on Ray, or in this process. Default: Ray with an address, DeepSpeed or a resources.* setting.",
    ),
]
_GPUS_PER_WORKER = {"cpu": 0, "cuda": 1}


def split_execution(assignments: Sequence[str] | None) -> "tuple[Execution, list[str]]":
    """Returns the `engine.*` and `resources.*` settings, and the assignments that are left for the network."""
    from pairedrl.config import Execution, load_config

    given = assignments or []
    ours = [each for each in given if each.partition("=")[0].split(".")[0].strip() in Execution.model_fields]
    return load_config(Execution, None, ours), [each for each in given if each not in ours]


class Place(NamedTuple):
    """Says where a training runs."""

    execution: "Execution"
    on_ray: bool
    address: str | None = None
    device: str | None = None
    """This is the torch device of a training in this process. None is a GPU if there is one."""


def choose_place(execution: "Execution", address: str | None, ray: bool | None, device: str | None = None) -> Place:
    """`ray job submit` names its cluster in RAY_ADDRESS, so a submitted command trains on that cluster's workers."""
    from pairedrl.distributed.connection import named_address

    check_place(address, ray)
    resources = execution.resources
    on_ray = bool(named_address(address) or execution.needs_ray) if ray is None else ray
    if not on_ray:
        if execution.engine.name != "torch" or resources.model_fields_set - {"gpus_per_worker"}:
            raise ConfigError("--no-ray trains in this process, but DeepSpeed and the resources.* settings need Ray")
        device = device or {0: "cpu", 1: "cuda", None: None}[resources.gpus_per_worker]
    elif device and device not in _GPUS_PER_WORKER:
        raise ConfigError(f"--device {device}: Ray chooses each worker's device; give cpu or cuda, or add --no-ray")
    gpus = _GPUS_PER_WORKER.get((device or "").partition(":")[0])
    if gpus is not None and resources.gpus_per_worker not in (None, gpus):
        raise ConfigError(f"--device {device} contradicts resources.gpus_per_worker; give one")
    if on_ray and device:
        resources = resources.model_copy(update={"gpus_per_worker": gpus})
        return Place(execution.model_copy(update={"resources": resources}), on_ray, address)
    return Place(execution, on_ray, address, device)


def reader_and_work(reader: str, out: str, name: str) -> "tuple[ReaderFolder, Location]":
    """Opens the reader that gets a new head, and names the training's own folder inside `out`."""
    from pairedrl.mentions.reader.folder import ReaderFolder
    from pairedrl.storage import Location
    from pairedrl.storage.folders import refuse_foreign

    start, work = ReaderFolder.open(reader), Location.of(out) / name
    if start.location == work.parent:
        raise ConfigError(f"--out {out}: is the reader that is being read; choose another folder")
    refuse_foreign(work)
    return start, work


def run_epochs(objective: "EpochObjective", folder: "TrainingFolder", place: Place, progress: "Progress") -> Any:
    """Trains or resumes, and returns the best epoch's folder. `progress` serves this process, not Ray."""
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.distributed.connection import connect
    from pairedrl.model.cuda import usable_device
    from pairedrl.model.folders.loaded import visible_device
    from pairedrl.storage.lease import hold
    from pairedrl.training.epoch_job import EpochJob

    job = EpochJob(objective, place.execution, folder)
    # Looking for a GPU takes some of its memory, so the driver of a training on Ray does not.
    device = None if place.on_ray else usable_device(place.device) if place.device else visible_device()
    with hold(folder.location) as lease:
        job.begin()
        if device:
            job.run_here(device, progress)
        else:
            with calm_terminal(folder.location) as terminal, connect(place.address):
                from pairedrl.distributed.train import run_epoch_job

                run_epoch_job(job, terminal)
        lease.check()
        return job.finish()


def train_head(name: str, objective: "EpochObjective", epochs: int, work: "Location", place: Place) -> None:
    """Trains the head that a reader's notes call `name`, and says where the reader is and which epoch it kept."""
    from pairedrl.cli.terminal import Terminal
    from pairedrl.training.checkpoints import TrainingFolder

    written = run_epochs(objective, TrainingFolder(work), place, Terminal(sys.stderr))
    print(f"Reader: {written.location} (epoch {written.info.training[name]['kept_epoch']} of {epochs})")
