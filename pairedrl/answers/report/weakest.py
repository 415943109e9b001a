"""Lists each cluster's weakest link: its two mentions, and what each of their roles does to the score."""

from dataclasses import asdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.explain import Explainer, in_run_order
from pairedrl.answers.report.columns import Column, numbers_in
from pairedrl.answers.report.passages import shortened
from pairedrl.clusters.tables import cluster_id
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of

EXPLAINED = 500
"""At most this many links are explained, since each takes one pass of the encoder."""


def weakest_links(clusters: pa.Table, names: Column) -> dict[str, Any]:
    """Returns the columns of the weakest links. `names` are those of the page's mentions."""
    linked = clusters.filter(pc.field("weakest_score").is_valid())
    return {
        "cluster": numbers_in(linked["cluster_id"], clusters["cluster_id"]),
        "first": numbers_in(linked["weakest_first"], names),
        "second": numbers_in(linked["weakest_second"], names),
        "score": linked["weakest_score"].to_pylist(),
    }


def explained_links(run: Run, clusters: pa.Table, names: Column, model: str | None) -> list[tuple[str, list[Any]]]:
    """Explains the first event clusters' links role by role. A model that reads no arguments gives none."""
    is_held = pc.field("weakest_first").isin(names) & pc.field("weakest_second").isin(names)
    events = clusters.filter(is_held & (pc.field("kind") == "event"))[:EXPLAINED]
    if not len(events) or not run.manifest.role_coverage:
        return []
    explainer = Explainer(run, "event", model)
    if not explainer.roles:
        return []
    links = list(rows_of(events, "cluster_id", "weakest_first", "weakest_second"))
    documents = run.documents({name.rpartition(":")[0] for _, *pair in links for name in pair})
    found = {cluster_id(each.id, mention.id): (each, mention) for each in documents for mention in each.mentions or []}
    scored = ((id, explainer.score(in_run_order(found[name] for name in pair))[1]) for id, *pair in links)
    return [
        (id, [asdict(role) | {"texts": [text and shortened(text) for text in role.texts]} for role in roles])
        for id, roles in scored
    ]
