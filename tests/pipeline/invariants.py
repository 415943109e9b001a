"""What must be true of a run after any change, checked against its rows alone."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pairedrl import Resolver, Result
from pairedrl.clusters.articles import articles_of
from pairedrl.clusters.entities.index import NAMES, count_names
from pairedrl.clusters.events.table import events_of
from pairedrl.clusters.tables import CLUSTERS, cluster_id
from pairedrl.clusters.titles import topics_of
from pairedrl.mentions.notes import NOTES, notes_of, with_increments
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.tables import distinct, rows_of
from pairedrl.text.terms import hashed
from tests.builders import marked

LEMMA = Resolver.load("lemma")
_NAMED = [(each, "ascending") for each in NAMES.names]
_PLACED = "doc_id", "topic_id"


def typed(doc_id, text, **fields):
    """As `marked`, where an entity may end in its type: "{Ames/person}"."""
    types = [each.partition("/")[2] or None for each in re.findall(r"[\[{]([^]}]*)[]}]", text)]
    document = marked(doc_id, re.sub(r"/\w+}", "}", text), **fields)
    mentions = [each | {"type": type} for each, type in zip(document["mentions"], types, strict=True)]
    return document | {"mentions": mentions}


def ids(result, column="cluster_id"):
    return {f"{row['doc_id']}:{row['mention_id']}": row[column] for row in result.mentions.to_pylist()}


def groups(result, column="cluster_id"):
    members = defaultdict(set)
    for name, id in ids(result, column).items():
        members[id].add(name)
    return {frozenset(own) for id, own in members.items() if id}


def state(folder):
    result = Result.open(folder)
    listed = result.mentions, result.summary, result.entities, result.aliases, result.events, result.topics
    return [each.to_pylist() for each in listed]


def tables(result):
    """Returns the rows of each table that `changes` follows, by their ids."""
    keys = {"entities": "entity_id", "events": "cluster_id", "topics": "topic_id", "articles": "doc_id"}
    copy = {table: {row[key]: row for row in getattr(result, table).to_pylist()} for table, key in keys.items()}
    return copy | {
        "clusters": {cluster_id(row["doc_id"], row["mention_id"]): row for row in result.mentions.to_pylist()}
    }


def replayed(copy, changes):
    """Applies changes to a copy of those tables, as strictly as a database with primary keys would."""
    copy = {table: dict(rows) for table, rows in copy.items()}
    for change in changes:
        rows = copy[change["table"]]
        assert (rows.pop(change["id"], None) is None) == (change["change"] == "added"), change
        assert (change["row"] is None) == (change["change"] == "deleted")
        rows.update({change["id"]: change["row"]} if change["row"] else {})
    return copy


def _decoded(file):
    content = file.read_bytes()
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        table = file.read_table()
        return f"{table.to_pylist()} {table.schema.metadata}"
    assert not file.name.endswith((".arrows", ".tmp")), f"{file} is scratch"
    return content.decode()


def words_in(folder):
    """Returns by its name the words that each file of a run holds, once it is decoded."""
    folder = Location.of(folder)
    return {
        name: set(re.findall(r"[^\W\d_]+", re.sub(r"\\[nt]", " ", _decoded(folder / name)).lower()))
        for name in folder.files()
    }


def assert_is_erased(folder, words):
    assert words and not {name: found for name, held in words_in(folder).items() if (found := held & set(words))}
    counted = Run.open(folder).index.weighing.frequencies.terms
    assert not np.isin(hashed(list(words)), counted).any()


def comparable(events):
    """The order of an event's wordings means nothing."""
    return [row | {"wordings": sorted(row["wordings"])} for row in events.sort_by("cluster_id").to_pylist()]


