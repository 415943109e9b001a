"""Knows PairedRL's own output by its content, wherever it has been moved or copied."""

import io
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pyarrow.parquet as pq
from xopen import xopen

from pairedrl.storage import Location
from pairedrl.storage.decoding.detection import PACKED_SUFFIX
from pairedrl.storage.owned import maker_of

_HEAD_BYTES = 4096
_SAMPLE_BYTES = 4 << 20
_DESCRIPTION_BYTES = 32 << 20
_PAGE = re.compile(
    rb"""<meta name="generator" content="PairedRL">|<title>PairedRL search</title>"""
    rb"""|script-src 'sha256-[^']+'">\s*<title>[^<]* \xc2\xb7 PairedRL</title>"""
)
MENTION_COLUMNS = frozenset({"mention_id", "cluster_id"})
"""A table with both has a row per mention, however it was cut, sorted or saved again."""
_TABLE_COLUMNS = (
    {"entity_id", "names", "mentions", "documents"},
    {"cluster_id", "date_source", "participants"},
    {"topic_id", "documents", "first_date", "last_date"},
)
"""These columns tell an export of entities, of events and of topics."""
_ARTICLE_COLUMNS = {"doc_id", "title", "date", "source", "url", "topic_id", "increment"}
"""With any other column, such as a text, a table of articles is the user's own."""
_RESOLVED_COLUMNS = {"id", "text"}

EXPORT = "export"
CONVERTED = "converted corpus"
"""The record of `convert`'s output calls it this. That is ordinary input, whatever it looks like."""
DESCRIPTIONS = {
    "manifest.json": {"pairedrl", "parts"},
    "model.json": {"format", "encoder", "files", "architecture", "thresholds"},
    "detector.json": {"format", "encoder", "files"},
    "reader.json": {"format", "encoder", "files"},
    "labeller.json": {"format_version", "encoder_sha256", "labels"},
}
"""Each of these files makes its folder a run or a network, if it has these keys."""
IN_OUR_FOLDERS = re.compile(
    r"(?:clusters|cluster_summary|entities|aliases|increments|current|edges|documents|work|training|search|mentions"
    r"|role-training|detector|reader|reading|python|nltk_data)/.*"
    r"|(?:manifest|model|detector|reader|labeller|encoder|tokenizer|adapter_config)\.json|[^/]*\.safetensors"
    r"|(?:events|topics|articles)/part-00000\.parquet|set-aside\.txt|report\.html|dashboard\.html|README\.md"
)
"""PairedRL uses these names in such a folder, or in AllenNLP's environment."""


def describes_its_folder(file: Location) -> bool:
    with suppress(ValueError, RecursionError):
        content = json.loads(file.read_bytes()) if file.stamp()[0] <= _DESCRIPTION_BYTES else None
        return isinstance(content, dict) and DESCRIPTIONS[file.name] <= content.keys()
    return False


def _has_predicted_clusters(lines: list[bytes]) -> bool:
    """Tells an export's rows, in which every mention has a cluster that is named DOC:MENTION after a member."""
    for line in lines:
        document: Any = json.loads(line)
        names = {mention["id"]: mention["cluster"] for mention in document["mentions"]}
        if "sentences" not in document or not all(":" in name for name in names.values()):
            return False
        escaped = {key: key.replace("%", "%25").replace(":", "%3A") for key in names}
        if any(name == f"{document['id']}:{escaped[key]}" for key, name in names.items()):
            return True
    return False


def _is_our_table(file: Location, columns: Iterable[str]) -> bool:
    """Tells our tables by their columns. Resolved text looks like any documents, so only its record tells it."""
    if (names := set(columns)) == _RESOLVED_COLUMNS:
        return maker_of(file) == EXPORT
    return names == _ARTICLE_COLUMNS or any(each <= names for each in (MENTION_COLUMNS, *_TABLE_COLUMNS))


def looks_exported(file: Location) -> bool:
    """Tells whether a file starts like an export, one of a run's tables, a report or a search's page."""
    # Whatever is wrong with the file's content, its parser will name it.
    with file.reader() as raw, suppress(Exception):
        stream = xopen(io.BufferedReader(raw), "rb", threads=0) if PACKED_SUFFIX.search(file.name) else raw
        head = stream.read(_HEAD_BYTES)
        if head.startswith((b'{"entity_id":', b'{"cluster_id":', b'{"topic_id":', b'{"doc_id":')):
            return _is_our_table(file, json.loads((head + stream.read(_SAMPLE_BYTES)).splitlines()[0]))
        if head.startswith(b'{"id":"'):
            lines = (head + stream.read(_SAMPLE_BYTES)).splitlines()
            is_bare = b',"mentions":[' not in lines[0]
            return _is_our_table(file, _RESOLVED_COLUMNS) if is_bare else _has_predicted_clusters(lines)
        if head.lower().startswith(b"<!doctype html>"):
            return bool(_PAGE.search(head))
        if head.startswith(b"PAR1"):
            return _is_our_table(file, pq.read_schema(stream).names)
        header = head.decode("ascii", "ignore").replace("\0", "").splitlines()[0]
        return _is_our_table(file, (cell.strip('"') for cell in re.split("[,;\t]", header)))
    return False
