"""`pairedrl pack`, and the half of `pairedrl download` that writes a shipped model whole."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pairedrl.cli.options import Overwrite
from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from pairedrl.model.folders.network_folder import NetworkFolder
    from pairedrl.model.folders.packable_folder import PackableFolder
    from pairedrl.storage import Location
    from pairedrl.storage.owned import Outputs


def _outputs(source: "NetworkFolder", target: "Location", maker: str, overwrite: bool) -> "Outputs":
    """The folder must be new, empty, or one that PairedRL has written to."""
    from pairedrl.storage.folders import RECORDS
    from pairedrl.storage.owned import Outputs

    outputs = Outputs(target, maker, overwrite, source.location.children)
    if target.exists() and not target.is_dir():
        raise ConfigError(f"{target}: is a file; choose a folder")
    outputs.check([source.DESCRIPTION])
    if target.children() and not (overwrite or (target / RECORDS).exists()):
        raise ConfigError(f"{target}: exists and is not empty; choose a new folder, or give --overwrite")
    return outputs


def _refuse_other_reader(outputs: "Outputs", reader: "NetworkFolder | None") -> None:
    """A model that has no reader would take up the one that an earlier model left in its folder."""
    from pairedrl.mentions.reader.folder import READER_IN_MODEL

    if not reader and (left := outputs.folder / READER_IN_MODEL).is_dir():
        raise ConfigError(
            f"{left}: is another model's reader, and this one has none; delete it, or choose a new folder"
        )


def download_model(name: str, folder: str, overwrite: bool = False) -> None:
    from pairedrl.mentions.folder import DEFAULT_DETECTOR, DETECTOR_IN_MODEL, DetectorFolder
    from pairedrl.mentions.reader.folder import READER_IN_MODEL
    from pairedrl.model.folders.model_folder import ModelFolder
    from pairedrl.pairs.models import Model
    from pairedrl.storage import Location

    model, detector = ModelFolder.open(name), DetectorFolder.open(DEFAULT_DETECTOR)
    reader = Model.open(name).open_reader()
    outputs = _outputs(model, Location.of(folder), "downloaded model", overwrite)
    _refuse_other_reader(outputs, reader)
    for each in (model, detector, reader) if reader else (model, detector):
        each.fetch_encoder()
    if (card := model.location / "README.md").exists():
        outputs.write({card.name: card.blocks()})
    detector.unpack_to(replace(outputs, folder=outputs.folder / DETECTOR_IN_MODEL))
    if reader:
        reader.unpack_to(replace(outputs, folder=outputs.folder / READER_IN_MODEL))
    model.unpack_to(outputs)
    flag = shlex.quote(f"./{folder}" if folder in ModelFolder.NAMES else folder)
    written = f"{model.name}, the reader {reader.name}" if reader else model.name
    print(f"Wrote {written} and the mention detector, whole. They need no network: --model {flag}")


def pack(
    model: Annotated[str, Argument(metavar="MODEL", help="A trained model, reader or mention detector.")],
    folder: Annotated[str, Argument(metavar="DIR")],
    overwrite: Overwrite = False,
    over: Annotated[
        str | None, Option(metavar="NAME", help="The shipped network that it started from. Store only the change.")
    ] = None,
) -> None:
    """Store only what training changed, in half precision. After LoRA that is a few megabytes."""
    from pairedrl.mentions.folder import DetectorFolder
    from pairedrl.mentions.reader.folder import READER_IN_MODEL, ReaderFolder
    from pairedrl.model.folders.model_folder import ModelFolder
    from pairedrl.model.folders.stackable_folder import StackableFolder
    from pairedrl.storage import Location

    sorts: dict[str, type[PackableFolder]] = {"detector": DetectorFolder, "reader": ReaderFolder}
    sort = next((name for name, each in sorts.items() if (Location.of(model) / each.DESCRIPTION).exists()), "model")
    source = sorts.get(sort, ModelFolder).open(model)
    if over and not isinstance(source, StackableFolder):
        raise ConfigError(f"--over is for models and readers, and {model} is a {sort}")
    source = source.over(over) if over and isinstance(source, StackableFolder) else source
    has_reader = sort == "model" and (source.location / READER_IN_MODEL).is_dir()
    reader = ReaderFolder.open(source.location / READER_IN_MODEL) if has_reader else None
    outputs = _outputs(source, Location.of(folder), f"packed {sort}", overwrite)
    _refuse_other_reader(outputs, reader)
    inner = [reader.pack_to(replace(outputs, folder=outputs.folder / READER_IN_MODEL))] if reader else []
    packed = source.pack_to(outputs)
    files = (each.location / name for each in (*inner, packed) for name in (*each.info.files, each.DESCRIPTION))
    size = sum(file.stamp()[0] for file in files)
    print(f"Packed into {packed.location}: {size / 1e6:.1f} MB over {packed.info.encoder.name}")
