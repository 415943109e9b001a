"""Chooses where a job's stages run: in the command's process, or on Ray."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pairedrl.errors import ConfigError
from pairedrl.progress import Progress

if TYPE_CHECKING:
    from pairedrl.config import Resources
    from pairedrl.storage.executor import Executor

_DEVICES = Path("/dev")


def check_place(address: str | None, ray: bool | None) -> None:
    if address and ray is False:
        raise ConfigError("--address names a Ray cluster, and --no-ray asks for none; give one")


def _has_several_gpus() -> bool:
    if len(list(_DEVICES.glob("nvidia[0-9]*"))) < 2:  # This spares other machines the import of torch.
        return False
    import torch

    return torch.cuda.device_count() > 1


@contextmanager
def executor_for(
    resources: "Resources", is_small: bool, ray: bool | None, address: str | None, progress: Progress
) -> "Iterator[Executor]":
    from pairedrl.distributed.connection import connect, named_address
    from pairedrl.model.folders.loaded import obeying
    from pairedrl.storage.executor import Executor

    on_cpus = resources.gpus_per_actor == 0
    only_for_ray = resources.model_fields_set - ({"gpus_per_actor"} if on_cpus else set())
    if ray is None:  # Resources describe Ray's actors, so whoever sets one expects Ray.
        ray = bool(named_address(address) or resources.model_fields_set or not is_small or _has_several_gpus())
    if not ray:
        if keys := ", ".join(f"resources.{key}" for key in sorted(only_for_ray)):
            used = "all cores" if on_cpus else "all cores, or the first GPU"
            progress.say(f"warning: only Ray heeds {keys}; with --no-ray the job uses {used}")
        with obeying(resources):
            yield Executor(progress)
        return
    with obeying(resources), connect(address) as connection:
        from pairedrl.distributed.executor import RayExecutor

        yield RayExecutor(resources, progress, private=connection.private)
