"""Only this code deletes or replaces a file. It touches what a manifest of ours lists, and no folder with a file.

There are three manifests: an `Inventory` for the parts of a run, a record beside each of the `Outputs` that a user
names, and the patterns in `folders` for what a job's stages write.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pairedrl.errors import ConfigError, StorageError
from pairedrl.storage.folders import RECORDS, WORKING_FILES
from pairedrl.storage.location import Location

Sources = dict[str, list[str]]
"""A copy has a name for what it was made from, and one for its size and time, unless it is being replaced."""
_AT_ONCE = 16
"""Each deletion or copy in a bucket is a round trip."""
_EMPTY = hashlib.sha256().hexdigest()
"""An empty file, as `mktemp` makes one, has nothing to lose."""


def _delete(files: Iterable[Location]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as deleters:
        list(deleters.map(Location.remove_file, files))


def sha256_of(file: Location) -> str:
    digest = hashlib.sha256()
    for block in file.blocks():
        digest.update(block)
    return digest.hexdigest()


def _stored(record: Location) -> dict[str, Any]:
    """A record that is missing or damaged lists nothing. One that cannot be read raises."""
    content = None
    with suppress(ValueError):
        content = json.loads(record.read_bytes()) if record.exists() else None
    return content if isinstance(content, dict) else {}


def discard(
    working: Location, place: Location, listed: re.Pattern[str] = WORKING_FILES, but: Collection[str] = ()
) -> None:
    """Deletes the working files at or under `place`, which lies in the command's folder `working`, `but` for these."""
    is_folder = place.is_dir() and not (place.is_local and Path(place.path).is_symlink())
    files = [place / name for name in place.files()] if is_folder else [place]
    names = ((file, file.path.removeprefix(f"{working.path}/")) for file in files)
    _delete(file for file, name in names if name not in but and listed.fullmatch(name))
    if is_folder:
        place.remove_empty_folders()


class Inventory:
    """Lists the files of a folder that are ours. A result's are entered first, so a crash loses track of none."""

    def __init__(self, folder: Location, listed: Iterable[str] = ()) -> None:
        """`listed` are the names that the folder's own manifest has."""
        self._folder, self._record = folder, folder / RECORDS / "inventory.json"
        self._recorded = _stored(self._record)
        names = *self._recorded.get("files", []), *listed
        self.names = {name for name in names if not {"", ".."} & set(name.split("/"))}
        self.sources: Sources = dict(self._recorded.get("sources", {}))

    def _save(self) -> None:
        if (record := {"format": 1, "files": sorted(self.names), "sources": dict(self.sources)}) != self._recorded:
            self._record.write_json(record)
            self._recorded = record

    def add(self, names: Iterable[str]) -> None:
        """Enters files that are named after their content, and so cannot be anyone else's."""
        self.names.update(names)
        self._save()

    def claim(self, sources: Mapping[str, Location]) -> None:
        """Enters the names that these files are to have. Raises if another's file has one."""
        for name, source in sources.items():
            file = self._folder / name
            is_taken = (
                name not in self.names and file.exists() and (file.is_dir() or sha256_of(file) != sha256_of(source))
            )
            if is_taken or ((file := file.parent).is_local and file.exists() and not file.is_dir()):
                raise ConfigError(f"{file}: PairedRL did not write this, and needs its name; move it and repeat")
        self.sources = {name: source for name, source in self.sources.items() if name not in sources}
        self.add(sources)

    def put(self, name: str, source: Location) -> None:
        """Replaces a claimed file in one step. On a disk that needs no room, since the source is moved."""
        (Location.rename if self._folder.is_local else Location.duplicate_as)(source, self._folder / name)

    def clear(self, folders: Collection[str], but: Iterable[str]) -> None:
        """Deletes our other files in these folders."""
        _delete(self._folder / name for name in self.names.difference(but) if name.rpartition("/")[0] in folders)

    def keep_only(self, names: Collection[str], sources: Sources) -> None:
        """Deletes our other files, and records what the copies among these were made from."""
        stale = self.names - set(names)
        _delete(self._folder / name for name in stale)
        for folder in {name.rpartition("/")[0] for name in stale} - {name.rpartition("/")[0] for name in names} - {""}:
            (self._folder / folder).remove_empty_folders()
        self.names, self.sources = set(names), sources
        self._save()


def record_of(file: Location) -> Location:
    return file.parent / RECORDS / f"{file.name}.made"


def maker_of(file: Location) -> str | None:
    """Tells which of our commands wrote this file, if it has not been changed since."""
    record = _stored(record_of(file))
    return record.get("by") if record and sha256_of(file) in record.get("sha256", []) else None


