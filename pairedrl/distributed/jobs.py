"""The pair model's training on a connected cluster: the checks that need it, its data, then its loop."""

from pairedrl.arguments.stage import is_labelled
from pairedrl.config import Resources
from pairedrl.distributed.capacity import Capacity, plan_team
from pairedrl.distributed.executor import RayExecutor
from pairedrl.distributed.gpus import with_usable_gpus
from pairedrl.distributed.preflight import check_storage
from pairedrl.distributed.train import fit
from pairedrl.model.folders.loaded import obeying
from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS
from pairedrl.progress import Progress
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.training.engines import engine_checks
from pairedrl.training.job import Prepared, TrainJob


def prepare(job: TrainJob, resources: Resources, progress: Progress) -> Prepared:
    """For few documents and no labeller, starting workers would take longer than the stages."""
    few = job.train.census.documents + job.dev.census.documents <= SMALL_JOB_DOCUMENTS
    here = few and not is_labelled(job.arguments)
    with obeying(resources):
        return job.prepare(Executor(progress) if here else RayExecutor(resources, progress))


def check_and_prepare(job: TrainJob, work: Location, resources: Resources, progress: Progress) -> Prepared:
    check_storage(work, job.needed_by_workers, resources.wait_seconds, progress, engine_checks(job.config.engine))
    for reason in job.train_topics.reasons:
        progress.say(f"Training topics: {reason}")
    return prepare(job, resources, progress)


def run_training(job: TrainJob, progress: Progress) -> None:
    resources = with_usable_gpus(job.config.resources, "gpus_per_worker", progress)
    team = plan_team(resources, Capacity.now())
    fit(check_and_prepare(job, job.folder.location, resources, progress), team, progress)
