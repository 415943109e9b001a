"""Tells whether their names made two entity mentions one, or kept them apart. It reads what the run stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from pairedrl.clusters.entities.index import clusters_named
from pairedrl.runs.lookup import Row, rows_with
from pairedrl.runs.run import Run


@dataclass(frozen=True)
class ByNames:
    are_one: bool
    names: tuple[str, str]
    """These are the mentions' own names if they share a cluster, and else those of their clusters."""
    before_scores: bool
    """It is true if the names decided on the clusters. If not, they only gave two clusters their entities."""


def by_names(run: Run, rows: Sequence[Row], *, in_one_chain: bool) -> ByNames | None:
    """Takes the stored rows of two mentions that no correction bears on. It returns None if no names decided.

    A mention has a stored `name` only if its reader grouped names, which those of earlier versions did not.
    """
    (one, other), blend = rows, run.manifest.blend
    if not (one["entity_id"] and other["entity_id"]):
        return None
    has_rule = bool(blend and "names" in blend.apart and one["topic_id"] == other["topic_id"])
    if one["cluster_id"] == other["cluster_id"]:
        decided = one["name"] and other["name"] and (in_one_chain or has_rule)
        return ByNames(are_one=True, names=(one["name"], other["name"]), before_scores=True) if decided else None
    topics, clusters = ([row[key] for row in rows] for key in ("topic_id", "cluster_id"))
    if len(named := clusters_named(rows_with(run, topics, cluster_id=clusters))) < 2:
        return None
    are_one, (first, second) = one["entity_id"] == other["entity_id"], (named[id].main.shown for id in clusters)
    before_scores = has_rule and not are_one and None not in (one["name"], other["name"])
    return ByNames(are_one, (first, second), before_scores)
