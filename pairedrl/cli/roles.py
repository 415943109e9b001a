"""`pairedrl train-roles` and `pairedrl evaluate-roles`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pairedrl.cli.epochs import RayAddress, TrainOnRay, choose_place, run_epochs, split_execution
from pairedrl.errors import ConfigError
from pairedrl.progress import Progress, Update

if TYPE_CHECKING:
    from pairedrl.evaluation.corpora.propbank import Sentence, Split

_SENTENCES_A_STEP = 500
_WORK = "role-training"

PropBank = Annotated[str, typer.Argument(metavar="PROPBANK", help="The folder of PropBank's English Web Treebank.")]


class _EpochLines(Progress):
    """Lines go to standard output, and the bar is drawn only on a terminal."""

    @contextmanager
    def bar(self, title: str, total: int, noun: str, done: int = 0) -> Iterator[Update]:
        from pairedrl.cli.terminal import plain_bars

        with plain_bars() as bars:
            task = bars.add_task(title.lower(), total=total, completed=done)
            yield lambda done, remark: bars.update(task, completed=done)

    def say(self, message: str) -> None:
        print(message, flush=True)


def _read(propbank: str, *splits: Split) -> list[list[Sentence]]:
    from pairedrl.evaluation.corpora.propbank import read_propbank

    parts = read_propbank(propbank, splits)
    for split, part in parts.items():
        print(
            f"{split}: {part.predicates:,} predicates. Left out: {len(part.unannotated_documents)} documents without "
            f"roles; {len(part.unaligned_documents)} documents and {part.unaligned_sentences} sentences whose roles "
            "and words do not line up.",
            file=sys.stderr,
        )
    return [part.sentences for part in parts.values()]


def train_roles(
    propbank: PropBank,
    out: Annotated[str, typer.Option(metavar="DIR", help="The labeller's folder or URI. The same command resumes.")],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as epochs=3 or encoder=NAME."),
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="A torch device, such as cpu or cuda. Default: cpu; on Ray, GPUs if it has any.")
    ] = None,
    address: RayAddress = None,
    reader: Annotated[
        str | None, typer.Option(metavar="PATH|URI", help="Write this reader with a head for roles, not a labeller.")
    ] = None,
    ray: TrainOnRay = None,
) -> None:
    """Train the semantic role labeller on PropBank."""
    from pydantic import ValidationError

    from pairedrl.arguments.labeller.settings import RoleSettings
    from pairedrl.mentions.reader.folder import ReaderFolder
    from pairedrl.storage import Location
    from pairedrl.storage.folders import is_claimed

    execution, of_labeller = split_execution(overrides)
    try:
        settings = RoleSettings.model_validate(dict(override.partition("=")[::2] for override in of_labeller))
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join([*RoleSettings.model_fields, "engine.*", "resources.*"])
        raise ConfigError(f"--set {fault['loc'][0]}: {fault['msg']}. The settings are {known}.") from error
    place = choose_place(execution, address, ray, device)
    # --out may hold other files, such as a model card, but the working folder inside it gets pruned.
    work = Location.of(out) / _WORK
    if work.exists() and not is_claimed(work) and (not work.is_dir() or work.children()):
        raise ConfigError(f"--out {out}: its {_WORK} holds something else; choose another folder")
    start = ReaderFolder.open(reader) if reader else None
    if start and start.location == work.parent:
        raise ConfigError(f"--out {out}: is the reader that is being read; choose another folder")
    train, dev = _read(propbank, "train", "dev")

    from pairedrl.model.cuda import usable_device
    from pairedrl.training.checkpoints import TrainingFolder
    from pairedrl.training.labeller import LabellerObjective
    from pairedrl.training.reader.role_head import RoleHeadObjective

    place = place._replace(device=str(usable_device(place.device or "cpu")))
    objective = RoleHeadObjective(train, dev, settings, start) if start else LabellerObjective(train, dev, settings)
    info = run_epochs(objective, TrainingFolder(work), place, _EpochLines()).info
    record, threshold = (info.training["roles"], info.roles.threshold) if start else (info.training, info.threshold)
    print(f"wrote epoch {record['kept_epoch']}, threshold {threshold}, to {out}")


def evaluate_roles(
    propbank: PropBank,
    model: Annotated[str | None, typer.Option(help="A labeller's path or URI. Default: the shipped one.")] = None,
    split: Annotated[Literal["train", "dev", "test"], typer.Option(help="The part to score.")] = "dev",
    device: Annotated[str, typer.Option(help="A torch device, such as cpu or cuda.")] = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with scores from 0 to 1.")] = False,
) -> None:
    """Score a role labeller on PropBank: exact spans of arg0, arg1, loc and time, given the predicate."""
    (sentences,) = _read(propbank, split)

    from pairedrl.arguments.labeller.labeller import RoleLabeller
    from pairedrl.cli.terminal import plain_bars
    from pairedrl.evaluation.roles import predicates_of, score_roles

    labeller = RoleLabeller.load(model, device)
    found = []
    with plain_bars() as progress:
        for start in progress.track(range(0, len(sentences), _SENTENCES_A_STEP), description="labelling"):
            found += labeller.label(predicates_of(sentences[start : start + _SENTENCES_A_STEP]))
    scores = {
        group: {
            role: vars(tally) | {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1}
            for role, tally in roles.items()
        }
        for group, roles in score_roles(sentences, found).items()
        if roles["all"].predicates
    }
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print(f"{'predicates':<20}{'role':<6}{'gold':>7}{'precision':>11}{'recall':>8}{'F1':>7}")
    for group, roles in scores.items():
        for role, row in roles.items():
            name = f"{group} ({row['predicates']:,})" if role == "all" else ""
            precision, recall, f1 = (100 * row[key] for key in ("precision", "recall", "f1"))
            print(f"{name:<20}{role:<6}{row['gold']:>7,}{precision:>11.1f}{recall:>8.1f}{f1:>7.1f}")
