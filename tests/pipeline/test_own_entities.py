"""The user's table of entities gives `known_id`, stays with the run, and outranks all else."""

import json
import random
import shutil
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest

from pairedrl import Resolver, Result
from pairedrl.clusters.tables import CLUSTERS
from pairedrl.errors import InputError
from pairedrl.pipeline import steps
from pairedrl.runs import upsert
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.tables import rows_of
from pairedrl.topics import partitioning
from tests.builders import Interrupted, breaking, pairedrl_here
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state, typed


def table(*lines):
    return [dict(zip(["id", "name", "type", "aliases"], line.split(","), strict=False)) for line in lines]


def documents(*texts, first=0):
    """Each text is "TOPIC: ...", and gets a letter as its id."""
    split = (text.split(": ", 1) for text in texts)
    return [typed(chr(ord("a") + at), text, topic=topic) for at, (topic, text) in enumerate(split, first)]


def known(result):
    """The `known_id` of each entity mention's entity, in the order of the documents."""
    of_entities = dict(rows_of(result.entities, "entity_id", "known_id"))
    return [of_entities[entity] for _, entity in sorted(ids(result, "entity_id").items()) if entity]


def assert_rows_are_entities(folder):
    """A cluster has one `known_id` or none, and rows and entities correspond one to one."""
    result, rows = assert_is_whole(folder), Run.open(folder).read("clusters", CLUSTERS)
    assert len(set(rows_of(rows, "cluster_id", "known_id"))) == len(result.summary)
    pairs = {pair for pair in rows_of(rows, "entity_id", "known_id") if pair[1]}
    assert len(pairs) == len(dict(pairs)) == len({id for _, id in pairs})
    assert pairs == {pair for pair in rows_of(result.entities, "entity_id", "known_id") if pair[1]}
    return result


ABA = table("bar,American Bar Association,org,ABA", "banks,American Bankers Association,org,ABA")
CASES = {
    "aliases join topics": (
        table("1,International Business Machines,org,Big Blue"),
        ["t: {International Business Machines/org}.", "u: {Big Blue/org}."],
        ["1", "1"],
    ),
    "a cluster with two rows is split": (
        table("jo,Jo Ames,person", "lena,Lena Ames,person"),
        ["t: {Jo Ames/person} and {Ames/person}.", "t: {Lena Ames/person} and {Ames/person}."],
        ["jo", "jo", "lena", "lena"],
    ),
    "a namesake leaves the cluster": (
        table("jo,Jo Ames,person,Ames"),
        ["t: {Jo Ames/person} and {Ames/person}.", "t: {Lena Ames/person} and {Ames/person}."],
        ["jo", "jo", None, None],
    ),
    "a surname does not claim another's name": (
        table("jo,Jo Ames,person,Ames"),
        ["t: {Lena Ames/person} and {Ames/person}."],
        [None, None],
    ),
    "a surname stays with its document's person": (
        table("ann,Ann Bell,person,Bell"),
        ["t: {Ann Bell/person} and {Bell/person}.", "t: {Tom Bell/person} and {Bell/person}.", "u: {Bell/person}."],
        ["ann", "ann", None, None, "ann"],
    ),
    "an alias does not claim another's name": (
        table("nyt,New York Times,org,Times"),
        ["t: {Washington Times/org} and {the Times/org}.", "u: {the Times/org}."],
        [None, None, "nyt"],
    ),
    "rows differ in legal form": (
        table("us,Acme Corp,org", "uk,Acme Ltd,org"),
        ["t: {Acme Corp./org} and {Acme/org}.", "t: {Acme Ltd/org} and {Acme/org}."],
        ["us", "us", "uk", "uk"],
    ),
    "rows differ in generation": (
        table("old,John Smith,person", "young,John Smith Jr.,person"),
        ["t: {John Smith Jr./person} and {John Smith/person}."],
        ["young", "old"],
    ),
    "the type settles a name": (
        table("man,Michael Jordan,person,Jordan", "land,Jordan,place"),
        ["t: {Jordan/person}.", "u: {Jordan/place}."],
        ["man", "land"],
    ),
    "the document settles an alias": (
        ABA,
        ["t: {American Bar Association/org}, or {ABA/org}.", "t: {American Bankers Association/org}, or {ABA/org}."],
        ["bar", "bar", "banks", "banks"],
    ),
    "the topic settles an alias": (ABA, ["t: {American Bar Association/org}.", "t: {ABA/org}."], ["bar", "bar"]),
    "words settle an alias": (ABA, ["t: {ABA/org} speaks for {the bankers/person}."], ["banks", None]),
    "nothing settles an alias": (ABA, ["t: {ABA/org} spoke."], [None]),
    "a name goes before an alias": (
        table("label,Mercury Records,org,Mercury", "cars,Mercury,org"),
        ["t: {Mercury/org}.", "u: {Mercury Records/org}.", "u: {Mercury/org}."],
        ["cars", "label", "label"],
    ),
}


