"""Knows an export that has no record, such as one of version 0.1.0, by its agreeing with itself in every line."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import tee
from pathlib import PurePosixPath

from pairedrl.clusters.tables import cluster_id
from pairedrl.documents.formats.spreadsheet import COLUMNS, FIRST_COLUMNS, unguard
from pairedrl.errors import InputError
from pairedrl.evaluation.formats.conll_writer import render_conll
from pairedrl.evaluation.formats.tbf import BEGIN, COREFERENCE, END, NOTE
from pairedrl.evaluation.formats.tbf_writer import coreference_lines
from pairedrl.runs.resolved import json_line
from pairedrl.schema import Document
from pairedrl.storage import Location
from pairedrl.storage.decoding import limits


def _are_named_by_first_members(mentions: Iterable[tuple[str, str, int, str | None]]) -> bool:
    """Each is a document's id, a mention's id, its start and its cluster."""
    first: dict[str | None, tuple[str, int]] = {}
    named: dict[str | None, tuple[str, int]] = {}
    for doc_id, mention_id, start, cluster in mentions:
        first[cluster] = min(first.get(cluster, (doc_id, start)), (doc_id, start))
        if cluster == cluster_id(doc_id, mention_id):
            named[cluster] = doc_id, start
    return first == named


def _documents(lines: Iterable[str]) -> Iterator[Document]:
    for line in lines:
        record = json.loads(line)
        entities = {each["id"]: dict.pop(each, "entity_id", None) for each in record["mentions"]}
        document = Document.model_validate(record)
        if line.encode() != json_line(document, entities) or document.mentions is None:
            raise ValueError
        yield document


def _is_jsonl(lines: Iterator[str]) -> bool:
    return _are_named_by_first_members(
        (document.id, each.id, each.start, each.cluster)
        for document in _documents(lines)
        for each in document.mentions or []
    )


def _is_csv(lines: Iterator[str]) -> bool:
    header = next(lines, "")
    names = next(csv.reader([header.removeprefix("\ufeff")]), [])
    ours = COLUMNS if COLUMNS[-1] in names else FIRST_COLUMNS
    extra = names[len(ours) :]
    if not header.startswith("\ufeff" + ",".join(ours)) or not header.endswith("\r\n"):
        return False
    sizes: Counter[str] = Counter()
    alone: set[str] = set()
    homes: dict[str, tuple[str, str]] = {}

    def mentions() -> Iterator[tuple[str, str, int, str]]:
        parsed, raw = tee(lines)
        for row in csv.reader(parsed):
            csv.writer(again := io.StringIO(newline="")).writerow(row)
            doc_id, mention_id, kind, start, end, text, topic, cluster, confidence = map(unguard, row[:9])
            again.seek(0)
            is_intact = len(row) == len(names) and all(line == next(raw, None) for line in again)
            is_at_home = homes.setdefault(cluster, (kind, topic)) == (kind, topic)
            if not (is_intact and is_at_home and len(text) == int(end) - int(start)):
                raise ValueError
            sizes[cluster] += 1
            alone.update([] if confidence else [cluster])
            yield doc_id, mention_id, int(start), cluster

    return (
        all(name.startswith(("meta.", "mention_meta.")) for name in extra)
        and _are_named_by_first_members(mentions())
        and alone == {cluster for cluster, size in sizes.items() if size == 1}
    )


def _is_conll(lines: Iterator[str]) -> bool:
    held = list(lines)
    documents = list(_documents(line.removeprefix(f"{NOTE} ") for line in held if line.startswith(f"{NOTE} ")))
    return bool(documents) and render_conll(documents, []) == "".join(held)


def _is_tbf(lines: Iterator[str]) -> bool:
    documents = 0
    for begin in lines:
        if not begin.startswith(f"{BEGIN} "):
            return False
        clusters = json.loads(next(lines, "").removeprefix(f"{NOTE} "))["clusters"]
        rows = [line.removesuffix("\n").split("\t") for line in iter(lambda: next(lines, f"{END}\n"), f"{END}\n")]
        mentions = [(row[2], row[3], clusters[row[2]]) for row in rows if row[0] == "pairedrl" and len(row) == 7]
        links = [[COREFERENCE, f"R{n}", ",".join(each)] for n, each in enumerate(coreference_lines(mentions), 1)]
        if len(mentions) != len(clusters) or rows[len(mentions) :] != links:
            return False
        documents += 1
    return documents > 0


_CHECKS: dict[str, Callable[[Iterator[str]], bool]] = {
    ".jsonl": _is_jsonl,
    ".csv": _is_csv,
    ".conll": _is_conll,
    ".tbf": _is_tbf,
}


def is_whole_export(file: Location) -> bool:
    """Only mentions can be checked against each other, and resolved text looks like any user's documents."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    with file.reader() as stream, suppress(ValueError, LookupError, TypeError, csv.Error, InputError):
        return _CHECKS[PurePosixPath(file.name).suffix.lower()](io.TextIOWrapper(stream, "utf-8", newline=""))
    return False
