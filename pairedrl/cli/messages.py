"""Prints messages. They hold users' text and file names, which a terminal must show and not obey."""

import sys
from collections.abc import Iterable
from typing import Any, TextIO

from pairedrl.errors import printable


def tell(label: str, message: object) -> None:
    """One line on standard error."""
    print(f"{label}:", printable(str(message).replace("\n", " ")), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell("warning", warning)


class PrintedAsText:
    """Stands in for standard output, so that no command has to remember."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(printable(text) if isinstance(text, str) else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def plain(text: str) -> str:
    """On one line, and with no control character for the terminal to obey."""
    return "".join(each if each.isprintable() else "\ufffd" for each in " ".join(text.split()))
