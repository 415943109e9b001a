"""Finds the mentions of a replaced document again in its new version, so that their corrections and ids live on."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from pairedrl.clusters.tables import cluster_id
from pairedrl.runs.lookup import Row, parts_with, read_aliases, rows_with
from pairedrl.runs.run import Run
from pairedrl.storage.stage import read_where
from pairedrl.storage.tables import distinct
from pairedrl.text.english.pronouns import is_pronoun

_TOKEN = re.compile(r"\w+|\S")
_CONTEXT = 2
"""A mention is in its old place if so many of the tokens beside it are too. A lone "he" may be any."""


def moved_spans(old: str, new: str, spans: Sequence[tuple[int, int]]) -> list[tuple[int, int] | None]:
    """Returns where each span of the old text lies in the new one, or None if the text there has changed."""
    was, now = (list(_TOKEN.finditer(text)) for text in (old, new))
    blocks = Indel.opcodes(*([each[0] for each in tokens] for tokens in (was, now))).as_matching_blocks()
    starts, firsts = [each.start() for each in was], [block.a for block in blocks]

    def moved(start: int, end: int) -> tuple[int, int] | None:
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        if first < 0 or (at := bisect_right(firsts, first) - 1) < 0:
            return None
        block = blocks[at]
        if last >= block.a + block.size or block.size < min(last - first + 1 + _CONTEXT, len(was)):
            return None
        shifts = (now[token - block.a + block.b].start() - starts[token] for token in (first, last))
        return start + next(shifts), end + next(shifts)

    return [moved(*span) for span in spans]


def _by_wording(rows: Sequence[Row]) -> dict[tuple[str, str], list[Row]]:
    worded = defaultdict(list)
    for row in rows:
        worded[row["kind"], row["text"]].append(row)
    return worded


def _found_again(old: str, new: str, was: Sequence[Row], now: Sequence[Row]) -> Iterator[tuple[Row, Row]]:
    """Pairs the mentions that are in their old place, and those whose wording each version has just once."""
    placed, ours, theirs = defaultdict(list), _by_wording(was), _by_wording(now)
    for row in now:
        placed[row["kind"], (row["start"], row["end"])].append(row)
    for row, span in zip(was, moved_spans(old, new, [(each["start"], each["end"]) for each in was]), strict=True):
        wording = row["kind"], row["text"]
        if span and (there := placed.get((row["kind"], span))):
            yield row, there.pop(0)
        elif len(ours[wording]) == len(theirs.get(wording, ())) == 1 and not is_pronoun(row["text"]):
            yield row, theirs[wording][0]


def _versions(run: Run, ids: Collection[str]) -> tuple[dict[str, str], dict[str, list[Row]]]:
    mentions = defaultdict(list)
    for row in rows_with(run, doc_id=ids).to_pylist():
        mentions[row["doc_id"]].append(row)
    return {each.id: each.text for each in run.documents(ids)}, mentions


def _living(run: Run, rows: Sequence[Row]) -> set[str]:
    """Returns those of the rows' ids that the run still has, or has retired."""
    ids = {key: {row[key] for row in rows if row[key]} for key in ("cluster_id", "entity_id", "topic_id")}
    tables = {"cluster_id": ("cluster_summary", ids["topic_id"]), "entity_id": ("entities", ids["entity_id"])}
    parts = ((key, part) for key, where in tables.items() for part in parts_with(run, *where))
    return set(read_aliases(run)).union(
        *(distinct(read_where(part, [key], **{key: ids[key]})[key]) for key, part in parts)
    )


class Successors(NamedTuple):
    again: Mapping[str, Row]
    """By the name of an earlier mention, this is its row now."""
    heirs: Mapping[str, str]
    """These ids had mentions in the earlier versions alone, and lead to the ids that those have now."""
    living: set[str]


def successors(before: Run, after: Run, ids: Collection[str]) -> Successors:
    """Compares the documents with these ids in two states of a run."""
    (old, was), (new, now) = _versions(before, ids), _versions(after, ids)
    pairs = [pair for id in sorted(ids) for pair in _found_again(old[id], new[id], was[id], now[id])]
    living, heirs = _living(after, [row for rows in was.values() for row in rows]), dict[str, str]()
    for earlier, later in sorted(pairs, key=lambda pair: is_pronoun(pair[0]["text"])):
        for key in (key for key in ("cluster_id", "entity_id") if earlier[key] and earlier[key] not in living):
            heirs.setdefault(earlier[key], later[key])
    return Successors({cluster_id(row["doc_id"], row["mention_id"]): later for row, later in pairs}, heirs, living)
