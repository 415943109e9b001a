"""Names that come from content, and so are the same on every worker and in every run."""

import hashlib
import json
import zlib
from typing import Any


def key_of(*parts: str) -> int:
    """A non-negative 63-bit integer."""
    return int.from_bytes(hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()) >> 1


def fingerprint(*parts: Any) -> str:
    """A short name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def ends_group(content: bytes, chance: float) -> bool:
    """True for that fraction of all contents. Groups that end there stay as they are when others change."""
    return zlib.crc32(content) < chance * 2**32
