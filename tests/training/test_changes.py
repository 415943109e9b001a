import numpy as np
import pytest

from pairedrl.documents.tables import Tables
from pairedrl.model.segments import UNKNOWN
from pairedrl.pairs.models import Model
from pairedrl.pairs.table import to_segments
from pairedrl.schema import Document
from pairedrl.training.changes import Changes
from tests.builders import marked


def with_clusters(name, text, *clusters):
    document = marked(name, text)
    for mention, cluster in zip(document["mentions"], clusters, strict=True):
        mention["cluster"] = cluster
    return Document(**document)


@pytest.fixture
def change(tiny_model):
    """Changes the second of two sentences. A third, the longest, offers other words."""

    def change(first, second, seed=0):
        other = with_clusters("c", "{Zuzu} saw {77 cats} on a very long walk through the town that day.", "zoe", "cats")
        table = (
            Model.open(tiny_model.name).cutting(("event", "entity")).segmenter().cut(Tables.of([first, second, other]))
        )
        segments = to_segments(table)
        changes = Changes(table, segments)
        rows = changes.sample(np.array([[0, 1]] * 20), 1, np.random.default_rng(seed))
        rows = rows[rows[:, 0] == 0][:1]
        return segments, to_segments(changes.apply(rows[:, 2], rows[:, 3]))

    return change


def subwords(segments):
    starts = segments.token_offsets[segments.segment_of_mention()]
    return [
        segments.token_ids[at + start : at + end].tolist()
        for at, (start, end) in zip(starts, segments.spans[:, 0], strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_another_name_makes_another_entity_and_another_nearest_event(change, seed):
    first = with_clusters("a", "{Mill} [won] and [left].", "mill", "win", "leave")
    second = with_clusters("b", "{Mill} [won], then {he} [left] {town}.", "mill", "win", "mill", "leave", "town")
    before, after = change(first, second, seed)
    assert subwords(after) == [subwords(before)[8], *subwords(before)[4:8]]
    name, won, he, left, town = after.gold
    assert (he, left, town) == (UNKNOWN, UNKNOWN, before.gold[7])
    assert not {name, won} & {UNKNOWN, *before.gold}


def test_another_number_leaves_the_events_open(change):
    first, second = (with_clusters(name, "{4 men} [died].", "men", "death") for name in "ab")
    before, after = change(first, second)
    assert subwords(after) == [subwords(before)[5], subwords(before)[3]]
    assert after.gold[1] == UNKNOWN and after.gold[0] not in (UNKNOWN, *before.gold)


def test_a_pair_that_shares_no_name_is_not_changed(change):
    first, second = with_clusters("a", "{a boy} [won].", "x", "y"), with_clusters("b", "{Mill} [won].", "x", "y")
    assert len(change(first, second)[1]) == 0
