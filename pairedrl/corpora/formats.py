"""Tells which format a source is in, and which of its files hold the annotation."""

import re
from collections import defaultdict

from pairedrl.corpora.ace import APF_SUFFIX
from pairedrl.corpora.columns import GVC_NAME, GVC_SECTIONS
from pairedrl.corpora.ecb import FILE_NAME as ECB_NAME
from pairedrl.corpora.kbp import ERE_SUFFIX
from pairedrl.corpora.source import Source
from pairedrl.errors import ConfigError, InputError
from pairedrl.formats.conll import BEGIN, numbered_lines
from pairedrl.storage import Location

FORMATS = ("ecb+", "conll", "litbank", "gvc", "ontonotes", "jsonlines", "conllu", "ere", "tbf", "ace")
_CONLL_FAMILY = ("conll", "litbank", "gvc", "ontonotes")
_BY_SUFFIX = {
    APF_SUFFIX: "ace",
    ".tbf": "tbf",
    ".conllu": "conllu",
    ".jsonlines": "jsonlines",
    "gold_conll": "ontonotes",
    "auto_conll": "ontonotes",
    "gold_skel": "ontonotes",
}
_OPENED_IN_A_FOLDER = (".conll", "_conll", ".key", ".response", ".jsonl", ".json")
_PREFERRED = {
    "ontonotes": [("gold_conll$", "with automatic parses or masked words"), ("/english/", "in other languages")],
    "ace": [("/english/", "in other languages"), ("/timex2norm/", "from earlier passes of annotation")],
    "ere": [("^(?!.*/(cmn|spa)/)", "in other languages")],
}
"""The licensed packages hold several languages and versions. If any file fits a pattern, the others are left out."""


def _by_content(file: Location) -> str | None:
    lines = [line.strip() for _, line in numbered_lines(file) if line.strip()]
    row = next((line for line in lines if not line.startswith("#")), "")
    if header := next(filter(None, map(BEGIN.match, lines)), None):
        name, cells = header["name"].strip("()"), row.split()
        if GVC_NAME.fullmatch(name) or len(cells) == 4 and cells[2] in GVC_SECTIONS:
            return "gvc"
        return "litbank" if name.endswith("_brat") else "ontonotes" if "/" in name and len(cells) >= 12 else "conll"
    if any(line.startswith("#BeginOfDocument") for line in lines):
        return "tbf"
    if row.startswith("{") and '"doc_key"' in row:
        return "jsonlines"
    if re.match(r"\d[-.\d]*(\t[^\t]+){9}$", row):
        return "conllu"
    return "conll" if file.name.lower().endswith(".conll") else None


def _format_of(file: Location, *, is_alone: bool) -> str | None:
    name = file.name.removesuffix(".gz")
    if ECB_NAME.fullmatch(name):
        return "ecb+"
    if ERE_SUFFIX.search(name):
        return "ere"
    if found := next((each for suffix, each in _BY_SUFFIX.items() if name.lower().endswith(suffix)), None):
        return found
    return _by_content(file) if is_alone or name.lower().endswith(_OPENED_IN_A_FOLDER) else None


def choose_files(source: Source, wanted: str | None) -> tuple[str, list[Location], dict[str, int]]:
    """The format, its files, and how many others were passed over for which reason."""
    if wanted is not None and wanted not in FORMATS:
        raise ConfigError(f"unknown format {wanted!r}; choose from {', '.join(FORMATS)}")
    is_alone = source.files == [source.origin]
    if wanted and is_alone:
        return wanted, source.files, {}
    found = defaultdict(list)
    for file in source.files:
        if name := _format_of(file, is_alone=is_alone):
            found[wanted if wanted in _CONLL_FAMILY and name in _CONLL_FAMILY else name].append(file)
    if wanted is None and len(found) > 1:
        mixture = ", ".join(f"{name} ({files[0].name})" for name, files in found.items())
        raise InputError(f"{source.origin}: holds several formats: {mixture}; choose one with --format")
    chosen = wanted or next(iter(found), "")
    if not (files := found.pop(chosen, [])):
        lacks = f"{wanted} file" if wanted else f"corpus in a known format ({', '.join(FORMATS)})"
        raise InputError(f"{source.origin}: holds no {lacks}")
    passed_over = {f"{name} files, not read": len(others) for name, others in found.items()}
    for pattern, reason in _PREFERRED.get(chosen, []):
        paths = {file: "/".join(["", *source.folders_of(file), file.name.removesuffix(".gz")]) for file in files}
        if kept := [file for file in files if re.search(pattern, paths[file], re.I)]:
            passed_over[f"files {reason}, not read"] = len(files) - len(kept)
            files = kept
    return chosen, files, passed_over
