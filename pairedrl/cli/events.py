"""`pairedrl train-events`, `pairedrl train-details` and `pairedrl fit-score`."""

from typing import Annotated

from typer import Option

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, reader_and_work, split_execution, train_head
from pairedrl.cli.messages import warn
from pairedrl.cli.options import Assignments
from pairedrl.cli.reader import Out
from pairedrl.errors import InputError

_NO_SCORE = "It has no learnt score yet. `pairedrl fit-score` fits one to the stories that were held out."
Reader = Annotated[str, Option(metavar="PATH|URI", help="The reader to start from, such as reader-v2.")]
Labelled = Annotated[
    list[str], Option("--train", metavar="FILE", help="Converted sheets, or documents with gold events. Repeat it.")
]


def train_events(
    reader: Reader,
    train_files: Labelled,
    out: Out,
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Teach a reader the vectors and chains of events. Its mentions, names and roles stay as they are."""
    from pairedrl.config import load_config
    from pairedrl.mentions.reader.folder import EventSettings
    from pairedrl.training.events.stories import hold_out, read_stories

    execution, of_head = split_execution(assignments)
    settings, place = load_config(EventSettings, None, of_head), choose_place(execution, address, ray)
    start, work = reader_and_work(reader, out, "event-training")
    train, dev = hold_out(read_stories(train_files, warn), settings.held_out)

    from pairedrl.training.events.objective import EventHeadObjective

    train_head("events", EventHeadObjective(train, dev, settings, start), settings.epochs, work, place)
    print(_NO_SCORE)


def train_details(
    reader: Reader,
    train_files: Labelled,
    out: Out,
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Teach a reader the status, rank, date and participants of events. Its mentions and vectors stay as they are."""
    from pairedrl.config import load_config
    from pairedrl.mentions.reader.folder import DetailSettings
    from pairedrl.training.events.stories import has_details, hold_out, read_stories

    execution, of_head = split_execution(assignments)
    settings, place = load_config(DetailSettings, None, of_head), choose_place(execution, address, ray)
    start, work = reader_and_work(reader, out, "detail-training")
    train, dev = hold_out(read_stories(train_files, warn, linked=False), settings.held_out)
    if not all(any(map(has_details, each)) for each in (train, dev)):
        raise InputError("--train: too few stories have a mention with a `detail` in its `meta`; label more sheets")

    from pairedrl.training.details.objective import DetailObjective

    train_head("details", DetailObjective(train, dev, settings, start), settings.epochs, work, place)
    print(_NO_SCORE)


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
