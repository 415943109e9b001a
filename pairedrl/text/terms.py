"""Hashes a text's words into terms, which any worker computes alike with no shared vocabulary."""

import re
from zlib import crc32

import numpy as np

TERMS = 1 << 22
_WORD = re.compile(r"\w\w+")


def terms_of(text: str) -> np.ndarray:
    """Returns one number below TERMS for each word, in ascending order."""
    hashes = np.fromiter(map(crc32, map(str.encode, _WORD.findall(text.lower()))), np.uint32)
    return np.sort(hashes % TERMS).astype(np.int32)
