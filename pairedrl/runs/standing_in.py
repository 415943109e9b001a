"""Keeps a run's corrections in force when documents leave it.

A correction names a mention, but speaks of that mention's group. So another member stands in for one that is removed,
and the correction ends only when there is none.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.corrections import Member
from pairedrl.clusters.regrouping import CORRECTED
from pairedrl.clusters.tables import documents_named, names_of
from pairedrl.clusters.wordings import RULES, wording_key, wording_keys
from pairedrl.runs.corrections import PAIRED, CorrectedMention, Correction, Wording, documents_of, rows_named
from pairedrl.runs.replaying import Pasts, pasts_of, worded
from pairedrl.runs.run import Run
from pairedrl.storage.tables import distinct
from pairedrl.text.english.pronouns import is_pronoun


def _origin(member: Member) -> object:
    """Returns what is equal for two mentions that every correction has treated alike."""
    return member.model_cluster, member.topic_id, member.move


def _group(member: Member) -> str:
    return member.entity or member.cluster


class StandIns:
    """Knows the corrected groups as they were before some documents left."""

    def __init__(self, pasts: Pasts, gone: Collection[str], standing: Collection[Correction]) -> None:
        self._rows, self._members, self._gone = pasts.rows, pasts.members, gone
        self._named = rows_named((mention for each in standing for mention in each.mentions), pasts.rows)
        self._groups, self._model_groups, self._moves = (defaultdict[object, list[int]](list) for _ in range(3))
        for at, each in enumerate(self._members):
            if each.doc_id not in gone:
                self._groups[_group(each)].append(at)
                self._model_groups[each.model_entity or each.model_cluster].append(at)
                self._moves[each.move].append(at)

    def _candidates(self, was: Member, correction: Correction, *, is_moved: bool) -> list[int]:
        if is_moved:
            return self._moves[correction.number]
        if (was.move or 0) <= correction.number:
            return self._groups[_group(was)]
        group = self._model_groups[was.model_entity or was.model_cluster]  # It has since left the group in question.
        return [at for at in group if (self._members[at].move or 0) <= correction.number]

    def _row_for(self, mention: CorrectedMention, correction: Correction) -> int | None:
        if (row := self._named.get(mention)) is None or mention.doc_id not in self._gone:
            return row
        was, is_moved = self._members[row], correction.relation not in PAIRED and mention == correction.first

        def fit(at: int) -> tuple[object, ...]:
            each, first = self._members[at], correction.first
            is_worded = isinstance(first, Wording) and wording_key(first.kind, each.text) == first.key
            alike = each.move == was.move, _origin(each) == _origin(was), each.model_entity == was.model_entity
            return not is_worded, *alike, each.cluster == was.cluster, each.text == was.text, not is_pronoun(each.text)

        candidates = self._candidates(was, correction, is_moved=is_moved)
        if correction.relation in PAIRED:  # The pair must still hold.
            other = self._named.get(correction.mentions[mention == correction.first])
            theirs, is_same = other is not None and _group(self._members[other]), correction.relation == "same"
            candidates = [at for at in candidates if (_group(self._members[at]) == theirs) == is_same]
        return max(reversed(candidates), key=fit, default=None)

    @staticmethod
    def _says_nothing(pair: Correction, one: Member, other: Member) -> bool:
        return _origin(one) == _origin(other) if pair.relation == "same" else _group(one) == _group(other)

    def after(self, correction: Correction, again: Mapping[str, CorrectedMention]) -> Correction | None:
        """Returns a correction by mentions that remain, or None if it ends. `again` has those that were found anew."""
        found: dict[object, CorrectedMention] = {}
        ends = []
        for mention in correction.mentions:
            row = self._named.get(mention)
            if row is not None and (name := names_of(self._rows.slice(row, 1))[0].as_py()) in again:
                found[mention] = again[name]
            elif (row := self._row_for(mention, correction)) is not None:
                found[mention] = CorrectedMention.of(self._rows.slice(row, 1).to_pylist()[0])
                ends.append(self._members[row])
            elif mention.doc_id in self._gone:
                return None
        if correction.relation in PAIRED and len(ends) == 2 and self._says_nothing(correction, *ends):
            return None
        first, second = correction.first, correction.second
        return replace(correction, first=found.get(first, first), second=found.get(second, second))


@dataclass(frozen=True)
class Bereft:
    """Holds what the corrections lose with some documents."""

    standing: list[Correction]
    gone: Collection[str]
    stand_ins: StandIns
    rows: pa.Table
    """These are the mentions of the corrected groups that were read."""
    staying: pa.Table
    going: pa.Table
    """Together these two are the table `corrected`."""

    @classmethod
    def of(cls, run: Run, standing: list[Correction], gone: Collection[str]) -> "Bereft":
        """Reads the corrected groups that have mentions in those documents, or all if a correction names one."""
        listed = corrected = run.read("corrected", CORRECTED)
        if documents_of(standing).isdisjoint(gone):
            listed = corrected.filter(_is_in(corrected, gone))
        pasts = pasts_of(run, corrected, listed)
        is_gone = _is_in(pasts.corrected, gone)
        staying, going = pasts.corrected.filter(pc.invert(is_gone)), pasts.corrected.filter(is_gone)
        return cls(standing, gone, StandIns(pasts, gone, standing), pasts.rows, staying, going)

    def remaining(self, run: Run, again: Mapping[str, CorrectedMention]) -> list[Correction]:
        """Returns the corrections of the `run` as it is now, without the words that it has lost."""
        after = (
            each if documents_of([each]).isdisjoint(self.gone) else self.stand_ins.after(each, again)
            for each in self.standing
        )
        remaining = [each for each in after if each]
        unseen = {each.first.key for each in remaining if isinstance(each.first, Wording) and each.first.text}
        for rows in worded(run, set(unseen)):
            unseen.difference_update(wording_keys(rows).tolist())
            if not unseen:
                break
        return [
            replace(each, first=each.first._replace(text=""))
            if isinstance(each.first, Wording) and each.first.key in unseen
            else each
            for each in remaining
        ]


def _is_in(corrected: pa.Table, documents: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(documents_named(corrected["name"]), pa.array(list(documents), pa.string()))


def with_rules_of(run: Run, standing: Collection[Correction], tag: str) -> Run:
    """Drops the rules of the wordings whose corrections have ended."""
    rules, numbers = run.read("wordings", RULES), {each.number for each in standing}
    if distinct(rules["number"]) <= numbers:
        return run
    kept = rules.filter(pc.is_in(rules["number"], pa.array(numbers, pa.int64())))
    return run.with_current("wordings", kept, tag)
