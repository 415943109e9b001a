"""A run stays whole through random additions, removals, new versions, corrections, repeats and compactions."""

import os
import random
from functools import partial
from itertools import count, pairwise

import pytest

from pairedrl import Resolver
from pairedrl.errors import InputError
from pairedrl.pipeline import steps
from pairedrl.runs import upsert
from pairedrl.topics import partitioning
from tests.pipeline.invariants import (
    LEMMA,
    assert_is_erased,
    assert_is_whole,
    groups,
    ids,
    replayed,
    state,
    tables,
    typed,
)

EVENTS = "[fire]", "[fires]", "[arrest]", "[vote]", "[said]"
PEOPLE = "Jo Ames", "Ames", "Lena Ames", "Mayor Lena Voss", "Voss", "the mayor", "she"
ENTITIES = (
    *(f"{{{each}/person}}" for each in PEOPLE),
    "{France/place}",
    "{Halvex/organization}",
    "{the police/organization}",
)
SEEDS = int(os.environ.get("PAIREDRL_TEST_SEEDS", "5"))


def named(mention):
    return f"{mention.doc_id}:{mention.mention_id}"


class History:
    """Each version of a document has a word that no other has, which may be a mention."""

    def __init__(self, seed, folder, resolve, merges):
        self.resolve, self.merges, self.draw, self.folder = resolve, merges, random.Random(seed), folder
        self.documents, self.marked, self.removed, self.lost_words, self.numbers = {}, {}, {}, set(), count()
        self.first = [each["id"] for each in self.new_documents()]
        self.result, self.copies = resolve(list(self.documents.values()), out=folder), {}
        self.check()

    def version(self, name, phrases, topic):
        number = next(self.numbers)
        word = "Zq" + "".join(chr(ord("a") + int(digit)) for digit in str(number))
        text = " and ".join([self.draw.choice([word, f"[{word}]", f"{{{word}/person}}"]), *phrases]) + " here."
        document = typed(name, text, topic=topic) | {"date": f"2024-03-{28 - number % 28:02d}"}
        for event, other in pairwise(document["mentions"]):
            if (event["kind"], other["kind"]) == ("event", "entity"):
                event["arguments"] = {"arg0": (other["start"], other["end"])}
        self.documents[name], self.marked[name] = document, (word.lower(), phrases)
        return document

    def phrases(self, most):
        return self.draw.choices(EVENTS + ENTITIES, k=self.draw.randint(0, most))

    def new_documents(self):
        names = [f"{self.draw.choice('abz')}:{len(self.marked) + at}" for at in range(self.draw.randint(1, 5))]
        return [self.version(each, self.phrases(6), self.draw.choice(["t1", "t2", "t3", "t4", None])) for each in names]

    def some(self, names):
        return self.draw.sample(sorted(names), min(self.draw.randint(1, 3), len(names)))

    def assert_ids_lead_on(self, before, *, exactly):
        for column, was in before.items():
            now = ids(self.result, column)
            assert all(now[name] == (id if exactly else id and self.result.current_id(id)) for name, id in was.items())

    def ids_outside(self, names, columns=("cluster_id", "entity_id")):
        listed = {column: ids(self.result, column).items() for column in columns}
        return {
            key: {name: id for name, id in own if name.rpartition(":")[0] not in names} for key, own in listed.items()
        }

    def add(self):
        before, known = (
            self.ids_outside((), ["cluster_id"]),
            [self.documents[each] for each in self.some(self.documents)],
        )
        self.result.add(self.new_documents() + known + list(self.removed.values()))
        self.assert_ids_lead_on(before, exactly=not self.merges)

    def remove(self):
        day = f"2024-03-{self.draw.randint(1, 20):02d}" if self.draw.random() < 0.3 else None
        given = self.some(self.documents)
        names = {*given, *(name for name, each in self.documents.items() if day and each["date"] < day)}
        before = self.ids_outside(names)
        self.result.remove(given, before=day)
        self.removed |= {name: self.documents.pop(name) for name in names}
        self.lost_words |= {self.marked[name][0] for name in names}
        self.assert_ids_lead_on(before, exactly=True)

    def replace(self):
        names, given = self.some(self.marked), []
        for name in names:
            word, phrases = self.marked[name]
            topic = (self.documents.get(name) or self.removed.pop(name))["topic"]
            given.append(self.version(name, [*self.phrases(2), *phrases[self.draw.random() < 0.3 :]], topic))
            self.lost_words.add(word)
        self.result.add(given, replace=True)

    def draw_row(self):
        kinds, texts = ids(self.result, "kind"), ids(self.result, "text")
        told = [
            named(mention) for each in self.result.corrections for mention in each.mentions if named(mention) in kinds
        ]
        first = self.draw.choice(told if told and self.draw.random() < 0.4 else sorted(kinds))
        relation = self.draw.choice(["same", "different", "belongs", "leaves"])
        pools = [own for column in ("cluster_id", "entity_id") for own in groups(self.result, column) if first in own]
        pool = self.draw.choice(pools) if relation in ("different", "leaves") else kinds
        others = sorted(name for name in pool if name != first and kinds[name] == kinds[first])
        if relation in ("belongs", "leaves") and (scope := self.draw.random()) < 0.5:
            others = [name for name in others if texts[name] != texts[first]]
            first = f"cluster:{first}" if scope < 0.1 and kinds[first] == "entity" else f"wording:{texts[first]}"
        return [(first, self.draw.choice(others), relation)] if others else []

    def group_ids(self):
        return {
            name: entity or cluster
            for (name, entity), cluster in zip(
                ids(self.result, "entity_id").items(), ids(self.result).values(), strict=True
            )
        }

    def assert_moved_only_that(self, before, first, second, relation):
        now, texts, topics = self.group_ids(), ids(self.result, "text"), ids(self.result, "topic_id")
        if first.startswith("cluster:"):
            return
        moved = {first}
        if first.startswith("wording:"):
            is_entity = ids(self.result, "kind")[second] == "entity"
            near = (name for name in now if (before[name] == before[second]) == (relation == "leaves"))
            moved = {
                name
                for name in near
                if f"wording:{texts[name]}" == first and (is_entity or topics[name] == topics[second])
            }
            moved = {name for name in moved if ids(self.result, "kind")[name] == ids(self.result, "kind")[second]}
        expected = before | dict.fromkeys(moved, before[second] if relation == "belongs" else "alone")
        assert (
            len({*zip(expected.values(), map(now.get, expected), strict=True)})
            == len({*now.values()})
            == len({*expected.values()})
        )

    def correct(self):
        rows = [row for _ in range(self.draw.choice([1, 1, 3])) if len(self.result.mentions) for row in self.draw_row()]
        before, was, standing = state(self.folder), self.group_ids(), len(self.result.corrections)
        try:
            self.result.correct(
                [
                    [name if name.startswith(("wording:", "cluster:")) else f"mention:{name}" for name in row[:2]]
                    + [row[2]]
                    for row in rows
                ]
            )
        except InputError as error:
            assert "contradict" in str(error) and state(self.folder) == before
            return
        if len(rows) == 1 and rows[0][2] in ("belongs", "leaves") and len(self.result.corrections) > standing:
            self.assert_moved_only_that(was, *rows[0])

    def try_out(self):
        """A correction that is taken back at once leaves no trace in a run that has no other."""
        before, standing = (ids(self.result), ids(self.result, "entity_id")), self.result.corrections
        if not standing:
            self.correct()
            self.result.correct(take_back=[each.number for each in self.result.corrections])
            assert (ids(self.result), ids(self.result, "entity_id")) == before

    def take_back(self):
        if standing := self.result.corrections:
            self.result.correct(take_back=[self.draw.choice(standing).number])

    def rerun(self):
        given = [self.documents.get(name) or self.removed[name] for name in self.first]
        if any(name in self.documents for name in self.first):
            self.result = self.resolve(given, out=self.folder, thresholds={"event": self.draw.choice([0.5, 1])})

    def compact(self):
        before = state(self.folder)
        self.result.compact()
        assert state(self.folder) == before

    def assert_corrections_hold(self):
        """A move holds unless a later correction may have overridden it."""
        now, texts, standing = self.group_ids(), ids(self.result, "text"), self.result.corrections
        for at, each in enumerate(standing):
            assert all(texts[named(mention)] == mention.text for mention in each.mentions)
            found = {now[named(mention)] for mention in each.mentions}
            if each.relation in ("same", "different"):
                assert len(found) == (1 if each.relation == "same" else 2), each
            elif at == len(standing) - 1 and each.relation == "belongs" and each.first.kind == "entity":
                worded = (now[name] for name, text in texts.items() if f"wording:{text}" == each.first.name)
                assert len(found.union(worded)) == 1, each

    def check(self):
        result = assert_is_whole(self.folder)
        assert result.mentions == self.result.mentions and result.texts == {
            id: each["text"] for id, each in self.documents.items()
        }
        assert ids(result).keys() == {
            f"{id}:{own['id']}" for id, each in self.documents.items() for own in each["mentions"]
        }
        self.assert_corrections_hold()
        if self.lost_words:
            assert_is_erased(self.folder, self.lost_words)
        self.copies[result.increment] = now = tables(result)
        for since in self.some(sorted(self.copies)[-16:]):
            assert replayed(self.copies[since], result.changes(since)) == now


@pytest.mark.parametrize("on_budget", [False, True], ids=["lemma", "budget"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_mention_is_lost_or_doubled_every_correction_is_obeyed_and_the_changes_replay(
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
    weights = {history.add: 5, history.correct: 8, history.take_back: 1, history.rerun: 1, history.compact: 1}
    weights |= {history.remove: 2, history.replace: 2, history.try_out: 2}
    for step in history.draw.choices(list(weights), list(weights.values()), k=20):
        step()
        history.check()
