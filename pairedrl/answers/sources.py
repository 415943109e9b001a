"""Lists the files that a run was made from or consists of. Nothing that is written from the run may replace them."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice

from pairedrl.documents.formats.files import find_files
from pairedrl.documents.formats.listing import names_under
from pairedrl.documents.formats.own_output import DESCRIPTIONS, looks_exported
from pairedrl.documents.ingest import listening
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from pairedrl.runs.lookup import text_digests
from pairedrl.runs.run import SET_ASIDE, Run
from pairedrl.storage import Location
from pairedrl.storage.hashing import key_of
from pairedrl.storage.owned import sha256_of

_SAMPLE_DOCUMENTS = 20


def _files(source: Location) -> list[Location]:
    with suppress(InputError):  # An input may have moved since. One that cannot be listed raises a StorageError.
        return [file for file, _ in find_files(source, lambda note: None)]
    return []


def _starts_with_documents(file: Location, run: Run) -> bool:
    """Tells whether one of a file's first texts, read as the run read its input, is that of a stored document."""
    settings = run.input_settings(skip_invalid=True)
    with suppress(InputError):
        texts = (each.text for each in islice(read_documents(file, listening(settings, [], [])), _SAMPLE_DOCUMENTS))
        return not set(map(key_of, texts)).isdisjoint(text_digests(run)["digest"].to_pylist())
    return False


def _is_moved_input(file: Location, run: Run, originals: list[Location]) -> bool:
    """Recognises an input of a project that was copied or moved, by its name together with its content."""
    if not file.exists() or file.is_dir() or not file.stamp()[0]:
        return False
    namesakes = [each for each in originals if each.name == file.name]
    if any(each.stamp()[0] == file.stamp()[0] and sha256_of(each) == sha256_of(file) for each in namesakes):
        return True
    given = run.manifest.input
    names = {Location.of(each).name for each in given.places or [given.name]}
    is_named_so = any(part == name or fnmatchcase(part, name) for part in file.path.split("/") for name in names)
    if not (namesakes or is_named_so) or looks_exported(file):
        return False
    # Where the original is gone, a file of its very name counts, since `add` may have read it by other columns.
    return (file.name in names and not namesakes) or _starts_with_documents(file, run)


def _network_files(folder: Location) -> list[Location]:
    if not folder.is_dir() or not any((folder / name).exists() for name in DESCRIPTIONS):
        return []
    return [folder / name for name in names_under(folder) if name.endswith((".json", ".safetensors"))]


def sources_of(run: Run, target: Location, gold: str | None = None, model: str | None = None) -> Iterator[Location]:
    """Yields the sources on the same kind of storage as `target`, so that a file on a disk never waits for a bucket."""

    def near(*names: str | None) -> list[Location]:
        locations = (Location.of(name) for name in names if name)
        return [target.at(each.path) for each in locations if each.scheme == target.scheme]

    manifest = run.manifest
    if run.location.scheme == target.scheme:
        names = [*run.file_names(), *([SET_ASIDE] if manifest.set_aside else [])]
        yield from (
            run.location / name for name in names + [f"work/{each}" for each in (run.location / "work").files()]
        )
    # A name as it was typed counts only if the run has no better one, since the working directory may be another.
    read = [file for place in near(*manifest.input.places) for file in _files(place)]
    yield from read
    typed = [] if read else [manifest.input.name, manifest.config.topics_file]
    for source in near(*typed, gold):
        yield from _files(source)
    networks = (each.name for each in (manifest.model, manifest.detector, run.manifest.reader) if each)
    of_networks = [file for folder in near(model, *networks) for file in _network_files(folder)]
    yield from of_networks
    yield from (each for each in {target, target.followed()} if _is_moved_input(each, run, read + of_networks))
