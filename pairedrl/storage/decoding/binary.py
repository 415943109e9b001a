"""Names a file that is not text."""

import re
from contextlib import suppress

import puremagic

from pairedrl.errors import InputError

HEAD_BYTES = 4096
_READABLE = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"FEA1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_LOOKS_LIKE_TEXT = b"%PDF-"


def binary_format(head: bytes) -> str | None:
    """Returns "parquet", "arrow", "zip" or "workbook" if a file starts as one of those."""
    return next((name for mark, name in _READABLE.items() if head.startswith(mark)), None)


def what_it_is(head: bytes) -> str:
    if known := binary_format(head):
        return {"parquet": "Parquet", "arrow": "Arrow", "zip": "zip archive", "workbook": "Microsoft Office"}[known]
    with suppress(puremagic.PureError):
        found = puremagic.magic_string(head)[0]
        return f"{found.name}, {found.extension}" if found.extension else found.name
    return "of no known kind"


def refuse_binary(source: object, head: bytes, decoded: str) -> None:
    """Refuses a binary file. A stray NUL is not enough, and signatures would take "BMW recalls cars" for a bitmap."""
    controls = len(_CONTROL.findall(decoded))
    if (controls > max(len(decoded) / 50, 1) and "\0" in decoded) or controls > 80 or head.startswith(_LOOKS_LIKE_TEXT):
        raise InputError(f"{source}: holds binary data ({what_it_is(head)}), not text; save its text as .txt or CSV")