def assert_answers_are_current(run):
    """They are what all documents, read anew, would give for the clusters as they are now."""
    rows, indexed = run.read("clusters", CLUSTERS), run.index.rows("doc_id", "topic_id", "increment")
    topics = {doc_id: run.manifest.joined_topics.get(own, own) for doc_id, own in rows_of(indexed, *_PLACED)}
    assert topics.items() == set(rows_of(run.headings(), *_PLACED))
    for doc_id, topic, kind in rows_of(rows, *_PLACED, "kind"):
        assert topic in (run.with_hosts([topics[doc_id]]) if kind == "event" else [topics[doc_id]])
    assert distinct(rows["topic_id"]) <= set(topics.values())
    notes = [NOTES.empty_table()]
    for _, part in run.document_tables(None):
        own = [topics[doc_id] for doc_id in part.documents["doc_id"].to_pylist()]
        notes.append(notes_of(vars(part), own, run.manifest.date_order))
    notes = with_increments(pa.concat_tables(notes), indexed)
    assert run.articles().sort_by("doc_id").to_pylist() == articles_of(notes).to_pylist()
    events, headings = events_of(rows, run.cluster_summary(), notes), notes.filter(notes["mention_id"].is_null())
    for one, other in zip(comparable(run.read("events", events.schema)), comparable(events), strict=True):
        assert one == other, {key: (one[key], other[key]) for key in one if one[key] != other[key]}
    assert run.topics().sort_by("topic_id").to_pylist() == topics_of(headings).sort_by("topic_id").to_pylist()
    assert set(pc.list_flatten(events["participants"]).to_pylist()) <= set(run.entities()["entity_id"].to_pylist())


def assert_is_whole(folder):
    """Its summary, entities, counts and aliases agree with its mentions, and pandas reads the same."""
    result, manifest = Result.open(folder), Run.open(folder).manifest
    rows = result.mentions.to_pylist()
    assert len(rows) == len(ids(result))
    assert all((row["entity_id"] is None) == (row["kind"] == "event") for row in rows)
    clusters, entities = defaultdict(list), defaultdict(list)
    for row in rows:
        clusters[row["cluster_id"]].append(row)
        entities[row["entity_id"]].append(row)
    entities.pop(None, None)

    def count(own, *columns):
        return len({tuple(row[column] for column in columns) for row in own})

    assert all(count(own, "topic_id", "kind", "entity_id") == 1 for own in clusters.values())
    assert sorted(
        (row["cluster_id"], row["topic_id"], row["mentions"], row["documents"]) for row in result.summary.to_pylist()
    ) == sorted((id, own[0]["topic_id"], len(own), count(own, "doc_id")) for id, own in clusters.items())
    assert sorted(
        (row["entity_id"], row["mentions"], row["documents"], row["topics"]) for row in result.entities.to_pylist()
    ) == sorted((id, len(own), count(own, "doc_id"), count(own, "topic_id")) for id, own in entities.items())
    counted = Counter(own[0]["kind"] for own in clusters.values())
    assert {kind: own.clusters for kind, own in manifest.counts.items() if own.clusters} == counted
    assert sum(own.mentions for own in manifest.counts.values()) == len(rows)
    assert (manifest.entities, manifest.topics.count) == (len(entities), count(rows, "topic_id"))
    assert manifest.input.documents == len(result.texts)
    live, aliases = clusters.keys() | entities.keys(), result.aliases.to_pylist()
    assert all(each["old_id"] not in live and each["cluster_id"] in live for each in aliases)
    assert len({each["old_id"] for each in aliases}) == len(aliases)
    assert_answers_are_current(run := Run.open(folder))
    assert run.read("names", NAMES).sort_by(_NAMED).equals(count_names(run.read("clusters", CLUSTERS)).sort_by(_NAMED))
    assert distinct(run.read("segments", pa.schema({"doc_id": pa.string()}))["doc_id"]) == {
        row["doc_id"] for row in rows
    }
    if "://" not in str(folder):
        for name, table in {
            "clusters": result.mentions,
            "cluster_summary": result.summary,
            "aliases": result.aliases,
            "events": run.events(),
            "topics": run.topics(),
            "articles": run.articles(),
        }.items():
            pd.testing.assert_frame_equal(pd.read_parquet(f"{folder}/{name}"), table.to_pandas())
        assert set(pd.read_parquet(f"{folder}/entities").entity_id) == entities.keys()
    return result
