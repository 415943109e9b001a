"""Names and guards files, on a disk or in a bucket."""

from pairedrl.errors import StorageError
from pairedrl.storage.location import Location

__all__ = ["Location", "StorageError"]
