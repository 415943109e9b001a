"""Writes TAC KBP's .tbf, with cross-document clusters and `meta` in a comment inside each document."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pairedrl.evaluation.formats.tbf import BEGIN, COREFERENCE, END, NOTE
from pairedrl.evaluation.formats.writing import clusters_across, escape
from pairedrl.schema import Document
from pairedrl.vocabulary import TYPES, Kind

UNKNOWN = "NOT_ANNOTATED"


def coreference_lines(mentions: Iterable[tuple[str, object, str]]) -> list[list[str]]:
    """Groups (id, span, cluster) into the ids of each `@Coreference` line. The format allows a span once per line."""
    clusters: dict[str, dict[object, str]] = defaultdict(dict)
    for mention_id, span, cluster in mentions:
        clusters[cluster].setdefault(span, mention_id)
    return [list(members.values()) for members in clusters.values() if len(members) > 1]


def _field(value: object) -> str:
    return " ".join(str(value or "").split()) or UNKNOWN


def _lines(document: Document, kind: Kind) -> Iterator[str]:
    name, mentions = escape(document.id), document.mentions or []
    clusters = {escape(mention.id): mention.cluster for mention in mentions}
    yield f"{BEGIN} {name}"
    yield f"{NOTE} " + json.dumps({"kind": kind, "meta": document.meta, "clusters": clusters}, ensure_ascii=False)
    for mention in mentions:
        text = " ".join(document.text[mention.start : mention.end].split())
        is_the_readers = kind == "event" and mention.type in TYPES[kind]  # KBP's scorer would take it for a wrong one
        labels = _field(None if is_the_readers else mention.type).replace(".", "_"), _field(mention.meta.get("realis"))
        yield "\t".join(["pairedrl", name, escape(mention.id), f"{mention.start},{mention.end}", text, *labels])
    lines = coreference_lines((escape(each.id), (each.start, each.end), str(each.cluster)) for each in mentions)
    for number, members in enumerate(lines, 1):
        yield f"{COREFERENCE}\tR{number}\t{','.join(members)}"
    yield END


def render_tbf(documents: list[Document], kind: Kind, warnings: list[str]) -> str:
    mentions = [(each.id, m.start, m.end, m.cluster) for each in documents for m in each.mentions or []]
    elsewhere = f"`pairedrl evaluate` reads them from the {NOTE} comments, other tools will not"
    if across := clusters_across(documents):
        warnings.append(f"{across} clusters have links across documents, which .tbf cannot state; {elsewhere}")
    if repeats := len(mentions) - len(set(mentions)):
        warnings.append(f"{repeats} links join two mentions of one span, which .tbf forbids; {elsewhere}")
    return "".join(f"{line}\n" for document in documents for line in _lines(document, kind))