@pytest.mark.parametrize(
    ("case", "way"),
    [
        pytest.param(case, way, marks=pytest.mark.soak if number > 3 and way != "resolve" else ())
        for number, case in enumerate(CASES)
        for way in ("resolve", "add", "later")
    ],
)
def test_clusters_claim_their_rows(case, way, tmp_path):
    rows, texts, expected = CASES[case]
    given = documents(*texts)
    if way == "later":
        LEMMA.resolve(given, out=tmp_path).correct(entities=rows)
    else:
        LEMMA.resolve(given[:1] if way == "add" else given, out=tmp_path, entities=rows).add(given)
    assert known(assert_rows_are_entities(tmp_path)) == expected


PEOPLE = table("jo,Jo Ames,person", "lena,Lena Voss,person", "unseen,Pavel Ostrander,person")
NEWS = documents(
    "t: {Jo Ames/person} [met] {Lena Voss/person}, and {she/person} [left].",
    "t: {Jo Ames/person} [spoke] at {Halvex/org}.",
    "u: {Lena Voss/person} and {Jo Ames/person} [met].",
)


def test_the_run_keeps_its_table_without_the_file(tmp_path):
    (file := tmp_path / "people.csv").write_text("id,name\njo,Jo Ames\nlena,Lena Voss\n007,Pavel Ostrander\n")
    result = LEMMA.resolve(NEWS[:1], out=(run := tmp_path / "run"), entities=file)
    refused = pairedrl_here("export", run, file, "--overwrite")
    assert refused.returncode and "Pavel" in file.read_text()
    file.unlink()
    assert known(result.add(NEWS).compact()) == (expected := ["jo", "lena", None, "jo", None, "lena", "jo"])
    assert known(LEMMA.resolve(NEWS, out=run, thresholds={"event": 0.9})) == expected
    assert str(file) in Run.open(run).manifest.input.places
    asked = documents("v: {Pavel Ostrander/person}, {Jo Ames/person} and {Halvex/org}.")
    matches = Result.open(run).match(asked)
    assert matches["known_id"].to_pylist() == ["007", "jo", None]
    assert matches["entity_id"].is_valid().to_pylist() == [False, True, True]


def test_a_new_table_keeps_ids_and_reads_no_document_and_the_same_one_changes_nothing(tmp_path):
    result = LEMMA.resolve(NEWS, out=(run := tmp_path / "run"))
    before = result.mentions
    for folder in ("documents", "increments/segments"):
        shutil.move(run / folder, tmp_path / Path(folder).name)
    assert known(result.correct(entities=PEOPLE)).count("jo") == 3 and result.mentions == before
    manifest = Run.open(run).manifest
    assert manifest.increments[-1].known_entities == 3
    result.correct(entities=PEOPLE[::-1])
    assert Run.open(run).manifest == manifest
    assert not any(known(result.correct(entities=[]))) and result.mentions == before
    assert not Run.open(run).count("known_entities")


def test_another_table_in_a_repeated_resolve_scores_nothing_again(tiny_model, tmp_path):
    resolver = Resolver.load(tiny_model.name)
    resolver.resolve(NEWS, out=tmp_path, entities=PEOPLE[:1])
    scores = {file: file.stat().st_mtime_ns for file in tmp_path.glob("work/scores-*/*")}
    assert "lena" in known(resolver.resolve(NEWS, out=tmp_path, entities=PEOPLE))
    assert scores and scores == {file: file.stat().st_mtime_ns for file in tmp_path.glob("work/scores-*/*")}


