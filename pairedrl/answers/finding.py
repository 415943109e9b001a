"""Finds a run's entities and events by name or by id. It scans their tables part by part, and needs no index."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.query import Fit, Query
from pairedrl.answers.standing import WHOLE_WEIGHT, Match
from pairedrl.clusters.entities.counts import ENTITIES, ENTITY_RANK
from pairedrl.clusters.tables import EVENT_RANK, EVENTS, STORED_EVENTS
from pairedrl.documents.fields import whole_characters
from pairedrl.errors import ConfigError
from pairedrl.names.lexicon import BEFORE_A_NAME
from pairedrl.runs.lookup import current_ids, entity_names, mentions_named
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.stage import read_rows
from pairedrl.storage.tables import among, anti_join, concatenated, rows_of, with_columns

Found = dict[str, Any]
LIMIT = 5
_THREADS = 4
_TYPO_ODDS = 10
"""A name that needs a typo is shown beside one that does not if it is in this many times as many documents."""
_IN_TIME = [("date", "ascending"), *EVENT_RANK]
_WORTH_SHOWING = [EVENT_RANK[0], ("date_source", "descending"), *EVENT_RANK[1:]]
"""Events that the text dates rank above those that have only their document's date."""
_SCHEMAS = {"entities": ENTITIES, "events": STORED_EVENTS}


class _Rated(NamedTuple):
    """Holds for each row its best `Fit`, its `Standing`, and the weight of each of its documents."""

    fits: np.ndarray
    standings: np.ndarray
    weights: np.ndarray


def _rows(run: Run, table: str, columns: list[str], choose: Callable[[pa.Table], Any]) -> pa.Table:
    """Reads the rows that `choose` picks from these columns of each part. The other columns are read only then."""
    chosen_by = pa.schema(map(_SCHEMAS[table].field, columns))

    def read(part: Location) -> pa.Table:
        return read_rows(part, np.asarray(choose(with_columns(part.read_table(columns), chosen_by))))

    with ThreadPoolExecutor(_THREADS) as threads:
        return concatenated(_SCHEMAS[table], threads.map(read, run.parts(table)))


def _with_ids(run: Run, table: str, ids: Collection[str], column: str | None = None) -> pa.Table:
    key, wanted = column or _SCHEMAS[table].names[0], pa.array(list(ids), pa.string())
    return _rows(run, table, [key], lambda rows: np.flatnonzero(among(rows, key, wanted)))


def _by_id(run: Run, name: str) -> tuple[pa.Table, pa.Table]:
    """Finds the entity or event with this id. A mention, or a cluster of an entity, stands for what it belongs to."""
    ids = [current_ids(run, [name])[name]]
    entities, events = (_with_ids(run, table, ids) for table in _SCHEMAS)
    if not (len(entities) or len(events)) and (row := mentions_named(run, [name]).get(name)):
        entities, events = (_with_ids(run, table, [row["entity_id"] or row["cluster_id"]]) for table in _SCHEMAS)
    return entities, events


def _rated_entities(query: Query, rows: pa.Table) -> _Rated:
    """Rates each entity by the best match among its names."""
    lists, best = rows["names"].combine_chunks(), dict[int, Match]()
    fits, rated = query.fits(texts := lists.flatten()), _Rated(*np.zeros((3, len(rows)), np.int64))
    hits = np.flatnonzero(fits)
    owners = pc.list_parent_indices(lists).to_numpy()[hits]
    np.maximum.at(rated.fits, owners, fits[hits])
    described = rows_of(rows.drop_columns("names").take(owners), "name", "type", "is_named")
    for row, fit, text, entity in zip(owners, fits[hits], texts.take(hits).to_pylist(), described, strict=True):
        match = Match.of(int(fit), text, *entity)
        _, rated.standings[row], rated.weights[row] = best[row] = max(match, best.get(row, match))
    return rated


def _wording_fits(query: Query, rows: pa.Table) -> np.ndarray:
    """Returns the best fit among each event's wordings."""
    lists, best = rows["wordings"].combine_chunks(), np.zeros(len(rows), np.int8)
    np.maximum.at(best, pc.list_parent_indices(lists).to_numpy(), query.fits(lists.flatten()))
    return best


def _sentence_fits(query: Query, rows: pa.Table) -> np.ndarray:
    """Fits a query such as "ferry rescue": one word must be a wording of the event, and the others in its sentence."""
    best = _wording_fits(query, rows)
    for word in query.words:
        hits = np.flatnonzero(_wording_fits(replace(query, words=(word,)), rows) > Fit.TYPO)
        others = replace(query, words=tuple(each for each in query.words if each != word))
        best[hits] = np.maximum(best[hits], np.minimum(others.fits(rows["description"].take(hits)), Fit.WORDS))
    return best


def _rated_events(query: Query, rows: pa.Table) -> _Rated:
    """Rates each event by its wordings. Speech stands below other events."""
    fits = _sentence_fits(query, rows) if len(query.words) > 1 else _wording_fits(query, rows)
    return _Rated(fits, np.where(rows["is_speech"].to_numpy(), 0, 1), np.where(fits == Fit.WHOLE, WHOLE_WEIGHT, 1))


def _best(rows: pa.Table, rated: _Rated, limit: int) -> np.ndarray:
    """Returns the best rows that need no typo, and then the best that do."""
    documents, mentions = (rows[key].to_numpy() for key in ("documents", "mentions"))
    fits, standings, weights = rated
    order = np.flatnonzero(fits)
    order = order[np.lexsort((-mentions[order], -(weights * documents)[order], -standings[order]))]
    return np.concatenate([order[fits[order] > Fit.TYPO][:limit], order[fits[order] == Fit.TYPO][:limit]])


