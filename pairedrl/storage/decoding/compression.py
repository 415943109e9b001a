"""Opens gzip, bzip2, xz and Zstandard, so that every stream of a file is read or an error is raised."""

import bz2
import io
import lzma
import re
from collections.abc import Callable
from typing import Any

from xopen import xopen

HEAD_BYTES = 6
_BLOCK_BYTES = 1 << 16
_GZIP = re.compile(rb"\x1f\x8b")
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
"""A file that pzstd wrote starts with a frame to be skipped."""
_BZIP2 = re.compile(rb"BZh")
_XZ = re.compile(rb"\xfd7zXZ\0")


class _Streams(io.BufferedIOBase):
    """Unpacks the streams of a bzip2 or xz file in turn. Only zero bytes may stand between and after them.

    Python's own files end in silence at padding or at a damaged stream (github.com/python/cpython/issues/88300).
    """

    def __init__(self, raw: Any, start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]) -> None:
        self._raw, self._start, self._stream = raw, start, start()

    def read1(self, size: int = _BLOCK_BYTES) -> bytes:
        chunk = packed = b""
        while size and not chunk:
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")
                while not packed and (block := self._raw.read(_BLOCK_BYTES)):
                    packed = block.lstrip(b"\0")
                if not packed:
                    break
                self._stream = self._start()
            elif self._stream.needs_input and not (packed := self._raw.read(_BLOCK_BYTES)):
                raise EOFError("it ends inside a compressed stream")
            chunk, packed = self._stream.decompress(packed, size), b""
        return chunk


def is_compressed(head: bytes) -> bool:
    return any(each.match(head) for each in (_GZIP, _ZSTANDARD, _BZIP2, _XZ))


def decompressed(raw: io.BufferedReader) -> Any:
    """Returns a file whose `read1` gives the content of a file that `is_compressed`."""
    head = raw.peek(HEAD_BYTES)
    if _BZIP2.match(head):
        return _Streams(raw, bz2.BZ2Decompressor)
    if _XZ.match(head):
        return _Streams(raw, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))
    return xopen(raw, "rb", threads=0, format="gz" if _GZIP.match(head) else "zst")
