"""Chooses the encoding of a text file. charset-normalizer makes the guess where nothing else tells."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Sequence

import charset_normalizer
from charset_normalizer.utils import any_specified_encoding, identify_sig_or_bom

Note = Callable[[str], None]
UTF_8 = "utf-8-sig"
_WESTERN = "cp1252"
_GUESSED = [_WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]
"""Windows saves text in these. Given all that it knows, the library reads German as Baltic DOS."""
_NOISE = 0.1
"""The library's measure of mess differs by up to this much between the readings of an English article."""
_TELLING_BYTES = 4
"""With fewer bytes beyond ASCII, as in `£5`, the library's choice is chance."""
_SIGN_IN_A_WORD = re.compile("[A-Za-zÀ-ÿ][³¹¿¯¥£][a-zà-ÿ]")
"""This is how Polish looks in Windows-1252, and the library does not count it as mess."""
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_GOOD_CHARACTER = re.compile("[^\0-\x7f\udc80-\udcff]")
_GUESS_NOTE = re.compile(r": is not UTF-8, and was read as (\S+), which is a guess; ")
_NAMED_GUESSES = 5
STATE_IT = "state its encoding with --set input.encoding=NAME"


def known_encoding(name: str) -> str:
    """Returns Python's own name for an encoding of text. Raises ValueError for any other name."""
    try:
        "\n".encode(name)
    except (LookupError, ValueError) as error:
        raise ValueError(f"{name!r} is no encoding; give one such as utf-8, windows-1250 or shift_jis") from error
    return UTF_8 if (found := codecs.lookup(name).name) == "utf-8" else found


def wide_encoding(head: bytes) -> str | None:
    """Returns the kind of UTF-16 or UTF-32 that a file starts in, if any."""
    if (marked := identify_sig_or_bom(head)[0]) in ("utf_16", "utf_32"):
        return marked
    if head[:2].count(0) == 1 and head[2:4].count(0) == 1:  # The library knows UTF-16 only by its mark.
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return None


def declared_encoding(head: bytes) -> str | None:
    """Returns the encoding that a page or a feed declares. As in a browser, Latin-1 stands for Windows-1252."""
    found = any_specified_encoding(head) if head.lstrip().startswith(b"<") else None
    if found is None or found.startswith(("utf", "ascii")):
        return None
    return _WESTERN if found == "latin_1" else found


def is_utf_8(lines: Sequence[str], *, one_line_decides: bool) -> bool:
    """Tells whether these lines, decoded with their bad bytes escaped, are UTF-8, even if damaged.

    Other encodings seldom form a UTF-8 character by chance.
    """
    is_sound = [_BAD_BYTE.search(line) is None for line in lines]
    if all(is_sound) or (one_line_decides and any(is_sound)):
        return True
    sample = "".join(lines)
    return _GOOD_CHARACTER.subn("", sample)[1] > _BAD_BYTE.subn("", sample)[1]


def guessed_encoding(sample: bytes) -> str | None:
    """Returns the library's choice. It breaks ties by name, so Windows-1252 stands unless another is clearly better."""
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_GUESSED, threshold=100, preemptive_behaviour=False)
    best = matches.best()
    western = next((each for each in matches if _WESTERN in each.could_be_from_charset), None)
    is_too_little = len(sample.translate(None, bytes(range(128)))) < _TELLING_BYTES
    if best is None or (western is None and is_too_little):
        return None
    if western is None or _SIGN_IN_A_WORD.search(str(western)):
        return best.encoding
    return _WESTERN if is_too_little or western.chaos <= best.chaos + _NOISE else best.encoding


def guess_note(file: object, encoding: str) -> str:
    name = encoding.replace("cp125", "Windows-125")
    return f"{file}: is not UTF-8, and was read as {name}, which is a guess; if it is wrong, {STATE_IT}"


def with_few_guesses(note: Note) -> Note:
    """Passes notes on, but names only the first few files of each guessed encoding. A folder may hold thousands."""
    counts: Counter[str] = Counter()
    seen: set[str] = set()

    def pass_on(message: str) -> None:
        if not (guess := _GUESS_NOTE.search(message)):
            note(message)
        elif message not in seen and counts[guess[1]] <= _NAMED_GUESSES:
            seen.add(message)
            counts[guess[1]] += 1
            note(message if counts[guess[1]] <= _NAMED_GUESSES else f"more files were read as {guess[1]}, by a guess")

    return pass_on
