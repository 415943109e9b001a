"""Seals a report with its hash, so that it is known to be unedited wherever it has been moved or copied."""

import hashlib
from typing import Any

from pairedrl.documents.formats.own_output import looks_exported
from pairedrl.storage import Location
from pairedrl.storage.owned import Outputs

_SEAL = b"<!-- SHA-256 of the above: "


def sealed(page: bytes) -> bytes:
    return page + _SEAL + hashlib.sha256(page).hexdigest().encode() + b" -->\n"


def _is_sealed(file: Location) -> bool:
    return looks_exported(file) and (content := file.read_bytes()) == sealed(content.rpartition(_SEAL)[0])


def report_outputs(folder: Location, **options: Any) -> Outputs:
    return Outputs(folder, "report", listed=_is_sealed, **options)
