"""Turns the network's scores into chains, and those into the rows of the reader's tables. It needs no torch."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.documents.tables import SCHEMAS
from pairedrl.mentions.fillers import Candidate, Typed, choose, map_to_entities
from pairedrl.mentions.reader.anchors import pronouns_among
from pairedrl.mentions.reader.chains import chains_of, link_columns, types_of
from pairedrl.mentions.reader.details import details_of, likely_arguments
from pairedrl.mentions.reader.event_nouns import fold_into_events
from pairedrl.mentions.reader.folder import ReaderInfo
from pairedrl.mentions.reader.inputs import LaidOut
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.reader.naming import naming_of
from pairedrl.model.reader_arrays import EVENT, Anchored, Scores
from pairedrl.names.name import plain_type
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import rows_of, table_of, with_columns
from pairedrl.vocabulary import KINDS, ROLES, Role, Span


class Reading(NamedTuple):
    """Holds the reader's tables for some documents. `vectors` has a row for each mention."""

    mentions: pa.Table
    vectors: np.ndarray
    arguments: pa.Table


def role_candidates(layout: Layout, predicate: int, roles: np.ndarray) -> list[Candidate]:
    """Returns each role's likeliest span in characters, from a predicate's row of `Scores.roles`."""
    firsts, lasts = roles[:, :2].T.astype(np.int64) + layout.bounds[layout.sentences[predicate]]
    spans = zip(layout.starts[firsts].tolist(), layout.ends[lasts].tolist(), strict=True)
    return list(map(Candidate, roles[:, 2].tolist(), ROLES, spans))


def _arguments(
    anchored: Anchored, mentions: pa.Table, choose_spans: Callable[[int], dict[Role, Span]]
) -> Iterator[tuple[Any, ...]]:
    """Yields the rows of the table of arguments, from the spans that the function chooses for an event's row."""
    keys, *columns = (mentions[name].to_pylist() for name in ("key", "start", "end"))
    spans = list(zip(*columns, strict=True))
    fillers = {spans[row]: keys[row] for row in np.flatnonzero(anchored.kinds != EVENT)[::-1].tolist()}
    for row in np.flatnonzero(anchored.kinds == EVENT).tolist():
        yield from ((keys[row], role, *span, fillers.get(span)) for role, span in choose_spans(row).items())


def _by_role_head(
    layout: Layout, anchored: Anchored, mentions: pa.Table, roles: np.ndarray, threshold: float
) -> Callable[[int], dict[Role, Span]]:
    """Only an entity of the event's sentence can fill a role."""
    sentences, entities = layout.sentences[anchored.words].tolist(), defaultdict(list)
    for sentence, kind, entity in zip(sentences, anchored.kinds, rows_of(mentions, *Typed._fields), strict=True):
        if kind != EVENT:
            entities[sentence].append(Typed(*entity))
    return lambda row: map_to_entities(
        choose(role_candidates(layout, anchored.words[row], roles[row]), threshold), entities[sentences[row]]
    )


def _by_details(
    layout: Layout, anchored: Anchored, mentions: pa.Table, details: list[Any]
) -> Callable[[int], dict[Role, Span]]:
    spans = {key: (start, end) for key, start, end in rows_of(mentions, "key", "start", "end")}
    sentences = layout.sentence_spans()
    return lambda row: likely_arguments(details[row], sentences[layout.sentences[anchored.words[row]]], spans)


def _details(laid_out: LaidOut, scores: Scores, sources: np.ndarray, keys: list[int]) -> list[Any]:
    """Returns the column `details`. `sources` has each mention's row in `scores.vectors`."""
    assert scores.details
    is_event = np.append(scores.anchored.kinds == EVENT, np.ones(len(scores.pronouns), bool))
    key_at = dict(zip(sources.tolist(), keys, strict=True))
    entities = list(map(key_at.get, np.flatnonzero(~is_event).tolist()))
    rows = details_of(laid_out.layout.text, laid_out.times, *scores.details, entities)
    return list(map(dict(zip(np.flatnonzero(is_event).tolist(), rows, strict=True)).get, sources.tolist()))


