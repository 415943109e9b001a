"""Tells which format a release is in, and which of its files hold the annotation."""

import re
from collections import defaultdict

from pairedrl.documents.formats.corpus_json import corpus_in
from pairedrl.errors import ConfigError, InputError
from pairedrl.evaluation.corpora.columns import GVC_NAME, GVC_SECTIONS
from pairedrl.evaluation.corpora.gap import is_gap
from pairedrl.evaluation.corpora.meantime import KIND_OF, MEANTIME_NAME
from pairedrl.evaluation.corpora.release import Release, plain_name
from pairedrl.evaluation.corpora.tne import is_tne
from pairedrl.evaluation.formats.conll import BEGIN
from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import detect_format, format_of
from pairedrl.storage.decoding.text import numbered_lines, read_text

CONLL_FAMILY = ("conll", "litbank", "gvc", "meantime", "ontonotes")
FORMATS = ("ecb+", *CONLL_FAMILY, "jsonlines", "fastcoref", "mention-json", "conllu", "ere", "tbf", "ace", "gap", "tne")
_OPENED_IN_A_FOLDER = (".conll", "_conll", ".key", ".response")
_MEANTIME_CLUSTER = re.compile(rf"\s\(({'|'.join(KIND_OF)})\w")
_PREFERRED = {
    "ontonotes": [("gold_conll$", "with automatic parses or masked words"), ("/english/", "in other languages")],
    "ace": [("/english/", "in other languages"), ("/timex2norm/", "from earlier passes of annotation")],
    "ere": [("^(?!.*/(cmn|spa)/)", "in other languages")],
    "mention-json": [(r"/(?!all_)(?![^/]*_mixed\.)[^/]*$", "that repeat the others (all_*, *_mixed)")],
}
"""Packages hold several languages and versions. If any file fits a pattern, the others are left out."""


def _conll_dialect(file: Location) -> str:
    lines = [line.strip() for _, line in numbered_lines(file) if line.strip()]
    name = next((header["name"].strip("()") for header in map(BEGIN.match, lines) if header), "")
    cells = next((line.split() for line in lines if not line.startswith("#")), [])
    if GVC_NAME.fullmatch(name) or len(cells) == 4 and cells[2] in GVC_SECTIONS:
        return "gvc"
    if MEANTIME_NAME.fullmatch(name) and any(_MEANTIME_CLUSTER.search(line) for line in lines):
        return "meantime"
    return "litbank" if name.endswith("_brat") else "ontonotes" if "/" in name and len(cells) >= 12 else "conll"


def _json_corpus(file: Location) -> str | None:
    """Names a JSON file's format. TNE is told apart only here, since `resolve` reads its records as plain documents."""
    return corpus_in(file) or ("tne" if is_tne(file) else None)


def corpus_format(file: Location, *, is_alone: bool) -> str | None:
    """Tells which of FORMATS a file is in. In a folder, only files with a likely name are opened."""
    found = named = detect_format(name=plain_name(file))
    if named in ("json", "jsonlines"):
        return _json_corpus(file) or (named if named in FORMATS else None)
    if (named == "csv" or is_alone and named is None) and is_gap(file):
        return "gap"
    if format_of(file.name) not in (None, "text", "csv"):
        return None
    is_vague = named == "conll" or named not in FORMATS  # CoNLL-U and .tbf also travel as .conll.
    if is_vague and (is_alone or plain_name(file).lower().endswith(_OPENED_IN_A_FOLDER)):
        inside = detect_format(text=read_text(file))
        inside = _json_corpus(file) if inside == "json" else inside
        found = inside if inside in FORMATS else named
    return _conll_dialect(file) if found == "conll" else found if found in FORMATS else None


def choose_files(release: Release, wanted: str | None) -> tuple[str, list[Location], dict[str, int]]:
    """Returns the format, its files, and how many other files were passed over for each reason."""
    if wanted is not None and wanted not in FORMATS:
        raise ConfigError(f"unknown format {wanted!r}; choose from {', '.join(FORMATS)}")
    is_alone = release.files == [release.origin]
    if wanted and is_alone:
        return wanted, release.files, {}
    found = defaultdict(list)
    for file in release.files:
        if name := corpus_format(file, is_alone=is_alone):
            found[wanted if wanted in CONLL_FAMILY and name in CONLL_FAMILY else name].append(file)
    if wanted is None and len(found) > 1:
        mixture = ", ".join(f"{name} ({files[0].name})" for name, files in found.items())
        raise InputError(f"{release.origin}: holds several formats: {mixture}; choose one with --format")
    chosen = wanted or next(iter(found), "")
    if not (files := found.pop(chosen, [])):
        lacks = f"{wanted} file" if wanted else f"corpus in a known format ({', '.join(FORMATS)})"
        raise InputError(f"{release.origin}: holds no {lacks}")
    passed_over = {f"{name} files, not read": len(others) for name, others in found.items()}
    for pattern, reason in _PREFERRED.get(chosen, []):
        paths = {file: "/".join(["", *release.folders_of(file), plain_name(file)]) for file in files}
        if kept := [file for file in files if re.search(pattern, paths[file], re.I)]:
            passed_over[f"files {reason}, not read"] = len(files) - len(kept)
            files = kept
    return chosen, files, passed_over
