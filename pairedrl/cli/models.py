"""`pairedrl pack`, and the half of `pairedrl download` that writes a shipped model whole."""

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from pairedrl.errors import ConfigError

if TYPE_CHECKING:
    from pairedrl.storage import Location


def _new_folder(folder: str) -> "Location":
    from pairedrl.storage import Location

    target = Location.of(folder)
    if target.exists() and (not target.is_dir() or target.children()):
        raise ConfigError(f"{target}: exists and is not empty; choose a new folder")
    return target


def download_model(name: str, folder: str) -> None:
    from pairedrl.mentions.folder import DEFAULT_DETECTOR, DETECTOR_IN_MODEL, DetectorFolder
    from pairedrl.weights.model_folder import ModelFolder

    target, model, detector = _new_folder(folder), ModelFolder.open(name), DetectorFolder.open(DEFAULT_DETECTOR)
    for each in (model, detector):
        each.fetch_encoder()
    detector.unpack_to(target / DETECTOR_IN_MODEL)
    if (card := model.location / "README.md").exists():
        card.copy_to(target / card.name)
    model.unpack_to(target)
    flag = shlex.quote(f"./{folder}" if folder in ModelFolder.NAMES else folder)
    print(f"Wrote {model.name} and the mention detector, whole. They need no network: --model {flag}")


def pack(
    model: Annotated[str, Argument(metavar="MODEL", help="A trained model or mention detector.")],
    folder: Annotated[str, Argument(metavar="DIR")],
) -> None:
    """Store only what training changed, in half precision. After LoRA that is a few megabytes."""
    from pairedrl.mentions.folder import DetectorFolder
    from pairedrl.storage import Location
    from pairedrl.weights.model_folder import ModelFolder

    is_detector = (Location.of(model) / DetectorFolder.DESCRIPTION).exists()
    packed = (DetectorFolder.open(model) if is_detector else ModelFolder.open(model)).pack_to(_new_folder(folder))
    size = sum(len(file.read_bytes()) for file in packed.location.children())
    print(f"Packed into {packed.location}: {size / 1e6:.1f} MB over {packed.info.encoder.name}")
