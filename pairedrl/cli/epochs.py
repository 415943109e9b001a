"""What `train-mentions` and `train-roles` have in common: they train in their own process unless asked for Ray."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    import torch

    from pairedrl.config import Execution
    from pairedrl.progress import Progress
    from pairedrl.training.epoch_job import EpochJob

RayAddress = Annotated[
    str | None, Option("--address", metavar="HOST:PORT", help="Train on this Ray cluster. Default: in this process.")
]


def split_execution(assignments: Sequence[str] | None) -> "tuple[Execution, list[str]]":
    """The `engine.*` and `resources.*` settings, and the assignments that are left for the network's own."""
    from pairedrl.config import Execution, load_config

    ours = [
        each for each in assignments or [] if each.partition("=")[0].split(".")[0].strip() in Execution.model_fields
    ]
    return load_config(Execution, None, ours), [each for each in assignments or [] if each not in ours]


def run_epochs(job: "EpochJob", address: str | None, device: "torch.device", progress: "Progress") -> Any:
    """Train or resume, and return the best epoch's folder. `device` and `progress` serve this process, not Ray."""
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.distributed.connection import connect
    from pairedrl.storage.lease import hold

    with hold(job.folder.location) as lease:
        job.begin()
        if address or job.config.needs_ray:
            with calm_terminal(job.folder.location) as terminal, connect(address):
                from pairedrl.distributed.train import run_epoch_job

                run_epoch_job(job, terminal)
        else:
            job.run_here(device, progress)
        lease.check()
        return job.finish()
