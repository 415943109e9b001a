"""The pair model's training on a connected cluster: the checks that need it, its data, then its loop."""

from pairedrl.arguments.stage import is_labelled
from pairedrl.distributed.capacity import Capacity, plan_team
from pairedrl.distributed.executor import RayExecutor
from pairedrl.distributed.preflight import check_storage
from pairedrl.distributed.train import fit
from pairedrl.pipeline.resolve import SMALL_JOB_DOCUMENTS
from pairedrl.progress import Progress
from pairedrl.stages.executor import Executor
from pairedrl.storage import Location
from pairedrl.training.job import Prepared, TrainJob


def prepare(job: TrainJob, progress: Progress) -> Prepared:
    """For few documents and no labeller, starting workers would take longer than the stages."""
    few = job.train.census.documents + job.dev.census.documents <= SMALL_JOB_DOCUMENTS
    here = few and not is_labelled(job.arguments)
    return job.prepare(Executor(progress) if here else RayExecutor(job.config.resources, progress))


def check_and_prepare(job: TrainJob, work: Location, progress: Progress) -> Prepared:
    check_storage(work, job.needed_by_workers, job.config.resources.wait_seconds, progress)
    for reason in job.train_topics.reasons:
        progress.say(f"Training topics: {reason}")
    return prepare(job, progress)


def run_training(job: TrainJob, progress: Progress) -> None:
    team = plan_team(job.config.resources, Capacity.now())
    fit(check_and_prepare(job, job.folder.location, progress), team, progress)
