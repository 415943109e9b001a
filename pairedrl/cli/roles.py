"""`pairedrl train-roles` and `pairedrl evaluate-roles`."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from rich.progress import Progress

    from pairedrl.corpora.propbank import Sentence, Split

_SENTENCES_A_STEP = 500

PropBank = Annotated[str, typer.Argument(metavar="PROPBANK", help="The folder of PropBank's English Web Treebank.")]
Device = Annotated[str, typer.Option(help="A torch device, such as cpu or cuda.")]


def _progress() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        console=console, transient=True, redirect_stdout=sys.stdout.isatty(), disable=not console.is_terminal
    )


def _read(propbank: str, *splits: Split) -> list[list[Sentence]]:
    from pairedrl.corpora.propbank import read_propbank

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
    out: Annotated[str, typer.Option(metavar="DIR", help="Where to write the labeller: a path or URI.")],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as epochs=3 or encoder=NAME."),
    ] = None,
    device: Device = "cpu",
) -> None:
    """Train the semantic role labeller on PropBank."""
    from pydantic import ValidationError

    from pairedrl.arguments.labeller.settings import RoleSettings
    from pairedrl.storage import Location

    try:
        settings = RoleSettings.model_validate(dict(override.partition("=")[::2] for override in overrides or []))
    except ValidationError as error:
        fault, known = error.errors()[0], ", ".join(RoleSettings.model_fields)
        raise ConfigError(f"--set {fault['loc'][0]}: {fault['msg']}. The settings are {known}.") from error
    train, dev = _read(propbank, "train", "dev")

    from pairedrl.training.labeller import train_labeller

    def print_epoch(record: dict[str, float]) -> None:
        print("epoch {epoch}: loss {loss:.3f}, dev F1 {dev_f1:.2%}, {seconds} s".format(**record), flush=True)

    with _progress() as progress:
        bar = progress.add_task("training", total=None)
        manifest = train_labeller(
            train,
            dev,
            Location.of(out),
            settings,
            device=device,
            on_step=lambda done, total: progress.update(bar, completed=done, total=total),
            on_epoch=print_epoch,
        )
    print(f"wrote epoch {manifest.training['kept_epoch']}, threshold {manifest.threshold}, to {out}")


def evaluate_roles(
    propbank: PropBank,
    model: Annotated[str | None, typer.Option(help="A labeller's path or URI. Default: the shipped one.")] = None,
    split: Annotated[Literal["train", "dev", "test"], typer.Option(help="The part to score.")] = "dev",
    device: Device = "cpu",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with scores from 0 to 1.")] = False,
) -> None:
    """Score a role labeller on PropBank: exact spans of arg0, arg1, loc and time, given the predicate."""
    (sentences,) = _read(propbank, split)

    from pairedrl.arguments.labeller.labeller import RoleLabeller
    from pairedrl.evaluation.roles import predicates_of, score_roles

    labeller = RoleLabeller.load(model, device)
    found = []
    with _progress() as progress:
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