def test_a_correction_that_would_join_two_rows_is_refused(tmp_path):
    result = LEMMA.resolve(NEWS, out=tmp_path, entities=PEOPLE)
    before = state(tmp_path)
    with pytest.raises(InputError, match="row 1: a:m0 and c:m0 would join 'jo' and 'lena'"):
        result.correct([("a:m0", "c:m0", "same")])
    with pytest.raises(InputError, match="row 2: a:m3 and a:m2 would join"):
        result.correct([("a:m3", "a:m0", "same"), ("a:m3", "a:m2", "same")])
    assert state(tmp_path) == before


def test_corrections_move_a_mention_out_of_a_row_and_into_another_and_are_taken_back(tmp_path):
    result = LEMMA.resolve(NEWS, out=tmp_path, entities=PEOPLE)
    before = known(result)
    assert known(result.correct([("c:m1", "a:m0", "different")])) == [*before[:-1], None]
    assert known(result.correct(entities=PEOPLE[:2])) == [*before[:-1], None]
    assert known(result.add(documents("u: {Jo Ames/person}.", "v: {Jo Ames/person}.", first=3)))[-2:] == [None, "jo"]
    assert known(result.correct([("c:m1", "c:m0", "same")]))[-3:] == ["lena", "lena", "jo"]
    assert known(result.correct(take_back=[1, 2])) == [*before, "jo", "jo"]
    assert_rows_are_entities(tmp_path)


def test_a_new_table_overrules_an_older_correction_until_it_goes(tmp_path):
    result = LEMMA.resolve(NEWS, out=tmp_path).correct([("a:m0", "a:m2", "same"), ("a:m3", "a:m2", "same")])
    joined = groups(result, "entity_id")
    assert known(result.correct(entities=PEOPLE))[:3] == ["jo", "lena", "lena"]
    assert "number 1 would join 'jo' and 'lena'" in result.warnings[0] and len(result.corrections) == 2
    assert groups(result.correct(entities=[]), "entity_id") == joined


def test_a_new_row_does_not_join_another_by_way_of_its_other_names(tmp_path):
    rows = table("1,Halvex,org", "2,Norda Shipping Lines,org")
    result = LEMMA.resolve(documents("t: {Halvex/org}.", "u: {Norda Shipping/org}."), out=tmp_path, entities=rows)
    result.correct([("a:m0", "b:m0", "same")]).add(documents("v: {Norda Shipping Lines/org}.", first=2))
    assert known(assert_rows_are_entities(tmp_path)) == ["1", "1", "2"]


def test_a_crash_at_any_write_leaves_the_old_table_or_the_new_one(tmp_path):
    start = tmp_path / "start"
    LEMMA.resolve(NEWS, out=start, entities=PEOPLE[:1]).correct([("a:m3", "a:m2", "same")])
    before = known(Result.open(start))
    after = known(Result.open(done := shutil.copytree(start, tmp_path / "done")).correct(entities=PEOPLE))
    for last in count(0, 11):
        run = shutil.copytree(start, tmp_path / str(last))
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Location, "writer", breaking(Location.writer, count(), last))
                Result.open(run).correct(entities=PEOPLE)
            break
        except Interrupted:
            assert known(Result.open(run)) in (before, after)
            Result.open(run).correct(entities=PEOPLE)
            assert state(run) == state(done)
    assert last > 10


def test_a_run_of_format_5_is_matched_as_it_is_and_takes_a_table(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "fixtures/v5/run", tmp_path / "run")
    result, stamps = Result.open(run), Location.of(run).stamps()
    [entity] = {row["entity_id"] for row in result.mentions.to_pylist() if row["text"] == "Jo Ames"}
    assert result.match(documents("new: {Jo Ames/person}."))["entity_id"].to_pylist() == [entity]
    assert Location.of(run).stamps() == stamps
    clusters = ids(result)
    result.correct(entities=PEOPLE)
    assert dict(rows_of(result.entities, "known_id", "entity_id"))["jo"] == entity and ids(result) == clusters
    assert_rows_are_entities(run).correct(take_back=1)


