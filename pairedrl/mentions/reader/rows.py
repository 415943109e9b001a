"""Turns the network's scores into chains, and those into the rows of the reader's tables. It needs no torch."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pairedrl.documents.tables import SCHEMAS
from pairedrl.mentions.fillers import Candidate, Typed, choose, map_to_entities
from pairedrl.mentions.reader.anchors import pronouns_among
from pairedrl.mentions.reader.chains import chains_of, link_columns, types_of
from pairedrl.mentions.reader.event_nouns import fold_into_events
from pairedrl.mentions.reader.folder import ReaderInfo
from pairedrl.mentions.reader.inputs import LaidOut
from pairedrl.mentions.reader.layout import Layout
from pairedrl.mentions.reader.naming import naming_of
from pairedrl.model.reader_arrays import EVENT, Anchored, Scores
from pairedrl.names.name import plain_type
from pairedrl.storage.hashing import key_of
from pairedrl.storage.tables import table_of, with_columns
from pairedrl.vocabulary import KINDS, ROLES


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
    layout: Layout, anchored: Anchored, mentions: pa.Table, roles: np.ndarray, threshold: float
) -> Iterator[tuple[Any, ...]]:
    """Yields the rows of the table of arguments. Only an entity of the event's sentence can fill a role."""
    keys, *columns = (mentions[name].to_pylist() for name in ("key", *Typed._fields))
    sentences, entities, fillers = layout.sentences[anchored.words].tolist(), defaultdict(list), dict[Any, int]()
    for key, sentence, kind, *entity in zip(keys, sentences, anchored.kinds.tolist(), *columns, strict=True):
        if kind != EVENT:
            entities[sentence].append(Typed(*entity))
            fillers.setdefault((entity[0], entity[1]), key)
    for row in np.flatnonzero(anchored.kinds == EVENT).tolist():
        chosen = choose(role_candidates(layout, anchored.words[row], roles[row]), threshold)
        for role, span in map_to_entities(chosen, entities[sentences[row]]).items():
            yield keys[row], role, *span, fillers[span]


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
    (layout, order), anchored = laid_out, scores.anchored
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
            kept, anchored, chains = fold_into_events(
                anchored, chains, pronouns_among(layout, anchored.words, scores.spans[:, 0])
            )
        spans = scores.spans[kept]
        rows = np.lexsort((-anchored.kinds, -spans[:, 1], spans[:, 0]))
        mentions = _found(doc_id, spans[rows], anchored.kinds[rows])
    sources, anchored = kept[rows], Anchored(anchored.words[rows], anchored.kinds[rows])
    guesses = zip(types_of(scores.types[sources], anchored.kinds), sources.tolist(), strict=True)
    guessed = (naming.types[row] if naming.names[row] else type for type, row in guesses)
    mentions = with_columns(
        mentions,
        SCHEMAS["mentions"],
        type=[stated or type for stated, type in zip(mentions["type"].to_pylist(), guessed, strict=True)],
        name=[naming.names[row] for row in sources.tolist()],
        facts=[naming.facts[row] or None for row in sources.tolist()],
        pronoun=pronouns_among(layout, anchored.words, mentions["start"].to_numpy()),
        anchor_start=layout.starts[anchored.words],
        anchor_end=layout.ends[anchored.words],
        **link_columns(chains, rows, mentions["key"], limits[anchored.kinds]),
    )
    became_event = anchored.kinds != scores.anchored.kinds[sources]
    sources = np.where(became_event, len(scores.types) + scores.pronouns.searchsorted(sources), sources)
    arguments = (
        _arguments(layout, anchored, mentions, scores.roles[sources], info.roles.threshold)
        if roles and info.roles
        else ()
    )
    return Reading(mentions, scores.vectors[sources], table_of(list(arguments), SCHEMAS["arguments"]))
