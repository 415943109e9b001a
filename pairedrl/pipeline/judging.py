"""Turns the rows that a user gives into corrections, and refuses those that cannot hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pairedrl.clusters.corrections import Pair, first_contradiction
from pairedrl.clusters.wordings import wording_key
from pairedrl.errors import InputError
from pairedrl.pipeline.corrections_file import Given
from pairedrl.pipeline.naming_rows import RowReader
from pairedrl.runs.corrections import PAIRED, Correction, Wording, documents_of, located
from pairedrl.runs.lookup import rows_with
from pairedrl.runs.replaying import Replayed
from pairedrl.runs.run import Run

Places = dict[Correction, str]
"""Each new correction has the place of its row."""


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
    reader, places, said = RowReader(run, rows, standing), Places(), list(standing)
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