def _by_name(run: Run, table: str, query: Query, limit: int) -> tuple[pa.Table, np.ndarray]:
    if table == "entities":
        columns, rate = ["name", "names", "type", "is_named"], _rated_entities
    else:
        columns, rate = ["wordings", "is_speech", *(["description"] if len(query.words) > 1 else [])], _rated_events
    rows = _rows(run, table, [*columns, "documents", "mentions"], lambda rows: _best(rows, rate(query, rows), limit))
    rows = rows.sort_by(rows.schema.names[0])
    order = _best(rows, rated := rate(query, rows), limit)
    return rows.take(order), rated.fits[order]


def _entities_named(run: Run, query: Query, limit: int) -> tuple[pa.Table, np.ndarray]:
    """Finds entities by name. Stored names lack titles: "President Ames" is "Ames", but "General Motors" stays."""
    found = _by_name(run, "entities", query, limit)
    titles = [index for index, word in enumerate(query.words[:-1]) if word in BEFORE_A_NAME]
    if titles and Fit.WHOLE not in found[1]:
        untitled = _by_name(run, "entities", Query(query.words[titles[-1] + 1 :]), limit)
        return untitled if untitled[1].max(initial=0) >= found[1].max(initial=0) else found
    return found


def _by_names(run: Run, query: Query, limit: int) -> tuple[pa.Table, pa.Table, bool]:
    """Returns the entities and the events that fit, and whether an event fits better than any entity."""
    found = [_entities_named(run, query, limit), _by_name(run, "events", replace(query, inflected=True), limit)]
    most = max(rows["documents"].to_numpy()[fits > Fit.TYPO].max(initial=0) for rows, fits in found)
    kept = []
    for rows, fits in found:
        likely = np.flatnonzero((fits == Fit.TYPO) & (rows["documents"].to_numpy() >= _TYPO_ODDS * most))
        # The corpus itself may hold the typo a few times, and that must not hide the name that was meant.
        exact = np.flatnonzero(fits > Fit.TYPO)
        kept.append(rows.take(np.concatenate([exact[:1], likely[:1], exact[1:], likely[1:]])[:limit]))
    return kept[0], kept[1], bool(found[1][1].max(initial=0) > found[0][1].max(initial=0))


def _taking_part(run: Run, ids: pa.ChunkedArray) -> pa.Table:
    def choose(rows: pa.Table) -> np.ndarray:
        lists = rows["participants"].combine_chunks()
        return np.unique(pc.list_parent_indices(lists).filter(pc.is_in(lists.flatten(), ids)))

    return _rows(run, "events", ["participants"], choose) if len(ids) else STORED_EVENTS.empty_table()


def _timeline(events: pa.Table, entity: str, most: int | None) -> tuple[pa.Table, int]:
    """Returns an entity's `most` highly ranked events in order of date, and how many events it has."""
    lists = events["participants"].combine_chunks()
    its_events = events.take(pc.list_parent_indices(lists).filter(pc.equal(lists.flatten(), entity)))
    return its_events.sort_by(_WORTH_SHOWING).slice(0, most).sort_by(_IN_TIME), len(its_events)


def _participant_names(run: Run, events: Iterable[pa.Table]) -> dict[str, str]:
    ids = pa.array({id for rows in events for id in pc.list_flatten(rows["participants"]).to_pylist()}, pa.string())
    return dict(rows_of(entity_names(run, ids), "entity_id", "name")) if len(ids) else {}


def find(run: Run, typed: str, limit: int = LIMIT, most_events: int | None = None) -> list[Found]:
    """Finds up to `limit` entities and as many events, the best first. Each is its table's row, with its `kind`.

    An event also has its `participant_names`. An entity has its `events` in order of date, and their `event_count`.
    An entity whose `known_id` is the query comes before all others.
    """
    if limit < 1:
        raise ConfigError("limit: must be 1 or more")
    run.check_answers()
    typed = whole_characters(typed)
    entities, events = (
        _by_id(run, typed.strip()) if ":" in typed else (each.empty_table() for each in _SCHEMAS.values())
    )
    events_lead = False
    if not (len(entities) or len(events)):
        entities, events, events_lead = _by_names(run, Query.of(typed), limit)
    if len(known := _with_ids(run, "entities", {typed, typed.strip()}, "known_id").sort_by(ENTITY_RANK)):
        entities = pa.concat_tables([known, anti_join(entities, "entity_id", known["entity_id"])])[:limit]
        events_lead = False
    theirs = _taking_part(run, entities["entity_id"])
    timelines = [_timeline(theirs, entity, most_events) for entity in entities["entity_id"].to_pylist()]
    names = _participant_names(run, [events, *(rows for rows, _ in timelines)])

    def described(rows: pa.Table) -> list[Found]:
        return [
            {"kind": "event"} | row | {"participant_names": [names[id] for id in row["participants"]]}
            for row in rows.select(EVENTS.names).to_pylist()
        ]

    with_timelines = [
        {"kind": "entity"} | row | {"event_count": count, "events": described(rows)}
        for row, (rows, count) in zip(entities.to_pylist(), timelines, strict=True)
    ]
    return described(events) + with_timelines if events_lead else with_timelines + described(events)