@dataclass(frozen=True)
class Outputs:
    """Guards files under names that a user chose, or in a folder that a user may also write to.

    A name that is a symbolic link stands for the file that it leads to, and the link stays.
    """

    folder: Location
    maker: str
    """A file is replaced freely only by what made it: an export is no reason to lose a converted corpus."""
    overwrite: bool | None = None
    """This says whether any other file may be replaced. It is None if the command cannot be told so."""
    inputs: Callable[[], Iterable[Location]] = tuple
    """This lists what the command reads, which is never replaced."""
    listed: Callable[[Location], bool] = lambda file: False
    """This tells whether a hash of ours that is kept elsewhere vouches for a file that has no record."""
    resembles: Callable[[Location], bool] = lambda file: False
    """This tells whether a file without a record looks like this output. An edit may not show, so a copy is kept."""
    notes: list[str] = field(default_factory=list)

    def _file(self, name: str) -> Location:
        return (self.folder / name).followed()

    def _refuse_inputs(self, files: list[Location]) -> None:
        for source in self.inputs() if files else ():
            if file := next(filter(source.is_same_file, files), None):
                alias = "" if str(source) == str(file) else f" ({source})"
                raise ConfigError(f"{file}: is one of the inputs{alias}, and is never overwritten; choose another name")

    def _standing(self, file: Location, digest: str) -> str:
        try:
            record = _stored(record_of(file))
        except StorageError:
            if not self.overwrite:
                raise
            return "foreign"
        if record:
            is_same = digest in record.get("sha256", [])
            return "foreign" if record.get("by") != self.maker else "ours" if is_same else "edited"
        return "ours" if self.listed(file) else "alike" if self.resembles(file) else "foreign"

    def _existing(self, names: Iterable[str], new: Mapping[str, str]) -> dict[str, tuple[str, str]]:
        """Returns the digest and standing of each of these files that is there. Raises unless all may be replaced."""
        files = {name: file for name in names if (file := self._file(name)).exists()}
        self._refuse_inputs(list(files.values()))
        found = {}
        for name, file in files.items():
            if file.is_dir() or (file.is_local and not Path(file.path).is_file()):
                raise ConfigError(f"{file}: is not a plain file; choose another name")
            digest = sha256_of(file)
            standing = "ours" if digest in (new.get(name), _EMPTY) else self._standing(file, digest)
            if standing in ("foreign", "edited") and not self.overwrite:
                cause = "was edited after PairedRL wrote it" if standing == "edited" else f"is not our {self.maker}"
                fix = "move it away" if self.overwrite is None else "give --overwrite (overwrite=True) to replace it"
                raise ConfigError(f"{file}: exists and {cause}; {fix}")
            found[name] = digest, standing
        return found

    def check(self, names: Iterable[str]) -> None:
        """Raises now, before the work, if one of these files could not be replaced."""
        self._existing(names, {})

    def _keep_copy(self, file: Location, digest: str) -> None:
        file.copy_to(copy := file.parent / RECORDS / f"{file.name}.{digest[:8]}.kept")
        self.notes.append(f"{file}: no record says that the earlier file was unedited, so it is kept as {copy}")

    def _record(self, file: Location, digests: set[str]) -> None:
        """In a shared folder such as /tmp the records may be another user's. The output matters more."""
        try:
            record_of(file).write_json({"format": 1, "by": self.maker, "sha256": sorted(digests)})
        except StorageError as error:
            self.notes.append(f"{file}: was written without a record, so repeating may need --overwrite ({error})")

    def write(self, contents: Mapping[str, Iterable[bytes]], manifest: str | None = None) -> None:
        """Writes all of these files or none. A `manifest` among them goes first and comes last."""
        with ExitStack() as stack:
            digests = {}
            for name in sorted(contents, key=lambda name: name != manifest):  # the stack commits in reverse
                stream, digest = stack.enter_context(self._file(name).writer()), hashlib.sha256()
                for block in contents[name]:
                    stream.write(block)
                    digest.update(block)
                digests[name] = digest.hexdigest()
            earlier = self._existing(contents, digests)
            for name, new in digests.items():
                old, standing = earlier.get(name, (new, "ours"))
                if standing == "alike" and not self.overwrite:
                    self._keep_copy(self._file(name), old)
                # With the earlier content too, which a crash right after this would leave in place.
                self._record(self._file(name), {new, old} if standing == "ours" else {new})
            if manifest:
                self._file(manifest).remove_file()

    def remove(self, name: str) -> bool:
        """Deletes this file if it is ours, and no link. Returns whether the name is now free."""
        if (file := self.folder / name).is_dir() or file != file.followed():
            return False
        if file.exists():
            digest = sha256_of(file)
            if (standing := self._standing(file, digest)) in ("foreign", "edited"):
                return False
            if standing == "alike":
                self._keep_copy(file, digest)
            _delete([file, record_of(file)])
        return True
