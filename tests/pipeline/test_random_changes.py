"""A run stays whole through random additions, corrections, repeats and compactions."""

import random
from functools import partial
from itertools import pairwise

import pytest

from pairedrl import Resolver
from pairedrl.errors import InputError
from pairedrl.pipeline import steps
from pairedrl.runs import upsert
from pairedrl.topics import partitioning
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state, typed

EVENTS = "[fire]", "[fires]", "[arrest]", "[vote]", "[said]"
PEOPLE = "Jo Ames", "Ames", "Lena Ames", "Mayor Lena Voss", "Voss", "the mayor", "she"
ENTITIES = (
    *(f"{{{each}/person}}" for each in PEOPLE),
    "{France/place}",
    "{Halvex/organization}",
    "{the police/organization}",
)


class History:
    def __init__(self, seed, folder, resolve, merges):
        self.resolve, self.merges = resolve, merges
        self.draw, self.folder, self.documents, self.seen, self.told = random.Random(seed), folder, [], set(), []
        self.first = self.new_documents()
        self.result = resolve(self.first, out=folder)
        self.check()

    def new_documents(self):
        for _ in range(count := self.draw.randint(1, 5)):
            text = " and ".join(self.draw.choices(EVENTS + ENTITIES, k=self.draw.randint(0, 6))) + " here."
            name = f"{self.draw.choice('abz')}:{len(self.documents)}"
            document = typed(name, text, topic=self.draw.choice(["t1", "t2", "t3", "t4", None]))
            for event, other in pairwise(document["mentions"]):
                if (event["kind"], other["kind"]) == ("event", "entity"):
                    event["arguments"] = {"arg0": (other["start"], other["end"])}
            self.documents.append(document | {"date": f"2024-03-{28 - len(self.documents) % 28:02d}"})
        return self.documents[-count:]

    def add(self):
        before = ids(self.result)
        self.result.add(self.new_documents() + self.draw.sample(self.documents[: len(self.first)], 1))
        after = ids(self.result)
        assert all(after[name] == (self.result.current_id(id) if self.merges else id) for name, id in before.items())

    def can_hold(self, rows):
        together = {name: {name} for row in rows for name in row[:2]}
        for first, second, relation in rows:
            if relation == "same":
                together |= dict.fromkeys(joined := together[first] | together[second], joined)
        return not any(relation == "different" and second in together[first] for first, second, relation in rows)

    def draw_pair(self):
        kinds = ids(self.result, "kind")
        relation, told = self.draw.choice(["same", "different"]), [name for row in self.told for name in row[:2]]
        first = self.draw.choice(told if told and self.draw.random() < 0.4 else sorted(kinds))
        pools = [own for column in ("cluster_id", "entity_id") for own in groups(self.result, column) if first in own]
        pool = self.draw.choice(pools) if relation == "different" else kinds
        others = sorted(name for name in pool if name != first and kinds[name] == kinds[first])
        return [(first, self.draw.choice(others), relation)] if others else []

    def correct(self):
        rows = [row for _ in range(self.draw.randint(1, 3)) if len(self.result.mentions) for row in self.draw_pair()]
        if self.can_hold(self.told + rows):
            self.result.correct(rows)
            self.told += rows
        else:
            before = state(self.folder)
            with pytest.raises(InputError, match="contradict"):
                self.result.correct(rows)
            assert state(self.folder) == before

    def take_back(self):
        if standing := self.result.corrections:
            one = self.draw.choice(standing)
            self.result.correct(take_back=[one.number])
            self.told = [row for row in self.told if {*row} != {one.first.name, one.second.name, one.relation}]

    def rerun(self):
        self.result = self.resolve(self.first, out=self.folder, thresholds={"event": self.draw.choice([0.5, 1])})

    def compact(self):
        before = state(self.folder)
        self.result.compact()
        assert state(self.folder) == before

    def check(self):
        result = assert_is_whole(self.folder)
        assert result.mentions == self.result.mentions
        clusters, entities, topics = (ids(result, column) for column in ("cluster_id", "entity_id", "topic_id"))
        assert clusters.keys() == {f"{each['id']}:{own['id']}" for each in self.documents for own in each["mentions"]}
        self.seen |= (live := {*clusters.values(), *entities.values()} - {None})
        assert self.seen == live | set(result.aliases["old_id"].to_pylist())
        for first, second, relation in self.told:
            if entities[first]:
                assert (entities[first] == entities[second]) == (relation == "same")
            if not entities[first] or topics[first] == topics[second]:
                assert (clusters[first] == clusters[second]) == (relation == "same")


@pytest.mark.parametrize("on_budget", [False, True], ids=["lemma", "budget"])
@pytest.mark.parametrize("seed", range(5))
def test_no_mention_is_lost_or_doubled_every_id_resolves_and_every_correction_is_obeyed(
    seed, on_budget, tmp_path, monkeypatch, request
):
    monkeypatch.setattr(partitioning, "FEWEST_DOCUMENTS", 2)  # So that partitions are many, and grow.
    monkeypatch.setattr(upsert, "_PER_ENTITY_PARTITION", 1)
    monkeypatch.setattr(steps, "_MOST_RENAMED", 0.5)
    resolve = LEMMA.resolve
    if on_budget:
        model, reader = (request.getfixturevalue(name).name for name in ("tiny_model", "random_reader"))
        resolve = partial(Resolver.load(model).resolve, reader=reader, candidates="doubtful")
    history = History(seed, tmp_path / "run", resolve, on_budget)
    weights = {history.add: 5, history.correct: 6, history.take_back: 2, history.rerun: 1, history.compact: 1}
    for step in history.draw.choices(list(weights), list(weights.values()), k=16):
        step()
        history.check()
