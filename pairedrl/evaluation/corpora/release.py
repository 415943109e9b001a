"""Opens the files of a corpus as it is published, whether it comes as one file, a folder or an archive."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pairedrl.documents.formats.listing import names_under
from pairedrl.errors import InputError
from pairedrl.evaluation.corpora import archives
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import PACKED_SUFFIX
from pairedrl.storage.folders import scratch_folder

_ECB_ARCHIVE = "ECB+.zip"


def files_under(folder: Location) -> list[Location]:
    return [folder / name for name in names_under(folder)]


def plain_name(file: Location) -> str:
    """Returns a file's name without the ending of its compression."""
    return PACKED_SUFFIX.sub("", file.name)


def stem(file: Location) -> str:
    return posixpath.splitext(plain_name(file))[0]


@dataclass(frozen=True)
class Release:
    origin: Location
    """This is what the user named."""
    root: Location
    """This is `origin`, or the folder that it was unpacked into."""
    files: list[Location]

    def folders_of(self, file: Location) -> list[str]:
        """Names the folders from the release down to a file. For a lone file it names the one that holds it."""
        return [file.parent.name] if file == self.root else file.path[len(self.root.parent.path) :].split("/")[:-1]

    def beside(self, name: str) -> Location | None:
        """Finds a file or folder in the release's folder, or up to two levels above it."""
        folder = self.origin if self.origin.is_dir() else self.origin.parent
        candidates = [each / name for each in (folder, folder.parent, folder.parent.parent) if each.path]
        return next((each for each in candidates if each.exists()), None)

    def find(self, name: str) -> Location | None:
        return next((file for file in self.files if file.name == name), None) or self.beside(name)


@contextmanager
def open_release(where: Location) -> Iterator[Release]:
    origin = where.at(posixpath.normpath(where.path))
    if not origin.exists():
        raise InputError(f"{origin}: no such file or folder")
    if origin.is_dir():
        files = files_under(origin)
        # The ECB+ release is a folder that holds the documents as an archive.
        is_unpacked = any(file.name.endswith(("ecb.xml", "ecbplus.xml")) for file in files)
        archive = None if is_unpacked else next((file for file in files if file.name == _ECB_ARCHIVE), None)
    else:
        archive = origin if origin.name.lower().endswith(archives.SUFFIXES) else None
        files = [] if archive else [origin]
    if not archive:
        yield Release(origin, origin, files)
        return
    with scratch_folder() as scratch:
        root = scratch / archive.name
        Path(root.path).mkdir()
        archives.unpack(archive, Path(root.path))
        try:
            yield Release(origin, root, files_under(root) + files)
        except InputError as error:
            raise InputError(str(error).replace(root.path, str(archive))) from error
