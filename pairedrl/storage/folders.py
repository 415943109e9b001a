"""Tells our output folders from a user's own, and lists the working files that a job may delete in them."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from pairedrl.errors import ConfigError
from pairedrl.storage.location import Location

MARK = "made-by-pairedrl"
ENVIRONMENT_MARK = "pairedrl.lock"
ADDING = "adding"
"""`add`, `correct` and `compact` work in this folder, inside the run's working folder."""
RECORDS = ".pairedrl"
"""This hidden folder says which of the files beside it are ours."""

_NETWORK = (
    r"(?:model|reader|detector|labeller|encoder|tokenizer|adapter_config)\.json"
    r"|(?:model|adapter_model|head)\.safetensors"
)
_FOLDERS = {
    "": r"run\.json|status\.json|notices\.json",
    r"leases/": r"[0-9a-f]{32}\.(?:json|lost)",
    r"probe-[0-9a-f]{32}/": r"driver|[0-9a-f]{56}",
    r"(?:ingest/[0-9a-f]{32}|[a-z]+-[0-9a-f]{16}(?:-\d+)?)/(?:[a-z]+/)?": r"(?:[a-z]+-)?[-0-9a-f]+\.(?:parquet|arrows)",
    r"(?:languages|topics)-[a-z_]+/": r"part-[0-9a-f]+\.parquet",  # in runs of format 5
    r"[a-z]+-[0-9a-f]{16}/": r"whole\.(?:parquet|arrows)",  # in runs of formats 1 and 5
    r"result/": r"manifest\.json",
    r"checkpoints/step-\d{8}/": r"state\.json|tensors\.safetensors",
    r"(?:models/step-\d{8}|initial-[0-9a-f]{16})/": _NETWORK,
    r"(?:models/step-\d{8}|initial-[0-9a-f]{16})/\.pairedrl/": rf"(?:{_NETWORK})\.made",
    r"tensorboard/": r"events\.out\.tfevents\.[^/]+",
    r"ray/": r"placement-group",
}
WORKING_FILES = re.compile(
    "|".join(rf"{folder}(?:{names}|\.(?:{names})\.[0-9a-f]{{32}}\.tmp)" for folder, names in _FOLDERS.items())
)
"""These go by name below a working folder, whole or as a crash left them."""
_PART = r"[0-9a-f]{16}(?:-[0-9a-f]+)*\.parquet"
STATE_FILES = re.compile(rf"(?:increments|current)/[a-z_]+/(?:{_PART}|\.{_PART}\.[0-9a-f]{{32}}\.tmp)")
"""These go by name below a run. Workers write them in place, under names made from all that decides their content."""
ENVIRONMENT_FILES = re.compile(r"finished|python/.+")
"""These go by name below AllenNLP's environment. pip and conda fill `python/`, and it is rebuilt as a whole."""


def claim(inner: Location) -> None:
    """Marks a command's working folder. This comes before its first write there."""
    if not is_claimed(inner):
        (inner / MARK).write_bytes(b"")


def is_claimed(inner: Location) -> bool:
    return inner.is_dir() and (inner / MARK).exists()


def _is_empty(folder: Location) -> bool:
    """A crash inside `claim` leaves an empty folder, or one with a file set aside."""
    return all(_is_empty(each) if each.is_dir() else MARK in each.name for each in folder.children())


def refuse_foreign(inner: Location) -> None:
    """`--out`, the parent of `inner`, must be new, empty, or this command's own."""
    out = inner.parent
    if out.exists() and not (out.is_dir() and (is_claimed(inner) or _is_empty(out))):
        raise ConfigError(f"--out {out}: exists and holds something else; choose a new or empty folder")


@contextmanager
def scratch_folder() -> Iterator[Location]:
    with tempfile.TemporaryDirectory(prefix="pairedrl-") as folder:
        yield Location.of(folder)
