"""Reads a side from .tbf: our export with the clusters of its comments, and any other file as it stands."""

from dataclasses import replace
from urllib.parse import unquote

from pairedrl.errors import InputError
from pairedrl.evaluation.formats.tbf import NOTE, TbfDocument, TbfMention, read_tbf, read_token_table
from pairedrl.evaluation.formats.tbf_writer import UNKNOWN, coreference_lines
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.storage import Location
from pairedrl.vocabulary import KINDS, Span


def _token_table(location: Location, document: TbfDocument) -> dict[str, Span] | None:
    if not any(mention.tokens for mention in document.mentions):
        return None
    candidates = (folder / f"{document.id}.tab" for folder in (location.parent, location.parent / "tkn"))
    file = next((candidate for candidate in candidates if candidate.exists()), None)
    return {token.lstrip("t"): span for token, span in read_token_table(file).items()} if file else None


def _mention(location: Location, mention: TbfMention, cluster: object, table: dict[str, Span] | None) -> SideMention:
    tokens = tuple(token.lstrip("t") for token in mention.tokens)
    pieces = mention.spans
    if table is not None:
        if unknown := [token for token in mention.tokens if token.lstrip("t") not in table]:
            raise InputError(f"{location}, line {mention.line}: the document's .tab file has no token {unknown[0]}")
        pieces = tuple(table[token] for token in tokens)
    span = (min(start for start, _ in pieces), max(end for _, end in pieces)) if pieces else None
    event_type = None if mention.type in ("", "-", UNKNOWN) else mention.type
    parts = tuple(pieces) if len(pieces) > 1 else ()
    return SideMention(span, cluster, "event", mention.id, event_type, mention.text, tokens or pieces, parts)


def _document(location: Location, document: TbfDocument) -> SideDocument:
    clusters = {member: (document.id, number) for number, ids in enumerate(document.clusters) for member in ids}
    table = _token_table(location, document)
    mentions = [_mention(location, mention, clusters.get(mention.id), table) for mention in document.mentions]
    return SideDocument(document.id, mentions, scope=document.id, aliases=(unquote(document.id),))


def _matches_note(document: TbfDocument) -> bool:
    clusters = document.note.get("clusters")
    return (
        document.note.get("kind") in KINDS
        and isinstance(clusters, dict)
        and list(clusters) == [mention.id for mention in document.mentions]
        and all(isinstance(cluster, str) for cluster in clusters.values())
        and document.clusters == coreference_lines((m.id, m.spans, clusters[m.id]) for m in document.mentions)
    )


def _exported(plain: SideDocument, document: TbfDocument, *, one_scope: bool) -> SideDocument:
    mentions = [
        replace(mention, id=unquote(mention_id), kind=document.note["kind"], cluster=cluster)
        for mention, (mention_id, cluster) in zip(plain.mentions, document.note["clusters"].items(), strict=True)
    ]
    return SideDocument(unquote(document.id), mentions, scope="" if one_scope else document.id)


def from_tbf(location: Location) -> Side:
    parsed = read_tbf(location)
    documents = [_document(location, document) for document in parsed]
    if all(map(_matches_note, parsed)):
        per_document = [set(document.note["clusters"].values()) for document in parsed]
        crossing = sum(map(len, per_document)) > len(set().union(*per_document))
        exported = [_exported(*pair, one_scope=crossing) for pair in zip(documents, parsed, strict=True)]
        return Side(location, "documents", exported)
    edited = f"{location}: its lines no longer match its {NOTE} comments, so links across documents are not read"
    return Side(location, "tbf", documents, [edited] if any(document.note for document in parsed) else [])
