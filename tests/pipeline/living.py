"""What must be true of a run after any change, checked against its rows alone."""

import re
from collections import Counter, defaultdict

import pandas as pd

from pairedrl import Resolver, Result
from pairedrl.runs import Run
from tests.builders import marked

LEMMA = Resolver.load("lemma")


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
    return [each.to_pylist() for each in (result.mentions, result.summary, result.entities, result.aliases)]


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

    def distinct(own, *columns):
        return len({tuple(row[column] for column in columns) for row in own})

    assert all(distinct(own, "topic_id", "kind", "entity_id") == 1 for own in clusters.values())
    assert distinct(rows, "doc_id") == distinct(rows, "doc_id", "topic_id")
    assert sorted(
        (row["cluster_id"], row["topic_id"], row["mentions"], row["documents"]) for row in result.summary.to_pylist()
    ) == sorted((id, own[0]["topic_id"], len(own), distinct(own, "doc_id")) for id, own in clusters.items())
    assert sorted(
        (row["entity_id"], row["mentions"], row["documents"], row["topics"]) for row in result.entities.to_pylist()
    ) == sorted((id, len(own), distinct(own, "doc_id"), distinct(own, "topic_id")) for id, own in entities.items())
    counted = Counter(own[0]["kind"] for own in clusters.values())
    assert {kind: own["clusters"] for kind, own in manifest["counts"].items() if own["clusters"]} == counted
    assert sum(own["mentions"] for own in manifest["counts"].values()) == len(rows)
    assert (manifest["entities"], manifest["topics"]["count"]) == (len(entities), distinct(rows, "topic_id"))
    assert manifest["input"]["documents"] == len(result.texts)
    live, aliases = clusters.keys() | entities.keys(), result.aliases.to_pylist()
    assert all(each["old_id"] not in live and each["cluster_id"] in live for each in aliases)
    assert len({each["old_id"] for each in aliases}) == len(aliases)
    if "://" not in str(folder):
        for name, table in {
            "clusters": result.mentions,
            "cluster_summary": result.summary,
            "aliases": result.aliases,
        }.items():
            pd.testing.assert_frame_equal(pd.read_parquet(f"{folder}/{name}"), table.to_pandas())
        assert set(pd.read_parquet(f"{folder}/entities").entity_id) == entities.keys()
    return result
