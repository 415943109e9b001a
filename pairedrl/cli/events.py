"""`pairedrl train-events`, `pairedrl train-teacher` and `pairedrl fit-score`."""

import sys
from typing import Annotated

from typer import Option

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, reader_and_work, run_epochs, split_execution
from pairedrl.cli.messages import warn
from pairedrl.cli.options import Assignments
from pairedrl.cli.reader import Out
from pairedrl.errors import ConfigError, InputError

Reader = Annotated[str, Option(metavar="PATH|URI", help="The reader to start from, such as reader-v2.")]
Labelled = Annotated[
    list[str], Option("--train", metavar="FILE", help="Converted sheets, or documents with gold events. Repeat it.")
]


def train_events(
    reader: Reader,
    train_files: Labelled,
    out: Out,
    teacher: Annotated[
        str | None, Option(metavar="PATH|URI", help="Learn also from the --out folder of `train-teacher`.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None, Option(metavar="INPUT", help="Documents for the teacher to label. Repeat it.")
    ] = None,
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Teach a reader the vectors, chains, status, dates and participants of events. Its mentions stay as they are."""
    from pairedrl.cli.terminal import Terminal
    from pairedrl.config import load_config
    from pairedrl.documents.validation import read_documents
    from pairedrl.mentions.reader.folder import EventSettings
    from pairedrl.training.events.stories import hold_out, read_stories

    execution, of_head = split_execution(assignments)
    settings, place = load_config(EventSettings, None, of_head), choose_place(execution, address, ray)
    start, work = reader_and_work(reader, out, "event-training")
    if unlabelled and not (teacher or start.info.events):
        raise ConfigError("--unlabelled: needs a --teacher, since the reader has no head for events to label them")
    train, dev = hold_out(read_stories(train_files, warn), settings.held_out)

    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.events.head import EventHeadObjective
    from pairedrl.training.events.teacher import TeacherFolder

    labelled = {each.text for story in train + dev for each in story}
    others = [each for file in unlabelled or () for each in read_documents(file) if each.text not in labelled]
    objective = EventHeadObjective(
        train, dev, settings, start, TeacherFolder.open(teacher) if teacher else None, others
    )
    written = run_epochs(objective, TrainingFolder(work), place, Terminal(sys.stderr))
    print(f"Reader: {written.location} (epoch {written.info.training['events']['kept_epoch']} of {settings.epochs})")
    print("It has no learnt score yet. `pairedrl fit-score` fits one to the stories that were held out.")


def train_teacher(
    reader: Reader,
    train_files: Labelled,
    out: Annotated[str, Option(metavar="PATH|URI", help="The folder for the teacher.")],
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Fine-tune a large encoder on labelled events, as the --teacher of `train-events`. It wants a GPU."""
    from pairedrl.cli.terminal import Terminal
    from pairedrl.config import load_config
    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.events.stories import has_details, hold_out, read_stories
    from pairedrl.training.events.teacher import TeacherObjective, TeacherSettings

    execution, of_teacher = split_execution(assignments)
    settings, place = load_config(TeacherSettings, None, of_teacher), choose_place(execution, address, ray)
    start, work = reader_and_work(reader, out, "event-training")
    train, dev = hold_out(read_stories(train_files, warn), settings.held_out)
    if not has_details(train):
        raise InputError("--train: no mention has a `detail`, so the teacher would not learn dates and participants")
    objective = TeacherObjective(train, dev, settings, start)
    written = run_epochs(objective, TrainingFolder(work), place, Terminal(sys.stderr))
    print(f"Teacher: {written.location} (epoch {written.info.training['kept_epoch']} of {settings.epochs})")


def _line(figures: dict[str, float]) -> str:
    names = {"precision": "link precision", "recall": "recall", "f1": "F1", "conll_f1": "CoNLL F1 where fully labelled"}
    return ", ".join(f"{names[name]} {100 * value:.1f}" for name, value in figures.items())


def fit_score(reader: Reader, train_files: Labelled, out: Out) -> None:
    """Fit the score that compares events role by role. It passes over the stories that taught the reader's vectors."""
    from pairedrl.cli.terminal import plain_bars
    from pairedrl.mentions.reader.folder import ReaderFolder
    from pairedrl.storage import Location
    from pairedrl.training.events.stories import read_stories, unseen_by

    start, target = ReaderFolder.open(reader), Location.of(out)
    start.check_copy(target)
    unseen = unseen_by(start, read_stories(train_files, warn))
    print(f"Stories that are new to the reader's vectors: {len(unseen):,}")

    from pairedrl.training.events.examples import stories_of
    from pairedrl.training.events.fitting import FOLDS, fit_with_cut

    with plain_bars() as bars:
        read = (stories_of(each, at, start) for at, each in enumerate(bars.track(unseen, description="reading")))
        stories = list(filter(None, read))
    if len(stories) < FOLDS:
        raise InputError(
            f"--train: has {len(stories)} stories with events that are new to the reader, and {FOLDS} are needed"
        )
    score, figures = fit_with_cut(
        stories, lambda chance, found: print(f"Cut at {chance:g}: {_line(found)}", flush=True)
    )
    written = start.with_score(score).copy_to(target, score={"stories": len(stories), "cross_validated": figures})
    print(f"Reader: {written.location} (cross-validated: {_line(figures)})")
