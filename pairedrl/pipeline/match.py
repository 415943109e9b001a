"""Runs `match`, which is `next_run` in a scratch folder, up to the ids that the new mentions would get."""

import tempfile
import weakref
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.entities.index import NAMES, NAMES_GROUP, count_names, summed
from pairedrl.clusters.tables import CLUSTERS, DRAFTS, TEXT_ORDER
from pairedrl.config import ResolveConfig
from pairedrl.documents.dates import with_settled_date
from pairedrl.documents.inputs import Input
from pairedrl.documents.parts import Documents, cut_parts
from pairedrl.pipeline.continuing import continuing, plan_joining
from pairedrl.pipeline.increment import next_run
from pairedrl.pipeline.job import Job
from pairedrl.pipeline.plan import Plan, date_order
from pairedrl.pipeline.upgrade import upgraded
from pairedrl.runs.known_entities import known_ids
from pairedrl.runs.manifest import RUN_FORMAT
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import scratch_folder
from pairedrl.storage.stage import commit, part_in
from pairedrl.storage.tables import concatenated, distinct, rows_of, with_columns

_KEPT = "doc_id", "mention_id", "kind", "start", "end", "text", "type", "topic_id", "cluster_id", "entity_id"
MATCHES = pa.schema([*map(DRAFTS.field, _KEPT), ("score", pa.float64()), DRAFTS.field("known_id")])
_MARK = "\0\x1f"
"""This stands before the id of each document that is asked about, since the run may have that id too."""


def _known(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Puts null in place of an id that is made from one of those documents."""
    return pc.if_else(pc.match_substring(ids, _MARK), None, ids)


def _only_for_scores(plan: Plan) -> Plan:
    """Leaves out the arguments and details that would only be shown. A learnt score reads them."""
    if plan.score or (plan.model.arguments and plan.reader and plan.reader.roles):
        return plan
    reader = plan.reader and plan.reader._replace(roles=False, details=False)
    return replace(plan, reader=reader, arguments=plan.arguments if plan.model.arguments else None)


class Matcher:
    """Holds a run's index, for any number of questions."""

    def __init__(self, run: Run, given: ResolveConfig) -> None:
        """Opens the run for questions. On a budget it makes no paired pass, unless `given` buys some."""
        if run.manifest.blend and given.passes_per_sentence is None:
            given = given.model_copy(update={"passes_per_sentence": 0})
        self.config, self._model = continuing(run, given)
        self._run = run if run.has_answers else self._upgraded_copy(run)
        self._index = replace(self._run.index, in_memory=True)
        self._names = None if self._run.manifest.format == RUN_FORMAT else self._names_anew(run)

    def _own_folder(self) -> Location:
        folder = tempfile.TemporaryDirectory(prefix="pairedrl-")
        weakref.finalize(self, folder.cleanup)
        return Location.of(folder.name)

    def _names_anew(self, run: Run) -> Location:
        """Builds today's index of names for a run of format 5."""
        counts = (count_names(with_columns(part.read_table(), CLUSTERS)) for part in run.parts("clusters"))
        names = summed(NAMES.empty_table(), *counts).sort_by("block")
        commit(part := part_in(self._own_folder(), "names"), names, {}, row_group_size=NAMES_GROUP)
        return part

    def _upgraded_copy(self, run: Run) -> Run:
        copy = Run(self._own_folder(), run.manifest)
        for name in run.file_names():
            (run.location / name).copy_to(copy.location / name)
        return upgraded(copy, self._model, copy.location / "work", Executor())

    def match(self, input: Input, executor: Executor) -> tuple[pa.Table, list[str]]:
        """Returns a row for each mention in the input's order, and the warnings."""
        with scratch_folder() as work:
            given, tables = input.store(work / "given", work, executor), work / "documents"
            asked = [each for part in given.parts for each in part.tables().to_documents()]
            order = date_order(self.config, given.census, self._run.manifest.date_order)
            changes = ({"id": _MARK + each.id, "meta": with_settled_date(each.meta, order)} for each in asked)
            marked = (each.model_copy(update=change) for each, change in zip(asked, changes, strict=True))
            parts = [part.store(tables) for part in cut_parts(marked, gold=False)]
            documents = Documents(parts, set_aside=given.set_aside, notes=given.notes)
            plan = _only_for_scores(plan_joining(self._run, self.config, self._model, input.name, documents))
            job = Job(self._run, plan, work, executor, asking=self._index, names=self._names)
            drafts = next_run(job, documents, until="entities").linked.drafts if documents.parts else {}
            rows = concatenated(DRAFTS, (draft.patch()[0] for draft in drafts.values()))
        rows = rows.filter(pc.starts_with(rows["doc_id"], _MARK))
        ids, clusters = pc.utf8_slice_codeunits(rows["doc_id"], len(_MARK)), _known(rows["cluster_id"])
        sizes = self._index.sizes(distinct(rows["topic_id"]))
        topics = [topic if topic in sizes else None for topic in rows["topic_id"].to_pylist()]
        listed = dict(rows_of(rows.filter(rows["known_id"].is_valid()), "entity_id", "known_id"))
        listed |= known_ids(self._run, distinct(rows["entity_id"]))
        known = {"topic_id": topics, "entity_id": _known(rows["entity_id"])}
        known["known_id"] = list(map(listed.get, rows["entity_id"].to_pylist()))
        score = pc.if_else(clusters.is_valid(), rows["confidence"], None)
        rows = with_columns(rows, MATCHES, doc_id=ids, cluster_id=clusters, score=score, **known)
        places = pc.index_in(ids, pa.array([each.id for each in asked], pa.string()))
        rows = rows.append_column("order", places).sort_by([("order", "ascending"), *TEXT_ORDER[2:]])
        return rows.drop_columns("order"), plan.warnings
