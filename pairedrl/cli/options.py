"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

RunPath = Annotated[str, Argument(metavar="RUN", help="The --out folder of `pairedrl resolve`.")]
InputPath = Annotated[
    str,
    Argument(
        metavar="INPUT",
        help="A file, folder, quoted glob or URI, or - for a pipe: text, Markdown, HTML, RSS, Atom, JSON, CSV, Excel, "
        "Parquet, Arrow.",
    ),
]
MovedModel = Annotated[
    str | None, Option("--model", metavar="NAME|PATH|URI", help="Where the run's model is, if it has moved.")
]
TrainFile = Annotated[str, Option("--train", metavar="FILE", help="Documents with gold clusters to learn from.")]
DevFile = Annotated[str, Option("--dev", metavar="FILE", help="Documents that choose the best model and threshold.")]
ModelOut = Annotated[str, Option("--out", metavar="DIR", help="The model's folder or URI. The same command resumes.")]
ConfigFile = Annotated[str | None, Option("--config", metavar="YAML", help="A file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting; may be repeated.")]
Address = Annotated[
    str | None,
    Option("--address", metavar="HOST:PORT", help="The Ray cluster to join. Default: RAY_ADDRESS, else a private one."),
]
UseRay = Annotated[
    bool | None,
    Option(
        "--ray/--no-ray", help="Work on Ray, or in this process. Default: Ray with an address or for a large input."
    ),
]
TextColumn = Annotated[
    list[str] | None,
    Option(
        "--text-column",
        metavar="NAME",
        help="The text's column or key, such as body or article.body. Repeat it to join several. Default: text.",
    ),
]
IdColumn = Annotated[str | None, Option("--id-column", metavar="NAME", help="Default: id, where there is one.")]
DateColumn = Annotated[
    str | None,
    Option("--date-column", metavar="NAME", help="The day of publication. Default: date, where there is one."),
]
Entities = Annotated[
    str | None,
    Option(
        "--entities",
        metavar="FILE",
        help="Your table of id,name,type,aliases, whose ids become known_id. The run keeps it; `none` removes it.",
    ),
]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Set bad rows aside, list them, and go on.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Also replace a file that is not this command's own unedited output.")
]


class OneKind(StrEnum):
    event = "event"
    entity = "entity"


def input_flags(text_column: list[str] | None, id_column: str | None, skip_invalid: bool) -> dict[str, Any]:
    """The keys of `InputSettings` that these flags set."""
    columns = text_column[0] if text_column and len(text_column) == 1 else text_column
    flags = {"text_column": columns, "id_column": id_column, "skip_invalid": skip_invalid or None}
    return {key: value for key, value in flags.items() if value is not None}


def input_keys(
    text_column: list[str] | None, id_column: str | None, skip_invalid: bool, date_column: str | None
) -> dict[str, Any]:
    """The same and the date's column, as keys of `ResolveConfig`."""
    flags = input_flags(text_column, id_column, skip_invalid) | {"date_column": date_column}
    return {f"input.{key}": value for key, value in flags.items() if value is not None}


Statuses = Annotated[
    list[str] | None,
    Option(
        "--status",
        metavar="STATUS",
        help="Show events that are happened, planned, possible or not_happened, or all. Repeatable. "
        "Default: the first two.",
    ),
]
