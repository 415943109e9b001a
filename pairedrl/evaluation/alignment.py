"""Lines a response up with its key, as one row per mention, and names whatever did not line up."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pairedrl.errors import InputError
from pairedrl.evaluation.heads import with_heads
from pairedrl.evaluation.locating import BothSides, Located, locate
from pairedrl.evaluation.matching import pair_mentions
from pairedrl.evaluation.metrics import ABSENT
from pairedrl.evaluation.offsets import visible
from pairedrl.evaluation.repeats import sift_key, sift_response
from pairedrl.evaluation.sides import Side, SideDocument, SideMention
from pairedrl.vocabulary import Kind, Span

MatchedDocuments = list[tuple[SideDocument, SideDocument]]


@dataclass(frozen=True)
class Memberships:
    """Holds the arguments of `score_labels`, and where each mention lies."""

    key: np.ndarray
    response: np.ndarray
    scopes: np.ndarray
    annotated: np.ndarray
    """It tells for each mention whether it is inside the ranges in which the key's mentions are complete."""


class _Row(NamedTuple):
    document: SideDocument
    mention: SideMention


def _name(document: SideDocument) -> str:
    return repr(document.aliases[0] if document.aliases else document.id)


def _example(row: _Row) -> str:
    span, text = row.mention.span, row.document.text
    words = text[slice(*span)] if text and span else row.mention.text or ""
    where = f"tokens {list(row.mention.position or ())}"
    if span and not (row.document.tokens and row.mention.position):
        where = str(list(span))
    elif nodes := sorted(row.mention.empty_nodes):
        where = f"the empty node {nodes[0].id} in sentence {nodes[0].sentence + 1}"
    return f"{words[:40]!r} at {where} of {_name(row.document)}"


def _by_text(key: list[SideDocument], left: dict[str, SideDocument]) -> dict[str, SideDocument]:
    """Pairs a document that has no given id with the next one that has its text, and removes that from `left`."""
    waiting = defaultdict(list)
    for document in left.values() if key else ():
        waiting[visible(document.text or "")].append(document)
    found = {}
    for document in (each for each in key if each.text):
        same = (each for each in waiting[visible(document.text or "")] if each.id in left)
        if twin := next((each for each in same if not (each.is_named and document.is_named)), None):
            found[document.id] = left.pop(twin.id)
    return found


def match_documents(key: Side, response: Side, warnings: list[str]) -> MatchedDocuments:
    """Pairs every key document with its response. As in the reference scorer, the key decides which ones count."""
    left = {document.id: document for document in response.documents}
    found = {document.id: left.pop(document.id) for document in key.documents if document.id in left}
    by_alias = {name: document.id for document in left.values() for name in (*document.aliases, document.id) if name}
    for document in (each for each in key.documents if each.id not in found):
        if names := [name for name in (document.id, *document.aliases) if by_alias.get(name) in left]:
            found[document.id] = left.pop(by_alias[names[0]])
    found |= _by_text([each for each in key.documents if each.id not in found], left)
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


def is_alone(memberships: np.ndarray) -> np.ndarray:
    return (memberships != ABSENT) & (np.bincount(memberships + 1)[memberships + 1] == 1)


def _mismatches(
    memberships: Memberships, key: list[_Row | None], response: list[_Row | None], *, singletons: bool
) -> list[str]:
    warnings = []
    for name, rows, labels, other_name, other in (
        ("key", key, memberships.key, "response", memberships.response),
        ("response", response, memberships.response, "key", memberships.key),
    ):
        alone = is_alone(labels)
        scored = (labels != ABSENT) & (singletons | ~alone)
        if lacking := [row for index in np.flatnonzero(scored & (other == ABSENT)) if (row := rows[index])]:
            warnings.append(
                f"{len(lacking)} of the {name}'s {scored.sum()} mentions are not in the {other_name} and count as "
                f"errors, such as {_example(lacking[0])}"
            )
        if singletons and alone.any() and (other != ABSENT).any() and not is_alone(other).any():
            warnings.append(
                f"the {name} has {alone.sum()} singletons and the {other_name} has none; "
                "--no-singletons leaves them out on both sides"
            )
    return warnings


def _spread(rows: list[_Row | None], scopes: list[str]) -> int:
    """Counts the clusters that reach into more than one scope."""
    held = {(row.mention.cluster, scope) for row, scope in zip(rows, scopes, strict=True) if row}
    return sum(count > 1 for count in Counter(cluster for cluster, _ in held if cluster is not None).values())


def _is_annotated(span: Span | None, ranges: list[Span] | None) -> bool:
    if ranges is None or span is None:
        return ranges != []
    return all(any(start <= offset < end for start, end in ranges) for offset in (span[0], span[1] - 1))


