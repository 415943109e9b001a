"""Turns the rows that a user gives into corrections, and refuses those that cannot hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from pairedrl.clusters.corrections import Pair, first_contradiction
from pairedrl.clusters.moves import Scope
from pairedrl.clusters.tables import cluster_id
from pairedrl.clusters.wordings import RULES, plain_wording, wording_key, wording_keys
from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import Given
from pairedrl.runs.corrections import PAIRED, CorrectedMention, Correction, Wording, documents_of, located
from pairedrl.runs.lookup import Row, mentions_named, rows_with
from pairedrl.runs.removed import once_removed
from pairedrl.runs.replaying import Replayed, worded
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of
from pairedrl.text.english.pronouns import is_pronoun

Places = dict[Correction, str]
"""Each new correction has the place of its row."""
_WORDING, _CLUSTER = "wording:", "cluster:"


def _group(row: Row) -> str:
    return str(row["entity_id"] or row["cluster_id"])


class _Reader:
    """Finds what the rows name in the run."""

    def __init__(self, run: Run, rows: Sequence[Given], standing: Sequence[Correction]) -> None:
        names = {name for row in rows for name in (row.first, row.first.removeprefix(_CLUSTER), row.second) if name}
        self._run, self._named = run, mentions_named(run, names)
        self._ruled = {each.first.key for each in standing if isinstance(each.first, Wording)}

    def _mention(self, row: Given, name: str) -> Row:
        if name not in self._named:
            raise InputError(f"{row.place}: the run has no mention {name!r}; give DOC:MENTION of a row in clusters/")
        mention, seen = self._named[name], " ".join(row.texts.get(name, "").removesuffix("…").split())
        is_other = seen and not " ".join(mention["text"].split()).startswith(seen)
        if is_other and once_removed(self._run, [mention["doc_id"]]):
            raise InputError(
                f"{row.place}: {name} was {seen!r}, but is {mention['text']!r} since its document was replaced; "
                "mark it again in a new report"
            )
        return mention

    def _members(self, named: Row) -> pa.Table:
        if named["entity_id"]:
            return rows_with(self._run, entity_id=[named["entity_id"]])
        return rows_with(self._run, [named["topic_id"]], cluster_id=[named["cluster_id"]])

    def _of_wording(self, row: Given) -> Correction | None:
        """Returns None for a wording that has left already."""
        if not row.second:
            raise InputError(f"{row.place}: name the entity or event that {row.first} is to leave, under `second`")
        second, text = self._mention(row, row.second), plain_wording(row.first.removeprefix(_WORDING))
        wording = Wording(second["kind"], text, key := wording_key(second["kind"], text))
        if row.relation == "belongs":
            if key not in self._ruled and not any(map(len, worded(self._run, [key]))):
                raise InputError(f"{row.place}: no {wording.kind} mention is worded {text!r}; capitals count")
        else:
            members = self._members(second)
            staying = members.filter(wording_keys(members) != key).to_pylist()
            if key in self._ruled and (not staying or self._is_left(key, second)):
                return None
            if not staying or (len(staying) == len(members) and key not in self._ruled):
                cause = f"no mention worded {text!r}; capitals count" if staying else "no other wording that would stay"
                raise InputError(f"{row.place}: {row.second} has {cause}")
            second = second if second in staying else min(staying, key=lambda each: is_pronoun(each["text"]))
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
        own_names = cluster_id(first["doc_id"], first["mention_id"]), f"{first['doc_id']}:{first['mention_id']}"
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


def _described(each: Correction, places: Mapping[Correction, str]) -> str:
    said = each.first_name, each.second.name if each.second else "", each.relation
    return f"{places.get(each, f'correction {each.number}')} ({', '.join(said)})"


def _contradiction(culprits: Sequence[Correction], places: Mapping[Correction, str]) -> InputError:
    return InputError(
        f"these corrections contradict each other: {'; '.join(_described(each, places) for each in culprits)}. "
        "Leave one out, or take a stored one back with --take-back NUMBER"
    )


def _subject(each: Correction) -> object:
    """Returns what a correction moves: a wording, or a mention wherever it is in the text."""
    return each.first.key if isinstance(each.first, Wording) else each.first[:-1]


def _meaning(each: Correction) -> object:
    """Returns what is equal for two corrections that say the same."""
    if each.relation in PAIRED:
        return frozenset(mention[:-1] for mention in each.mentions), each.relation
    return _subject(each), each.scope, each.second and each.second[:-1], each.relation


def _may_override(later: Correction, move: Correction) -> bool:
    """Tells whether a later correction may have undone a move. One mention is only an exception to a wording's."""
    if isinstance(first := move.first, Wording):
        return _subject(later) == first.key or (later.relation, move.relation) == ("same", "leaves")
    if later.relation in PAIRED:
        return first[:-1] in (mention[:-1] for mention in later.mentions)
    return later.scope == "cluster" or _subject(later) in (first[:-1], wording_key(first.kind, first.text))


def new_corrections(run: Run, rows: Sequence[Given], standing: Sequence[Correction], last: int) -> Places:
    """Numbers the rows that are not yet in force. Raises for a bad row, and for pairs that contradict each other.

    A move that has been overridden is given again, unless the rows override it too. So an applied file changes nothing.
    """
    reader, places, said = _Reader(run, rows, standing), Places(), list(standing)
    given = [(each, row.place) for row in rows if (each := reader.correction(row))]
    latest = {_meaning(each): at for at, each in enumerate(said)}
    last_rows = {_meaning(each): at for at, (each, _) in enumerate(given)}
    for at, (each, place) in enumerate(given):
        if (earlier := latest.get(_meaning(each))) is not None:
            since = () if each.relation in PAIRED else said[earlier + 1 :]
            if all(last_rows.get(_meaning(later), -1) > at for later in since if _may_override(later, each)):
                continue
        latest[_meaning(each)] = len(said)
        said.append(replace(each, number=last + len(places) + 1))
        places[said[-1]] = place
    steps = located([*standing, *places], rows_with(run, doc_id=documents_of([*standing, *places])))
    pairs = {each: step.said for each, step in steps.items() if isinstance(step.said, Pair)}
    if numbers := first_contradiction(list(pairs.values())):
        raise _contradiction([list(pairs)[at] for at in numbers], places)
    return places


def refuse_unobeyed(replayed: Replayed, places: Places) -> None:
    """Raises if the new corrections, once they are tried, break a `same` or `different`, or the user's table."""
    for each, (one, other) in replayed.overruled().items():
        if each in places:
            raise InputError(
                f"{places[each]}: {each.first_name} and {each.mentions[-1].name} would join {one!r} and {other!r}, two "
                "rows of the table of entities. Make them one row, or move only the misplaced mention, with belongs"
            )
    for each in replayed.broken():
        numbers = {replayed.played.moves[row] for row in replayed.steps[each].rows}
        if moves := [move for move in places if move.number in numbers and move.number > each.number]:
            raise _contradiction([each, *moves], places)