def test_the_commands_take_a_table_and_count_its_rows(tmp_path):
    (tmp_path / "news.jsonl").write_text("\n".join(map(json.dumps, NEWS)))
    for name, rows in {"one": "jo,Jo Ames\n", "two": "jo,Jo Ames\nx,Nobody Here\n", "bad": "jo,\n", "no": ""}.items():
        (tmp_path / f"{name}.csv").write_text("id,name\n" + rows)

    def printed(*arguments):
        ended = pairedrl_here(*arguments, cwd=tmp_path)
        return ended.stdout + ended.stderr

    resolve = "resolve", "news.jsonl", "--out", "run", "--model", "lemma", "--entities"
    assert "bad.csv, line 2: the row 'jo' has no name" in printed(*resolve, "bad.csv")
    assert not (tmp_path / "run").exists()
    assert "table of entities: 1 row, 1 found" in printed(*resolve, "one.csv")
    assert "table of entities: 2 rows, 1 found" in printed("add", "run", "news.jsonl", "--entities", "two.csv")
    assert "table of entities: 1 row, 1 found" in printed("correct", "run", "--entities", "one.csv")
    before = state(tmp_path / "run")
    assert "no.csv: has no row of entities" in printed("correct", "run", "--entities", "no.csv")
    assert "bad.csv, line 2" in printed("add", "run", "news.jsonl", "--entities", "bad.csv")
    assert state(tmp_path / "run") == before
    assert "table of entities: none" in printed("correct", "run", "--entities", "none")


NAMES = {
    "person": ["Jo Ames", "Lena Ames", "Ames", "Jo Ames Jr", "Lena Voss", "Voss", "Lena B. Voss"],
    "org": ["Acme", "Acme Corp", "Acme Ltd", "Acme Holdings", "Norda Holdings", "Halvex", "HX"],
}


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(2, 40))])
def test_two_rows_never_share_an_entity(seed, tmp_path, monkeypatch, request):
    monkeypatch.setattr(partitioning, "FEWEST_DOCUMENTS", 2)
    monkeypatch.setattr(upsert, "_PER_ENTITY_PARTITION", 1)
    monkeypatch.setattr(steps, "_MOST_RENAMED", 0.5)
    draw, numbers, resolver, settings = random.Random(seed), count(), LEMMA, {}
    if seed % 2:
        model, reader = (request.getfixturevalue(name).name for name in ("tiny_model", "random_reader"))
        resolver, settings = Resolver.load(model), {"reader": reader, "candidates": "doubtful"}
    named = [(name, type) for type, names in NAMES.items() for name in names]
    mentions = [f"{{{name}/{type}}}" for name, type in [*named, ("she", "person"), ("the firm", "org")]]

    def some_documents():
        texts = (" and ".join(draw.choices(mentions, k=draw.randint(1, 5))) + "." for _ in range(draw.randint(1, 4)))
        return [typed(f"{draw.choice('az')}{next(numbers)}", text, topic=draw.choice("tuv")) for text in texts]

    def some_table():
        rows = draw.sample(named, draw.randint(0, 8))
        return table(*(f"{name},{name},{type},{draw.choice(['', '', *NAMES[type]])}" for name, type in rows))

    def correct():
        entities, members = ids(result, "entity_id"), defaultdict(list)
        for name, entity in entities.items():
            members[entity].append(name)
        first, relation, before = draw.choice(list(entities)), draw.choice(["same", "different"]), state(tmp_path)
        second = draw.choice(list(entities) if relation == "same" else members[entities[first]])
        try:
            entities = ids(result.correct([(first, second, relation)]), "entity_id")
            assert (entities[first] == entities[second]) == (relation == "same")
        except InputError:
            assert state(tmp_path) == before

    def take_back():
        result.correct(take_back=[each.number for each in result.corrections if draw.random() < 0.5])

    def again():
        resolver.resolve(first, out=tmp_path, entities=draw.choice([None, some_table()]), **settings)

    resolver.resolve(first := some_documents(), out=tmp_path, entities=some_table(), **settings)
    weights = {correct: 6, take_back: 2, again: 1, lambda: result.correct(entities=some_table()): 2}
    weights[lambda: result.add(some_documents(), entities=draw.choice([None, None, None, some_table()]))] = 6
    result, seen = assert_rows_are_entities(tmp_path), set()
    for step in draw.choices(list(weights), list(weights.values()), k=12):
        step()
        result = assert_rows_are_entities(tmp_path)
        seen |= (live := {*ids(result).values(), *ids(result, "entity_id").values()})
        assert seen <= live | set(result.aliases["old_id"].to_pylist())
