"""Names the format of a file. Each command takes those of the names that it can read."""

import re

ECB_NAME = re.compile(r"(?P<topic>\d+)_\d+(?P<subtopic>ecb(?:plus)?)\.xml")
ERE_SUFFIX = re.compile(r"\.(rich_ere|event_hoppers)\.xml$")
APF_SUFFIX = ".apf.xml"
PACKED_SUFFIX = re.compile(r"(?i)\.(gz|bz2|xz|zstd?)$")

_SUFFIXES = {
    "text": (".txt",),
    "json": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv", ".tsv"),
    "parquet": (".parquet",),
    "arrow": (".arrow", ".feather"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "html": (".html", ".htm"),
    "zip": (".zip",),
    "ontonotes": ("gold_conll", "auto_conll", "gold_skel"),
    "conll": (".conll",),
    "conllu": (".conllu",),
    "jsonlines": (".jsonlines",),
    "tbf": (".tbf",),
    "ace": (APF_SUFFIX,),
}
_LINE = r"(?:^|\r)[ \t\ufeff]*"
_FIRST_ROW = r"\A(?:[\s\ufeff]|#[^\r\n]*)*+"
_CONTENTS = {
    "json": r"\A\s*[\[{]",
    "tbf": _LINE + "#BeginOfDocument",
    "conll": _LINE + r"(?i:#\s*begin\s+document)",
    "conllu": _FIRST_ROW + r"\d[-.\d]*(\t[^\t\r\n]+){9}[ \t]*(\r|$)",
}


def detect_format(*, name: str = "", text: str = "") -> str | None:
    """Tells a format by a file's name, or else by its text. Give only the text where the name is not to be trusted."""
    name = PACKED_SUFFIX.sub("", name)
    if ECB_NAME.fullmatch(name):
        return "ecb+"
    if ERE_SUFFIX.search(name):
        return "ere"
    named = next((each for each, suffixes in _SUFFIXES.items() if name.lower().endswith(suffixes)), None)
    return named or next((each for each, pattern in _CONTENTS.items() if re.search(pattern, text, re.M)), None)


LISTED = ".txt, .md, .html, .rss, .atom, .jsonl, .json, .csv, .tsv, .xlsx, .parquet, .arrow or .zip"
_OF_DOCUMENTS = ("text", "html", "json", "csv", "workbook", "parquet", "arrow", "zip")


def format_of(name: str) -> str | None:
    """Returns the format of a file that may hold documents. Office's mark of an open workbook, ~$NAME, has none."""
    found = detect_format(name=name)
    return found if found in _OF_DOCUMENTS and not (found == "workbook" and re.search(r"(^|/)~\$", name)) else None


_OF_RAW_TEXT = {"markdown": (".md", ".markdown"), "feed": (".rss", ".atom", ".xml", ".rdf")}
_ABOUT_A_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:readme|licen[cs]e|changelog|contributing|code_of_conduct)"
    r"(?:[._-][a-z]{2}(?:-[a-z]{2})?)?\.(?:md|markdown)$"
)


def input_format_of(name: str) -> str | None:
    """Adds to `format_of` the formats that hold only raw text. Only its content shows an .xml file to be a feed."""
    plain = PACKED_SUFFIX.sub("", name).lower()
    return format_of(name) or next((each for each, endings in _OF_RAW_TEXT.items() if plain.endswith(endings)), None)


def is_read_in_a_folder(name: str) -> bool:
    """Tells whether a folder's file is read. A README.md and its like describe the folder, and are no articles."""
    return input_format_of(name) is not None and not _ABOUT_A_FOLDER.search(PACKED_SUFFIX.sub("", name))