def _found(doc_id: str, spans: np.ndarray, kinds: np.ndarray) -> pa.Table:
    names = [f"m{number}" for number in range(1, len(spans) + 1)]
    ids = {"key": [key_of(doc_id, name) for name in names], "doc_id": [doc_id] * len(names), "mention_id": names}
    places = {"kind": [KINDS[kind] for kind in kinds.tolist()], "start": spans[:, 0], "end": spans[:, 1]}
    return with_columns(pa.table(ids), SCHEMAS["mentions"], **ids, **places)


def unread(given: pa.Table, info: ReaderInfo) -> Reading:
    """Returns the reading of a document without words, in which each given mention is a chain by itself."""
    mentions = with_columns(given, SCHEMAS["mentions"], chain=np.arange(len(given)), pronoun=np.zeros(len(given), bool))
    vectors = np.zeros((len(given), info.settings.vector_width), np.float16)
    return Reading(mentions, vectors, SCHEMAS["arguments"].empty_table())


def reading_of(
    doc_id: str, given: pa.Table, laid_out: LaidOut, scores: Scores, info: ReaderInfo, *, event_nouns: bool, roles: bool
) -> Reading:
    """Returns the reading of one document. Given mentions stay as they are, but for a missing type."""
    (layout, order, _), anchored = laid_out, scores.anchored
    limits = np.array([info.thresholds[kind] for kind in KINDS])
    spans, types = scores.spans, types_of(scores.types, anchored.kinds)
    if order is not None:
        spans = np.stack([given[edge].to_numpy()[order] for edge in ("start", "end")], 1)
        pairs = zip(given["type"].take(order).to_pylist(), types, strict=True)
        types = [stated or guessed for stated, guessed in pairs]
    naming = naming_of(doc_id, layout, scores, spans, [plain_type(each) or "other" for each in types])
    chains, kept = chains_of(layout, scores, naming, limits), np.arange(len(anchored.words))
    if order is not None:
        mentions, rows = given, order.argsort()
    else:
        if not event_nouns:
            pronouns = pronouns_among(layout, anchored.words, scores.spans[:, 0]) & np.isin(kept, scores.pronouns)
            kept, anchored, chains = fold_into_events(anchored, chains, pronouns)
        spans = scores.spans[kept]
        rows = np.lexsort((-anchored.kinds, -spans[:, 1], spans[:, 0]))
        mentions = _found(doc_id, spans[rows], anchored.kinds[rows])
    sources, anchored = kept[rows], Anchored(anchored.words[rows], anchored.kinds[rows])
    guesses = zip(types_of(scores.types[sources], anchored.kinds), sources.tolist(), strict=True)
    guessed = (naming.types[row] if naming.names[row] else type for type, row in guesses)
    became_event = anchored.kinds != scores.anchored.kinds[sources]
    as_read = np.where(became_event, len(scores.types) + scores.pronouns.searchsorted(sources), sources)
    keys = mentions["key"].to_pylist()
    details = _details(laid_out, scores, as_read, keys) if scores.details else [None] * len(keys)
    mentions = with_columns(
        mentions,
        SCHEMAS["mentions"],
        type=[stated or type for stated, type in zip(mentions["type"].to_pylist(), guessed, strict=True)],
        name=[naming.names[row] for row in sources.tolist()],
        facts=[naming.facts[row] or None for row in sources.tolist()],
        pronoun=pronouns_among(layout, anchored.words, mentions["start"].to_numpy()),
        anchor_start=layout.starts[anchored.words],
        anchor_end=layout.ends[anchored.words],
        details=details,
        **link_columns(chains, rows, mentions["key"], limits[anchored.kinds]),
    )
    arguments: list[tuple[Any, ...]] = []
    if roles:
        chooser = (
            _by_role_head(layout, anchored, mentions, scores.roles[as_read], info.roles.threshold)
            if info.roles
            else _by_details(layout, anchored, mentions, details)
        )
        arguments += _arguments(anchored, mentions, chooser)
    return Reading(mentions, scores.vectors[as_read], table_of(arguments, SCHEMAS["arguments"]))
