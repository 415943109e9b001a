"""Lines a response up with its key, as one row per mention, and names whatever did not line up."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pairedrl.errors import InputError
from pairedrl.evaluation.matching import match_mentions, of_kind
from pairedrl.evaluation.metrics import ABSENT
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.vocabulary import Kind

MatchedDocuments = list[tuple[SideDocument, SideDocument]]


@dataclass(frozen=True)
class Memberships:
    """The arguments of `score_labels`."""

    key: np.ndarray
    response: np.ndarray
    scopes: np.ndarray


class _Row(NamedTuple):
    document: SideDocument
    mention: SideMention


def _name(document: SideDocument) -> str:
    return repr(document.aliases[0] if document.aliases else document.id)


def _example(row: _Row) -> str:
    span, text = row.mention.span, row.document.text
    words = text[slice(*span)] if text and span else row.mention.text or ""
    where = f"tokens {list(row.mention.position or ())}" if row.document.tokens or not span else str(list(span))
    return f"{words[:40]!r} at {where} of {_name(row.document)}"


def match_documents(key: Side, response: Side, warnings: list[str]) -> MatchedDocuments:
    """Every key document with its response. As in the reference scorer, the key decides which documents count."""
    left = {document.id: document for document in response.documents}
    found = {document.id: left.pop(document.id) for document in key.documents if document.id in left}
    by_alias = {name: document.id for document in left.values() for name in (*document.aliases, document.id) if name}
    for document in (each for each in key.documents if each.id not in found):
        if names := [name for name in (document.id, *document.aliases) if by_alias.get(name) in left]:
            found[document.id] = left.pop(by_alias[names[0]])
    everything = [*key.documents, *response.documents]
    if len(key.documents) == len(left) == 1 and any("" in document.aliases for document in everything):
        found = {key.documents[0].id: left.popitem()[1]}  # a CoNLL header without a name
    if key.documents and response.documents and not found:
        raise InputError(
            f"{key.location} and {response.location} have no document id in common: "
            f"the key starts with {_name(key.documents[0])}, the response with {_name(response.documents[0])}"
        )
    if missing := [document for document in key.documents if document.id not in found and document.mentions]:
        warnings.append(f"the response lacks {len(missing)} of the key's documents, such as {_name(missing[0])}")
    if extra := [document for document in left.values() if document.mentions]:
        warnings.append(f"{len(extra)} response documents are not in the key and not scored, such as {_name(extra[0])}")
    return [(document, found.get(document.id) or SideDocument(document.id, [])) for document in key.documents]


def _numbered(names: Iterable[Hashable | None]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([ABSENT if name is None else numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _clusters(rows: list[_Row | None], scopes: np.ndarray) -> np.ndarray:
    return _numbered(
        None if row is None else object() if row.mention.cluster is None else (scope, row.mention.cluster)
        for row, scope in zip(rows, scopes.tolist(), strict=True)
    )


def _is_alone(memberships: np.ndarray) -> np.ndarray:
    return (memberships != ABSENT) & (np.bincount(memberships + 1)[memberships + 1] == 1)


def _mismatches(
    memberships: Memberships, key: list[_Row | None], response: list[_Row | None], *, singletons: bool
) -> list[str]:
    warnings = []
    for name, rows, own, other_name, other in (
        ("key", key, memberships.key, "response", memberships.response),
        ("response", response, memberships.response, "key", memberships.key),
    ):
        alone = _is_alone(own)
        scored = (own != ABSENT) & (singletons | ~alone)
        if lacking := [row for index in np.flatnonzero(scored & (other == ABSENT)) if (row := rows[index])]:
            warnings.append(
                f"{len(lacking)} of the {name}'s {scored.sum()} mentions are not in the {other_name} and count as "
                f"errors, such as {_example(lacking[0])}"
            )
        if singletons and alone.any() and (other != ABSENT).any() and not _is_alone(other).any():
            warnings.append(
                f"the {name} has {alone.sum()} singletons and the {other_name} has none; "
                "--no-singletons leaves them out on both sides"
            )
    return warnings


def _spread(rows: list[_Row | None], scopes: list[str]) -> int:
    """How many clusters reach into more than one scope."""
    homes = {(row.mention.cluster, scope) for row, scope in zip(rows, scopes, strict=True) if row}
    return sum(count > 1 for count in Counter(cluster for cluster, _ in homes if cluster is not None).values())


def align(
    key: Side,
    response: Side,
    documents: MatchedDocuments,
    kind: Kind | None,
    *,
    singletons: bool,
    within_documents: bool,
) -> tuple[Memberships, list[str]]:
    key_rows: list[_Row | None] = []
    response_rows: list[_Row | None] = []
    scope_names: list[str] = []
    repeats, unannotated, unlike = [], [], []
    for expected, given in documents:
        matching = match_mentions(key, of_kind(expected, kind), response, of_kind(given, kind))
        key_rows += [_Row(expected, twins.key) if twins.key else None for twins in matching.twins]
        response_rows += [_Row(given, twins.response) if twins.response else None for twins in matching.twins]
        scope_names += [expected.id if within_documents else expected.scope] * len(matching.twins)
        repeats += [_Row(given, mention) for mention in matching.repeats]
        unannotated += [_Row(given, mention) for mention in matching.unannotated]
        unlike += [expected] * matching.by_position_only
    scopes = _numbered(scope_names)
    memberships = Memberships(_clusters(key_rows, scopes), _clusters(response_rows, scopes), scopes)
    warnings = _mismatches(memberships, key_rows, response_rows, singletons=singletons)
    for rows, cause in ((repeats, "repeat a span"), (unannotated, "lie outside what the key annotates")):
        if rows:
            warnings.append(f"{len(rows)} response mentions {cause} and are not scored, such as {_example(rows[0])}")
    if unlike:
        warnings.append(f"{len(unlike)} documents differ in words and length, such as {_name(unlike[0])}")
    if not within_documents and (split := _spread(response_rows, scope_names)):
        warnings.append(f"the key's format scores each document alone, so {split} response clusters are split")
    if not within_documents and response.format in ("conll", "tbf"):
        blocks = [row.document.scope if row else "" for row in response_rows]
        if beyond := _spread([mine and theirs for mine, theirs in zip(response_rows, key_rows, strict=True)], blocks):
            warnings.append(
                f"{beyond} key clusters cross documents, which the response's format cannot link; "
                "--within-documents scores each document alone"
            )
    return memberships, warnings
