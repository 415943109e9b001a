"""`pairedrl train-mentions` and `pairedrl evaluate-mentions`."""

import json
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, run_epochs, split_execution
from pairedrl.cli.messages import warn
from pairedrl.cli.options import Assignments, IdColumn, SkipInvalid, TextColumn, input_flags
from pairedrl.errors import ConfigError, InputError
from pairedrl.vocabulary import Kind

if TYPE_CHECKING:
    from pairedrl.evaluation.mentions import Example
    from pairedrl.schema import Document


def _labelled(file: str, **flags: object) -> "tuple[list[Document], list[Example]]":
    from pairedrl.config import InputSettings, load_config
    from pairedrl.evaluation.labelled import read_labelled
    from pairedrl.evaluation.mentions import annotated_sentences

    documents, warnings = read_labelled(file, load_config(InputSettings, flags=flags))
    warn(warnings)
    examples = annotated_sentences(documents)
    if not any(each.mentions for each in examples):
        raise InputError(f"{file}: has no annotated sentence with a mention")
    return documents, examples


def _print_scores(scores: Mapping[Kind, Mapping[str, float]]) -> None:
    print(f"{'kind':<8}{'gold':>8}{'precision':>11}{'recall':>8}{'F1':>7}")
    for kind, row in scores.items():
        precision, recall, f1 = (100 * row[key] for key in ("precision", "recall", "f1"))
        print(f"{kind:<8}{row['gold']:>8,}{precision:>11.1f}{recall:>8.1f}{f1:>7.1f}")


def train_mentions(
    train_file: Annotated[str, Option("--train", metavar="FILE", help="Documents with mentions to learn from.")],
    dev_file: Annotated[str, Option("--dev", metavar="FILE", help="Documents that choose the best epoch.")],
    out: Annotated[str, Option(metavar="DIR", help="The detector's folder or URI. The same command resumes.")],
    assignments: Assignments = None,
    address: RayAddress = None,
    ray: TrainOnRay = None,
) -> None:
    """Train a mention detector on the annotated sentences of a corpus."""
    from pairedrl.cli.terminal import Terminal
    from pairedrl.config import load_config
    from pairedrl.mentions.folder import DetectorSettings
    from pairedrl.storage import Location
    from pairedrl.storage.folders import refuse_foreign

    execution, own = split_execution(assignments)
    settings, target = load_config(DetectorSettings, None, own), Location.of(out)
    place = choose_place(execution, address, ray)
    train, dev = _labelled(train_file)[1], _labelled(dev_file)[1]
    refuse_foreign(target / "mentions")

    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.detector import DetectorObjective

    objective, folder = DetectorObjective(train, dev, settings), TrainingFolder(target / "mentions")
    record = run_epochs(objective, folder, place, Terminal(sys.stderr)).info.training
    print(f"Detector: {target} (epoch {record['best_epoch']} of {settings.epochs}). On dev:")
    _print_scores(record["dev_scores"])


def _detected(detector: str, documents: "list[Document]") -> "list[Document]":
    """A detector reads each sentence alone, so it needs only those that are scored."""
    from pairedrl.mentions.folder import DetectorFolder

    folder = DetectorFolder.open(detector)

    from pairedrl.evaluation.mentions import scored_sentences
    from pairedrl.mentions.detector import load_detector

    raw = [each.model_copy(update={"mentions": None, "sentences": scored_sentences(each)}) for each in documents]
    return load_detector(folder).mark(raw)


def _read(reader: str | None, documents: "list[Document]") -> "list[Document]":
    from pairedrl.documents.tables import Tables
    from pairedrl.mentions.reader.folder import DEFAULT_READER, ReaderFolder
    from pairedrl.mentions.reader.stage import ReaderUse

    raw = Tables.of([each.model_copy(update={"mentions": None, "annotated": None}) for each in documents])
    found = ReaderUse(ReaderFolder.open(reader or DEFAULT_READER)).read(raw).mentions
    return replace(raw, mentions=found).to_documents(split=True, searched=True)


def evaluate_mentions(
    key: Annotated[str, Argument(metavar="KEY", help="Documents with true mentions, or a corpus.")],
    detector: Annotated[str | None, Option(metavar="PATH|URI|NAME", help="Score this detector, not a reader.")] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    skip_invalid: SkipInvalid = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with scores from 0 to 1.")] = False,
    reader: Annotated[str | None, Option(metavar="PATH|URI|NAME", help="Default: the shipped one.")] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda[:N]", help="Default: a GPU if there is one.")] = None,
) -> None:
    """Score the mentions that a reader or a detector finds, exactly and by head, on the annotated sentences."""
    if reader and detector:
        raise ConfigError("--reader and --detector both choose what finds the mentions; give one")

    from pairedrl.evaluation.mentions import score_documents, scored_sentences
    from pairedrl.model.folders.loaded import checked_device, using_device

    documents, _ = _labelled(key, **input_flags(text_column, id_column, skip_invalid))
    documents = list(filter(scored_sentences, documents))
    with using_device(device and checked_device(device, "--device")):
        found = _detected(detector, documents) if detector else _read(reader, documents)
    scores = score_documents(documents, found)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    _print_scores(scores)
    print("\nby head")
    _print_scores({kind: row | row["head"] for kind, row in scores.items()})
