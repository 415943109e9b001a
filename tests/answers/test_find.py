import json
import random
import shutil
import string
from pathlib import Path

import pyarrow as pa
import pytest

from pairedrl import Result
from pairedrl.answers.query import Fit, Query
from pairedrl.errors import InputError
from pairedrl.topics import partitioning
from tests.answers.namesakes import KNOWN_ID, RANKINGS, write_run
from tests.answers.news import told
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA

WALESA = "{0Lech Wałęsa/person}"
NEWS = [
    told("a", f"{WALESA} [resigned] in {{@Gdańsk}} on {{~Monday}}.\n{WALESA} [said] so.", topic="1", date="2024-03-06"),
    told("b", f"{WALESA} [founded] {{1General Motors/organization}} in {{~1980}}.", topic="2", date="2024-04-01"),
    told("c", f"{WALESA} [met] {{1Beto O’Rourke/person}} \x1b[31m.", topic="3"),
    told("d", "{0Iran/place} [rescued] a ferry.\n{0The U.S./place} [said] so.", topic="4", date="2024-05-01"),
    told("e", "{0Iraq/place} [rescues] a cat.", topic="5", date="2024-05-02"),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitioning, "FEWEST_DOCUMENTS", 1)  # So that the rows lie in several parts.
        LEMMA.resolve(NEWS, out=(folder := tmp_path_factory.mktemp("run")))
    return folder


def names(run, query, **options):
    return [each.get("name") or each["label"] for each in Result.open(run).find(query, **options)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *(
            (each, ["Lech Wałęsa"])
            for each in ("walesa", "WAŁĘSA", "Lech Walsea", ' "Walesa, Lech" ', "President Walesa")
        ),
        *((each, ["Beto O'Rourke"]) for each in ("O'Rourke", "orourke", "o’rourke's", "ORourk")),
        ("general motors", ["General Motors"]),
        ("us", ["U.S."]),
        ("iran", ["Iran"]),
        ("irak", ["Iran", "Iraq"]),
        ("rescue", ["rescued", "rescues"]),
        ("ferry rescue", ["rescued"]),
        *((each, []) for each in ("wal", "", ".*", "(", "z:m1", "a:\udcff", "1981")),
        ("entity:a:m0", ["Lech Wałęsa"]),
        ("c:m0", ["Lech Wałęsa"]),
        (" a:m1 ", ["resigned"]),
    ],
)
def test_a_name_or_an_id_is_found_whatever_its_case_accents_and_one_typo(run, query, expected):
    assert names(run, query) == expected


def others(event):
    return [name for name in event["participant_names"] if name != "Lech Wałęsa"]


def test_an_entitys_events_come_in_order_of_date(run):
    [found] = map(json.loads, pairedrl_here("find", run, "walesa", "--json").stdout.splitlines())
    assert [found] == LEMMA.find(run, "walesa") and (found["kind"], found["event_count"]) == ("entity", 4)
    assert [(each["date"], each["label"], others(each)) for each in found["events"]] == [
        ("1980", "founded", ["General Motors"]),
        ("2024-03-04", "resigned", []),
        (None, "said", []),
        (None, "met", ["Beto O'Rourke"]),
    ]
    lines = [" ".join(line.split()) for line in pairedrl_here("find", run, "walesa").stdout.splitlines()]
    assert [line.partition(" [")[0] for line in (lines[1], lines[3], *lines[5:8], lines[9])] == [
        "1980 founded | by Lech Wałęsa | affects General Motors",
        "2024-03-04 resigned | by Lech Wałęsa | at Gdańsk",
        "",
        "Without a date:",
        "reported 2024-03-06 said (speech) | by Lech Wałęsa",
        "undated met | by Lech Wałęsa | affects Beto O'Rourke",
    ]
    assert "\x1b" not in lines[10]


def test_limits(run):
    assert names(run, "irak", limit=1) == ["Iran"]
    assert pairedrl_here("find", run, "zebra").stdout == "Nothing fits 'zebra'.\n"
    with pytest.raises(InputError, match="longer than 200"):
        names(run, "x" * 201)


