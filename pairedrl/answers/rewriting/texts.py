"""Yields a run's documents one at a time, with their pronouns replaced by names."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.answers.rewriting.referents import Linked
from pairedrl.answers.rewriting.replacing import Replacement, replaced, replacements
from pairedrl.model.segments import SCORE_SCALE
from pairedrl.runs.by_document import ByDocument
from pairedrl.runs.corrections import read_corrections
from pairedrl.runs.lookup import entity_names
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_by, rows_of
from pairedrl.text.english.pronouns import is_pronoun

WITHOUT_READER = (
    "the run was made without the reader, so its pronouns follow their clusters, which are more often wrong; "
    "for resolved text, resolve with the model small or base"
)
_COLUMNS = ("mention_id", "start", "end", "type", "entity_id", "cluster_id", "name", "confidence")
_Links = dict[str, tuple[str | None, float]]
"""It maps a mention's id to the id of its antecedent and the link's score."""


class ResolvedText(NamedTuple):
    id: str
    original: str
    replacements: list[Replacement]

    @property
    def text(self) -> str:
        return replaced(self.original, self.replacements)


def _read(run: Run) -> Iterator[tuple[str, str, _Links | None]]:
    """Yields each document's id and text, with the reader's links."""
    if not run.manifest.reader:
        yield from ((each.id, each.text, None) for each in run.documents())
        return
    for documents, mentions in zip(run.parts("documents"), run.parts("mentions"), strict=True):
        table = run.chained(mentions.read_table()).select(["doc_id", "key", "mention_id", "antecedent", "score"])
        names = dict(rows_of(table, "key", "mention_id"))
        linked = rows_by(table.filter(pc.field("antecedent").is_valid()), "doc_id", *table.column_names[2:])
        for doc_id, text in rows_of(documents.read_table(["doc_id", "text"]), "doc_id", "text"):
            yield doc_id, text, {name: (names.get(key), score / SCORE_SCALE) for name, key, score in linked[doc_id]}


def _links_in_clusters(rows: pa.Table) -> _Links:
    """Stands in for the reader: a mention follows the one before it in its cluster, scored by its confidence."""
    links, last = {}, dict[str, str]()
    for name, cluster, confidence in rows_of(rows.sort_by("start"), "mention_id", "cluster_id", "confidence"):
        links[name], last[cluster] = (last.get(cluster), confidence or 0), name
    return links


def _told(run: Run) -> defaultdict[str, dict[tuple[int, int], str]]:
    """Maps a pronoun's document and span to the wording of the mention that a correction says it is the same as."""
    told = defaultdict[str, dict[tuple[int, int], str]](dict)
    for each in read_corrections(run)[0]:
        for one, other in permutations(each.mentions, 2):
            is_said = each.relation == "same" or (each.relation == "belongs" and one == each.first)
            if is_said and is_pronoun(one.text):
                wordings, span = told[one.doc_id], (one.start, one.end)
                wordings[span] = wordings.get(span, other.text) if is_pronoun(other.text) else other.text
    return told


def resolved_texts(run: Run) -> Iterator[ResolvedText]:
    """Yields each document's resolved text, in the order of `Run.documents`."""
    documents, told = _read(run), _told(run)
    for ids, batch in ByDocument(run, "entity").batches(_COLUMNS):
        names = dict(rows_of(entity_names(run, batch.table["entity_id"]), "entity_id", "name"))
        for doc_id, text, links in islice(documents, len(ids)):
            rows, corrected = batch.of(doc_id), told.get(doc_id, {})
            links = _links_in_clusters(rows) if links is None else links
            mentions = []
            for id, start, end, type, entity, cluster, name in rows_of(rows, *_COLUMNS[:-1]):
                link, wording = links.get(id, (None, 0)), corrected.get((start, end))
                mentions.append(Linked(id, start, end, type, entity or cluster, *link, wording, name))
            yield ResolvedText(doc_id, text, replacements(text, mentions, names))
