"""Tells which format a release is in, and which of its files hold the annotation."""

import re
from collections import defaultdict

from pairedrl.corpora.columns import GVC_NAME, GVC_SECTIONS
from pairedrl.corpora.release import Release
from pairedrl.errors import ConfigError, InputError
from pairedrl.formats.conll import BEGIN
from pairedrl.formats.detection import detect_format
from pairedrl.formats.text import numbered_lines, read_text
from pairedrl.storage import Location

FORMATS = ("ecb+", "conll", "litbank", "gvc", "ontonotes", "jsonlines", "conllu", "ere", "tbf", "ace")
_CONLL_FAMILY = ("conll", "litbank", "gvc", "ontonotes")
_OPENED_IN_A_FOLDER = (".conll", "_conll", ".key", ".response", ".jsonl", ".json")
_PREFERRED = {
    "ontonotes": [("gold_conll$", "with automatic parses or masked words"), ("/english/", "in other languages")],
    "ace": [("/english/", "in other languages"), ("/timex2norm/", "from earlier passes of annotation")],
    "ere": [("^(?!.*/(cmn|spa)/)", "in other languages")],
}
"""The licensed packages hold several languages and versions. If any file fits a pattern, the others are left out."""


def _conll_dialect(file: Location) -> str:
    lines = [line.strip() for _, line in numbered_lines(file) if line.strip()]
    name = next((header["name"].strip("()") for header in map(BEGIN.match, lines) if header), "")
    cells = next((line.split() for line in lines if not line.startswith("#")), [])
    if GVC_NAME.fullmatch(name) or len(cells) == 4 and cells[2] in GVC_SECTIONS:
        return "gvc"
    return "litbank" if name.endswith("_brat") else "ontonotes" if "/" in name and len(cells) >= 12 else "conll"


def _format_of(file: Location, *, is_alone: bool) -> str | None:
    found = named = detect_format(name=file.name)
    is_vague = named == "conll" or named not in FORMATS  # CoNLL-U and .tbf also travel as .conll.
    if is_vague and (is_alone or file.name.lower().removesuffix(".gz").endswith(_OPENED_IN_A_FOLDER)):
        inside = detect_format(text=read_text(file))
        found = inside if inside in FORMATS else named
    return _conll_dialect(file) if found == "conll" else found if found in FORMATS else None


def choose_files(release: Release, wanted: str | None) -> tuple[str, list[Location], dict[str, int]]:
    """The format, its files, and how many others were passed over for which reason."""
    if wanted is not None and wanted not in FORMATS:
        raise ConfigError(f"unknown format {wanted!r}; choose from {', '.join(FORMATS)}")
    is_alone = release.files == [release.origin]
    if wanted and is_alone:
        return wanted, release.files, {}
    found = defaultdict(list)
    for file in release.files:
        if name := _format_of(file, is_alone=is_alone):
            found[wanted if wanted in _CONLL_FAMILY and name in _CONLL_FAMILY else name].append(file)
    if wanted is None and len(found) > 1:
        mixture = ", ".join(f"{name} ({files[0].name})" for name, files in found.items())
        raise InputError(f"{release.origin}: holds several formats: {mixture}; choose one with --format")
    chosen = wanted or next(iter(found), "")
    if not (files := found.pop(chosen, [])):
        lacks = f"{wanted} file" if wanted else f"corpus in a known format ({', '.join(FORMATS)})"
        raise InputError(f"{release.origin}: holds no {lacks}")
    passed_over = {f"{name} files, not read": len(others) for name, others in found.items()}
    for pattern, reason in _PREFERRED.get(chosen, []):
        paths = {file: "/".join(["", *release.folders_of(file), file.name.removesuffix(".gz")]) for file in files}
        if kept := [file for file in files if re.search(pattern, paths[file], re.I)]:
            passed_over[f"files {reason}, not read"] = len(files) - len(kept)
            files = kept
    return chosen, files, passed_over