def _located(
    key: Side, response: Side, documents: MatchedDocuments, kind: Kind | None, *, by_head: bool
) -> tuple[list[BothSides], list[str]]:
    """Locates each document's mentions of one kind on both sides, and leaves out the repeats."""
    located, unlike, by_rule = [], [], 0
    repeats: dict[str, list[_Row]] = {"key": [], "response": []}
    for expected, given in documents:
        both = locate(key, expected.of_kind(kind), response, given.of_kind(kind))
        if by_head and both.key and both.response:
            if both.text is None:
                raise InputError(
                    f"--match head: neither {key.location} nor {response.location} holds the text, so no head can "
                    "be found; give one of them as documents, a run, CoNLL or CoNLL-U"
                )
            both, guessed = with_heads(both, both.text)
            by_rule += guessed
        in_key, key_repeats = sift_key(key, both.key)
        in_response, response_repeats = sift_response(response, both.response, in_key, both.text or "")
        located.append(replace(both, key=in_key, response=in_response))
        repeats["key"] += [_Row(expected, mention) for mention in key_repeats]
        repeats["response"] += [_Row(given, mention) for mention in response_repeats]
        if both.is_doubtful:
            unlike.append(expected)
    warnings = [
        f"{len(rows)} {name} mentions repeat a span and are not scored, such as {_example(rows[0])}"
        for name, rows in repeats.items()
        if rows
    ]
    if unlike:
        warnings.append(f"{len(unlike)} documents differ in words and length, such as {_name(unlike[0])}")
    if by_rule:
        warnings.append(
            f"{by_rule} mentions have no head and no dependency tree in either file, so the head is taken to be "
            "the last word before any English preposition or clause"
        )
    return located, warnings


def _singletons(scopes: list[str], mentions: list[list[Located]]) -> set[int]:
    """Returns the `id` of each singleton of one side, from the scope and the mentions of each document."""
    clusters = defaultdict(list)
    for scope, of_document in zip(scopes, mentions, strict=True):
        for each in of_document:
            clusters[scope, each.mention.cluster].append(id(each))
    return {each for (_, name), members in clusters.items() if name is None or len(members) == 1 for each in members}


def align(
    key: Side,
    response: Side,
    documents: MatchedDocuments,
    kind: Kind | None,
    *,
    singletons: bool,
    within_documents: bool,
    by_head: bool = False,
) -> tuple[Memberships, list[str]]:
    located, notes = _located(key, response, documents, kind, by_head=by_head)
    scope_of_document = [expected.id if within_documents else expected.scope for expected, _ in documents]
    uncounted: set[int] = set()
    for side in ([each.key for each in located], [each.response for each in located]) if not singletons else ():
        uncounted |= _singletons(scope_of_document, side)
    key_rows: list[_Row | None] = []
    response_rows: list[_Row | None] = []
    scope_names, unannotated, inside = [], [], []
    typed = "tbf" in (key.format, response.format)
    for (expected, given), scope, both in zip(documents, scope_of_document, located, strict=True):
        for mine, theirs in pair_mentions(both, typed=typed, by_head=by_head, uncounted=uncounted):
            if theirs and not mine and not _is_annotated(theirs.span, expected.annotated):
                unannotated.append(_Row(given, theirs.mention))
                continue
            key_rows.append(_Row(expected, mine.mention) if mine else None)
            response_rows.append(_Row(given, theirs.mention) if theirs else None)
            scope_names.append(scope)
            inside.append(not mine or _is_annotated(mine.span, expected.annotated))
    scopes = _numbered(scope_names)
    memberships = Memberships(
        _clusters(key_rows, scopes), _clusters(response_rows, scopes), scopes, np.array(inside, bool)
    )
    warnings = _mismatches(memberships, key_rows, response_rows, singletons=singletons) + notes
    if unannotated:
        warnings.append(
            f"{len(unannotated)} response mentions lie outside what the key annotates and are not scored, "
            f"such as {_example(unannotated[0])}"
        )
    if not within_documents and (split := _spread(response_rows, scope_names)):
        warnings.append(f"the key's format scores each document alone, so {split} response clusters are split")
    if not within_documents and response.format in ("conll", "conllu", "tbf"):
        blocks = [row.document.scope if row else "" for row in response_rows]
        if beyond := _spread([mine and theirs for mine, theirs in zip(response_rows, key_rows, strict=True)], blocks):
            warnings.append(
                f"{beyond} key clusters cross documents, which the response's format cannot link; "
                "--within-documents scores each document alone"
            )
    return memberships, warnings
