"""Finds in a run what the rows of a file of corrections name, and refuses a row that cannot be meant so."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pairedrl.clusters.moves import Scope
from pairedrl.clusters.tables import cluster_id
from pairedrl.clusters.wordings import RULES, plain_wording, wording_key, wording_keys
from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import Given
from pairedrl.runs.corrections import PAIRED, CorrectedMention, Correction, Wording
from pairedrl.runs.lookup import EVENT_MARK, MENTION_MARK, Row, mentions_named, rows_with
from pairedrl.runs.removed import once_removed
from pairedrl.runs.replaying import worded
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of
from pairedrl.text.english.pronouns import is_pronoun

_WORDING, _CLUSTER = "wording:", "cluster:"


def _name(row: Row) -> str:
    return cluster_id(row["doc_id"], row["mention_id"])


def _group(row: Row) -> str:
    return str(row["entity_id"] or row["cluster_id"])


class RowReader:
    """Looks all rows up at once, in the run as it is before them. So an id stands for a mention that no row moves."""

    def __init__(self, run: Run, rows: Sequence[Given], standing: Sequence[Correction]) -> None:
        firsts = {row.first for row in rows if row.relation not in PAIRED}
        moved = mentions_named(run, {*firsts, *(name.removeprefix(_CLUSTER) for name in firsts)})
        self._moved = {_name(moved[name]) for name in firsts & moved.keys()}
        self._moved |= {_WORDING + plain_wording(name.removeprefix(_WORDING)) for name in firsts - moved.keys()}
        self._moved |= {_CLUSTER + row["cluster_id"] for name, row in moved.items() if _CLUSTER + name in firsts}
        names = {name for row in rows for name in (row.first, row.second) if name}
        self._run, self._named = run, moved | mentions_named(run, names, self._is_moved)
        self._replaced = once_removed(run, {row["doc_id"] for row in self._named.values()})
        self._may_gain = any(row.relation in ("same", "belongs") for row in rows)
        self._ruled = {each.first.key for each in standing if isinstance(each.first, Wording)}

    def _is_moved(self, row: Row) -> bool:
        return not self._moved.isdisjoint(
            [_name(row), _WORDING + plain_wording(row["text"]), _CLUSTER + row["cluster_id"]]
        )

    def _refuse_ambiguous(self, row: Given, name: str) -> None:
        """After its document is replaced, a mention's name can be the id of an event that it has nothing to do with."""
        mention = self._named[name]
        if name != _name(mention) or mention["doc_id"] not in self._replaced or name in row.texts:
            return
        others = (self._named.get(each, {}).get("kind", "event") for each in (row.first, row.second) if each != name)
        if mention["cluster_id"] != name and "entity" not in others:
            for event in rows_with(self._run, cluster_id=[name]).filter(pc.field("kind") == "event")[:1].to_pylist():
                raise InputError(
                    f"{row.place}: since its document was replaced, {name} is both the mention {mention['text']!r} and "
                    f"the id of the event {event['text']!r}; write {MENTION_MARK}{name} or {EVENT_MARK}{name}"
                )

    def _mention(self, row: Given, name: str) -> Row:
        if name not in self._named:
            raise InputError(f"{row.place}: the run has no mention {name!r}; give DOC:MENTION of a row in clusters/")
        mention, seen = self._named[name], " ".join(row.texts.get(name, "").removesuffix("…").split())
        is_other = seen and not " ".join(mention["text"].split()).startswith(seen)
        if is_other and mention["doc_id"] in self._replaced:
            raise InputError(
                f"{row.place}: {name} was {seen!r}, but is {mention['text']!r} since its document was replaced; "
                "mark it again in a new report"
            )
        if name == row.second or row.relation in PAIRED:
            self._refuse_ambiguous(row, name)
        return mention

    def _members(self, named: Row) -> pa.Table:
        if named["entity_id"]:
            return rows_with(self._run, entity_id=[named["entity_id"]])
        return rows_with(self._run, [named["topic_id"]], cluster_id=[named["cluster_id"]])

    def _of_wording(self, row: Given) -> Correction | None:
        """Returns None for a wording that has left already."""
        if not row.second:
            raise InputError(f"{row.place}: name the entity or event that {row.first} is to leave, under `second`")
        second, text = self._mention(row, row.second), " ".join(row.first.removeprefix(_WORDING).split())
        wording = Wording(second["kind"], text, key := wording_key(second["kind"], text))
        if row.relation == "leaves":
            members = self._members(second)
            staying = members.filter(wording_keys(members) != key).to_pylist()
            if key in self._ruled and (not staying or self._is_left(key, second)):
                return None
            if not staying or (len(staying) == len(members) and key not in self._ruled and not self._may_gain):
                cause = f"no mention worded {text!r}; capitals count" if staying else "no other wording that would stay"
                raise InputError(f"{row.place}: {row.second} has {cause}")
            second = (
                second
                if second in staying
                else min(staying, key=lambda each: (self._is_moved(each), is_pronoun(each["text"])))
            )
        if key not in self._ruled and not any(map(len, worded(self._run, [key]))):
            raise InputError(f"{row.place}: no {wording.kind} mention is worded {text!r}; capitals count")
        return Correction(0, wording, CorrectedMention.of(second), row.relation, self._run.next_increment, "wording")

    def _is_left(self, key: int, named: Row) -> bool:
        """Tells whether the last rule of a wording keeps it out of the group of this mention."""
        rules = rows_of(self._run.read("wordings", RULES), "wording", "source", "target")
        source, target = {wording: ends for wording, *ends in rules}.get(key, (None, None))
        return bool(source == _group(named) != target)

    def correction(self, row: Given) -> Correction | None:
        name, is_prefixed = row.first, row.first not in self._named and row.first.startswith((_WORDING, _CLUSTER))
        if is_prefixed and row.relation in PAIRED:
            raise InputError(f"{row.place}: a wording or a cluster takes the relation belongs or leaves")
        if is_prefixed and name.startswith(_WORDING):
            return self._of_wording(row)
        scope: Scope = "cluster" if is_prefixed else "mention"
        first = self._mention(row, name := name.removeprefix(_CLUSTER) if is_prefixed else name)
        second = self._mention(row, row.second) if row.second else None
        own_names = _name(first), MENTION_MARK + _name(first), f"{first['doc_id']}:{first['mention_id']}"
        if row.relation not in PAIRED and scope == "mention" and name not in own_names:
            raise InputError(
                f"{row.place}: {name} is an id, and {row.relation} takes DOC:MENTION, cluster:DOC:MENTION or "
                "wording:TEXT; use same to merge two wholes"
            )
        if scope == "cluster" and first["kind"] == "event":
            raise InputError(f"{row.place}: {name} is an event, which is in no entity; use same to merge two events")
        if second and first["kind"] != second["kind"]:
            raise InputError(f"{row.place}: {name} and {row.second} are an event and an entity, which never corefer")
        if first == second and row.relation == "different":
            raise InputError(f"{row.place}: {name} and {row.second} are one mention, which cannot differ from itself")
        if first == second and row.relation != "leaves":
            return None
        other = CorrectedMention.of(second) if second and row.relation != "leaves" else None
        return Correction(0, CorrectedMention.of(first), other, row.relation, self._run.next_increment, scope)