def test_a_retired_id_and_an_added_document_are_found(run, tmp_path):
    result = Result.open(shutil.copytree(run, tmp_path / "run"))
    result.add([told("f", "{0Iran/place} [voted].", topic="4")]).correct([("d:m0", "e:m0", "same")])
    [found] = result.find("entity:e:m0")
    assert found["entity_id"] == "entity:d:m0" and found["event_count"] == 3


def test_an_event_is_found_by_any_of_its_wordings_and_leads_if_it_fits_best(tmp_path):
    result = LEMMA.resolve([told("a", "[Stolen] {Stolen crown}, [stolen], [taken].")], out=tmp_path)
    found = result.correct([("a:m0", "a:m3", "same")]).find("taken")
    assert [each["cluster_id"] for each in found] == ["a:m0"] and "wordings" not in found[0]
    assert [each["kind"] for each in result.find("stolen")] == ["event", "entity"]
    assert pairedrl_here("find", tmp_path, "stolen").stdout.startswith("Events:")


def test_a_typo_that_the_articles_make_too_does_not_hide_the_name():
    common = [told(f"a{each}", "{Nora Halvex/person}", topic=str(each)) for each in range(10)]
    found = LEMMA.resolve([*common, told("b", "{Ida Halvx/person}", topic="b")]).find("halvx")
    assert [each["name"] for each in found] == ["Ida Halvx", "Nora Halvex"]


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("namesakes"))


@pytest.mark.parametrize("query", RANKINGS)
def test_a_name_comes_before_a_description_and_before_a_stray_alias(namesakes, query):
    assert names(namesakes, query, limit=9) == RANKINGS[query]
    assert names(namesakes, query, limit=1) == RANKINGS[query][:1]


def test_the_same_holds_with_a_typo(namesakes):
    assert names(namesakes, "Claper") == RANKINGS["Clapper"]


def test_an_id_of_the_users_table_finds_its_entity_first_and_is_shown(namesakes):
    [found] = map(json.loads, pairedrl_here("find", namesakes, KNOWN_ID, "--json").stdout.splitlines())
    assert (found["name"], found["known_id"], found["is_named"]) == ("Ida Clapper", KNOWN_ID, True)
    assert pairedrl_here("find", namesakes, "clapper").stdout.splitlines()[0].endswith(f", known id {KNOWN_ID}]")
    assert "the Voss inquiry (other, without a name)" in pairedrl_here("find", namesakes, "voss inquiry").stdout
    assert names(namesakes, "Tower") == ["Meta", "Voss Tower"] and names(namesakes, "tower") == ["Voss Tower"]


def test_an_older_run_says_how_to_upgrade_it():
    ended = pairedrl_here("find", Path(__file__).parents[1] / "fixtures/v1/run", "ames")
    assert ended.returncode == 1 and "`pairedrl compact` upgrades it" in ended.stderr


@pytest.mark.parametrize(
    "forms", ["ban bans banned", "fire fired firing", "rally rallies rallied", "pass passes passed"]
)
def test_a_word_for_an_event_fits_its_other_forms(forms):
    for word in forms.split():
        fits = Query((word,), inflected=True).fits(pa.array([*forms.split(), "bank", "firmed"]))
        assert [fit == Fit.WHOLE for fit in fits] == [True, True, True, False, False]


def test_one_slip_of_any_kind_is_forgiven_and_two_are_not():
    draw = random.Random(0)
    for _ in range(100):
        word = "".join(draw.sample(string.ascii_lowercase[:18], draw.randint(5, 12)))
        at = draw.randrange(len(word) - 1)
        before, one, other, after = word[:at], word[at], word[at + 1], word[at + 2 :]
        for middle in (other, other + one, "z" + other, one + "z" + other):
            fits = Query.of(before + middle + after).fits(pa.array([word.title(), f"Jo {word}", f"{word}xy"]))
            assert fits.tolist() == [Fit.TYPO, Fit.TYPO, Fit.NONE]
        assert Query.of(word).fits(pa.array([word.upper(), f"Jo {word}"])).tolist() == [Fit.WHOLE, Fit.WORDS]
