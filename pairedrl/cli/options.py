"""Options that several commands share."""

from typing import Annotated

from typer import Option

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
