"""What the learnt score sees of two events: role by role, in either order, and of their two documents alone."""

import random

import numpy as np
import pyarrow as pa
import pytest

from pairedrl.documents.tables import Tables
from pairedrl.pairs.events.features import PARTS, Events
from pairedrl.pairs.events.profiles import days_of, profiles_of, shown_days
from pairedrl.pairs.segmenter import Segmenter
from pairedrl.pairs.table import with_profiles, with_vectors
from pairedrl.schema import Document


def report(name, who, what, when, date, whom="the mayor"):
    text = f"{who} {what} {whom} {when}."

    def span(words):
        return text.index(words), text.index(words) + len(words)

    roles = {"arg0": span(who), "arg1": span(whom)} | ({"time": span(when)} if when else {})
    event = {"id": "m", "kind": "event", "start": span(what)[0], "end": span(what)[1], "arguments": roles}
    return Document(id=name, text=text, mentions=[event], date=date)


def events_of(documents):
    tables = Tables.of(documents)
    keys = tables.mentions["key"].to_numpy()
    rows = np.stack([np.random.default_rng(abs(key)).normal(size=8) for key in keys]).astype(np.float16)
    vectors = pa.table({"key": keys, "vector": pa.FixedSizeListArray.from_arrays(rows.ravel(), 8)})
    segments = with_vectors(Segmenter(None, 0, ("event",)).cut(tables), vectors)
    return Events.of(with_profiles(segments, profiles_of(tables, None)))[-1]


def compared(*documents):
    return {name: each[0] for name, each in events_of(documents).features(np.array([0]), np.array([1])).items()}


def test_each_role_is_compared_with_the_same_role():
    first = report("a", "Police", "arrested", "on Monday", "2024-03-05")
    found = compared(first, report("b", "Police", "detained", "yesterday", "2024-03-05", whom="a banker"))
    assert (found["arg0.words"], found["arg1.words"], found["trigger.lemma"]) == (pytest.approx(1), 0, 0)
    assert found["time.same_date"] and not found["loc.both"] and found["arg1.both"]
    assert {f"{part}.{measure}" for part, measure in PARTS.items()} <= found.keys()


def test_an_anniversary_is_near_the_old_event_though_the_articles_are_a_year_apart():
    first = report("a", "Police", "arrested", "", "2023-03-05")
    looking_back = compared(first, report("b", "Police", "arrested", "in March 2023", "2024-03-05"))
    again = compared(first, report("b", "Police", "arrested", "on Monday", "2024-03-05"))
    assert looking_back["time.articles_apart"] == again["time.articles_apart"] == np.log1p(60)
    assert (looking_back["time.likely_apart"], again["time.likely_apart"]) == (0, np.log1p(60))


@pytest.mark.parametrize("iso", ["2024", "2023", "2024-02", "2023-12", "2024-02-29", "0001-01-01", "9999"])
def test_a_date_is_shown_as_it_was_read(iso):
    assert shown_days(*days_of(iso)) == iso


def scrambled(name, chance):
    words = chance.choices(["Ames", "said", "the", "fire", "3", "Monday", ".", "“", "”", "\n", "🔥", "é", " "], k=40)
    text, mentions = " ".join(words), []
    for at, start in enumerate(sorted(chance.sample(range(len(text) - 4), 6))):
        mentions.append({"id": f"m{at}", "kind": "event", "start": start, "end": start + chance.randint(1, 4)})
    return Document(id=name, text=text, mentions=mentions, date=chance.choice([None, "2024", "2024-03-05"]))


@pytest.mark.parametrize("seed", range(10))
def test_features_are_numbers_that_depend_on_neither_the_order_nor_other_documents(seed):
    chance = random.Random(seed)
    documents = [scrambled(name, chance) for name in "abcd"]
    left, right = np.triu_indices(12, 1)
    alone, among = events_of(documents[:2]).features(left, right), events_of(documents).features(right, left)
    for name, values in alone.items():
        assert np.isfinite(values).all() and np.array_equal(values, among[name]), name


def test_a_mention_in_a_document_without_words_has_a_profile():
    blank = Document(id="a", text="   ", mentions=[{"id": "m", "kind": "event", "start": 0, "end": 2}])
    tables = Tables.of([blank])
    assert len(profiles_of(tables, None)) == 1
