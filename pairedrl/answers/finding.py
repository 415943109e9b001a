"""Finds a run's entities and events by name or by id. It scans their tables part by part, and needs no index."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers import timeline
from pairedrl.answers.choosing.statuses import SHOWN, Statuses, has_status, statuses_in
from pairedrl.answers.query import Fit, Query
from pairedrl.answers.scanning import SCHEMAS, chosen_rows, described, participant_names
from pairedrl.answers.standing import WHOLE_WEIGHT, Match
from pairedrl.clusters.entities.counts import ENTITY_RANK
from pairedrl.clusters.tables import STORED_EVENTS
from pairedrl.documents.fields import whole_characters
from pairedrl.errors import ConfigError
from pairedrl.names.lexicon import BEFORE_A_NAME
from pairedrl.runs.lookup import current_ids, mentions_named
from pairedrl.runs.run import Run
from pairedrl.storage.tables import among, anti_join, rows_of

Found = dict[str, Any]
LIMIT = 5
_TYPO_ODDS = 10
"""A name that needs a typo is shown beside one that does not if it is in this many times as many documents."""


class _Rated(NamedTuple):
    """Holds for each row its best `Fit`, its `Standing`, and the weight of each of its documents."""

    fits: np.ndarray
    standings: np.ndarray
    weights: np.ndarray


def _with_ids(run: Run, table: str, ids: Collection[str], column: str | None = None) -> pa.Table:
    key, wanted = column or SCHEMAS[table].names[0], pa.array(list(ids), pa.string())
    return chosen_rows(run, table, [key], lambda rows: np.flatnonzero(among(rows, key, wanted)))


def _by_id(run: Run, name: str) -> tuple[pa.Table, pa.Table]:
    """Finds the entity or event with this id. A mention, or a cluster of an entity, stands for what it belongs to."""
    ids = [current_ids(run, [name])[name]]
    entities, events = (_with_ids(run, table, ids) for table in SCHEMAS)
    if not (len(entities) or len(events)) and (row := mentions_named(run, [name]).get(name)):
        entities, events = (_with_ids(run, table, [row["entity_id"] or row["cluster_id"]]) for table in SCHEMAS)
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


def _rated_events(query: Query, statuses: Statuses, rows: pa.Table) -> _Rated:
    """Rates each event that has one of the statuses by its wordings. Speech stands below other events."""
    fits = _sentence_fits(query, rows) if len(query.words) > 1 else _wording_fits(query, rows)
    fits *= has_status(rows, statuses)
    return _Rated(fits, np.where(rows["is_speech"].to_numpy(), 0, 1), np.where(fits == Fit.WHOLE, WHOLE_WEIGHT, 1))


def _best(rows: pa.Table, rated: _Rated, limit: int) -> np.ndarray:
    """Returns the best rows that need no typo, and then the best that do."""
    documents, mentions = (rows[key].to_numpy() for key in ("documents", "mentions"))
    fits, standings, weights = rated
    order = np.flatnonzero(fits)
    importance = rows["importance"].fill_null(0).to_numpy() if "importance" in rows.schema.names else mentions
    order = order[np.lexsort([-each[order] for each in (mentions, importance, weights * documents, standings)])]
    return np.concatenate([order[fits[order] > Fit.TYPO][:limit], order[fits[order] == Fit.TYPO][:limit]])


def _by_name(
    run: Run, table: str, columns: list[str], rate: Callable[[pa.Table], _Rated], limit: int
) -> tuple[pa.Table, np.ndarray]:
    """Returns the best rows and their fits. `rate` reads these columns."""
    rows = chosen_rows(run, table, [*columns, "documents", "mentions"], lambda rows: _best(rows, rate(rows), limit))
    rows = rows.sort_by(rows.schema.names[0])
    order = _best(rows, rated := rate(rows), limit)
    return rows.take(order), rated.fits[order]


def _events_worded(run: Run, query: Query, limit: int, statuses: Statuses) -> tuple[pa.Table, np.ndarray]:
    columns = ["wordings", "is_speech", "status", "importance", *(["description"] if len(query.words) > 1 else [])]
    return _by_name(run, "events", columns, partial(_rated_events, query, statuses), limit)


def _entities_named(run: Run, query: Query, limit: int) -> tuple[pa.Table, np.ndarray]:
    """Finds entities by name. Stored names lack titles: "President Ames" is "Ames", but "General Motors" stays."""

    def named(query: Query) -> tuple[pa.Table, np.ndarray]:
        columns = ["name", "names", "type", "is_named"]
        return _by_name(run, "entities", columns, partial(_rated_entities, query), limit)

    found = named(query)
    titles = [index for index, word in enumerate(query.words[:-1]) if word in BEFORE_A_NAME]
    if titles and Fit.WHOLE not in found[1]:
        untitled = named(Query(query.words[titles[-1] + 1 :]))
        return untitled if untitled[1].max(initial=0) >= found[1].max(initial=0) else found
    return found


def _by_names(run: Run, query: Query, limit: int, statuses: Statuses) -> tuple[pa.Table, pa.Table, bool]:
    """Returns the entities and the events that fit, and whether an event fits better than any entity."""
    found = [_entities_named(run, query, limit), _events_worded(run, replace(query, inflected=True), limit, statuses)]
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

    return chosen_rows(run, "events", ["participants"], choose) if len(ids) else STORED_EVENTS.empty_table()


def fits_any_event(run: Run, typed: str) -> bool:
    """Tells whether the query fits an event of any status."""
    query = replace(Query.of(whole_characters(typed)), inflected=True)
    return len(_events_worded(run, query, 1, "all")[0]) > 0


def find(run: Run, typed: str, limit: int = LIMIT, statuses: Statuses = SHOWN, *, whole: bool = True) -> list[Found]:
    """Finds up to `limit` entities and as many events, the best first. Each is its table's row, with its `kind`.

    Events need one of the `statuses`, unless they are found by their id. Each also has its `participant_names`.
    An entity has its `events` in order of time, their `event_count`, and the `other_event_count` of other statuses.
    Without `whole`, it has only the events of its timeline. An entity whose `known_id` is the query comes first.
    """
    if limit < 1:
        raise ConfigError("limit: must be 1 or more")
    run.check_answers()
    typed, statuses = whole_characters(typed), statuses_in(statuses)
    entities, events = _by_id(run, typed.strip()) if ":" in typed else (each.empty_table() for each in SCHEMAS.values())
    events_lead = False
    if not (len(entities) or len(events)):
        entities, events, events_lead = _by_names(run, Query.of(typed), limit, statuses)
    if len(known := _with_ids(run, "entities", {typed, typed.strip()}, "known_id").sort_by(ENTITY_RANK)):
        entities = pa.concat_tables([known, anti_join(entities, "entity_id", known["entity_id"])])[:limit]
        events_lead = False
    theirs = _taking_part(run, entities["entity_id"])
    found, timelines = entities.to_pylist(), []
    for entity in found:
        its_events = timeline.events_with(theirs, entity["entity_id"])
        rows = timeline.timeline_of(its_events.filter(has_status(its_events, statuses)), entity)
        entity |= {"event_count": len(rows), "other_event_count": len(its_events) - len(rows)}
        timelines.append(rows if whole else rows.filter(rows["in_timeline"]))
    names = participant_names(run, [events, *timelines])
    with_timelines = [
        {"kind": "entity"} | entity | {"events": described(rows, names, *timeline.COLUMNS)}
        for entity, rows in zip(found, timelines, strict=True)
    ]
    return described(events, names) + with_timelines if events_lead else with_timelines + described(events, names)
