"""`pairedrl train-reader` and `pairedrl tune-reader`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, run_epochs
from pairedrl.cli.messages import warn
from pairedrl.cli.options import Address, Assignments, ConfigFile
from pairedrl.cli.tune import search_and_report
from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from pairedrl.mentions.reader.folder import ReaderFolder
    from pairedrl.training.search.settings import ReaderTuneConfig

Out = Annotated[str, Option("--out", metavar="DIR", help="The reader's folder or URI. The same command resumes.")]
Train = Annotated[str | None, Option("--train", metavar="FILE", help="Documents with gold clusters to learn from.")]
Dev = Annotated[str | None, Option("--dev", metavar="FILE", help="Documents that choose the best epoch.")]


def _settings(train: str | None, dev: str | None, config: str | None, assignments: Assignments) -> "ReaderTuneConfig":
    """The files of the flags are the corpus `own`."""
    from pairedrl.config import load_config
    from pairedrl.training.search.settings import ReaderTuneConfig

    if not train and (dev or not (config or assignments)):
        raise ConfigError("give --train and --dev, or a --config that lists corpora")
    flags = {"corpora.own.train": train, "corpora.own.dev": dev}
    return load_config(ReaderTuneConfig, config, assignments or [], flags)


def _print_reader(reader: "ReaderFolder") -> None:
    from pairedrl.training.reader.dev import lines_of

    record = reader.info.training
    print(f"Reader: {reader.location} (epoch {record['best_epoch']} of {reader.info.settings.epochs}). On dev:")
    print(*lines_of(record["dev_scores"]), sep="\n")


def train_reader(
    out: Out,
    train_file: Train = None,
    dev_file: Dev = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Train a reader on your documents, on the corpora that a settings file lists, or on both."""
    from pairedrl.cli.terminal import Terminal
    from pairedrl.storage import Location
    from pairedrl.storage.folders import refuse_foreign
    from pairedrl.training.reader.corpora import read_corpora

    settings, execution = _settings(train_file, dev_file, config, assignments).of_trial({})
    place = choose_place(execution, address, ray)
    train, dev = read_corpora(settings, warn)
    refuse_foreign(work := Location.of(out) / "reading")

    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.reader.objective import ReaderObjective

    objective, terminal = ReaderObjective(train, dev, settings), Terminal(sys.stderr)
    for name, corpus in objective.corpora.items():
        if unmarked := ", ".join(corpus["unmarked"]):
            terminal.say(f"{name} seldom marks these, so there an unmarked one teaches nothing: {unmarked}")
    _print_reader(run_epochs(objective, TrainingFolder(work), place, terminal))


def tune_reader(
    out: Out,
    train_file: Train = None,
    dev_file: Dev = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    address: Address = None,
) -> None:
    """Search a reader's learning rate, or any other setting, and write the best reader to --out."""
    from pairedrl.storage import Location
    from pairedrl.training.reader.corpora import read_corpora

    settings = _settings(train_file, dev_file, config, assignments)
    train, dev = read_corpora(settings, warn)

    from pairedrl.training.search.reader_job import ReaderSearch

    search_and_report(ReaderSearch(settings, train, dev, Location.of(out)), address, _print_reader)
