"""A run of format 5 that has been added to and corrected still opens, and can be changed. The fixtures never change."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pairedrl import Resolver, Result
from pairedrl.errors import InputError
from pairedrl.runs.run import Run
from tests.answers.news import told
from tests.builders import pairedrl_here
from tests.pipeline.invariants import assert_is_whole, ids, state

FIXTURE = Path(__file__).parent / "fixtures/v5"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE / "run", tmp_path / "run")


def with_nulls(entities):
    """Gives stored entities the columns that they lack."""
    return [row | {"is_named": None, "known_id": None} for row in entities]


NEW_OF_EVENTS = ["importance", "status", "first_reported", "roles", "date_mention"]


def events_with_nulls(events):
    return [row | dict.fromkeys(NEW_OF_EVENTS) for row in events]


def test_its_events_and_articles_are_exported_with_nulls_and_a_brief_says_how_to_upgrade(folder, tmp_path):
    for what, columns in {"events": NEW_OF_EVENTS, "articles": ["source", "url", "increment"]}.items():
        pairedrl_here("export", folder, file := tmp_path / f"{what}.csv", "--what", what).check_returncode()
        assert len(table := pd.read_csv(file)) and table[columns].isna().all(axis=None)
    ended = pairedrl_here("brief", folder)
    assert ended.returncode == 1 and "`pairedrl compact` upgrades it" in ended.stderr
    before = Result.open(folder).articles.drop_columns("increment")
    result = Result.open(folder).compact()
    assert result.articles.drop_columns("increment") == before and result.brief()
    assert set(result.articles["increment"].to_pylist()) == {0, 1}


def test_a_date_that_is_only_its_articles_is_not_shown_as_the_events_and_is_null_once_upgraded(newsroom):
    run = newsroom / "run"
    old = {row["cluster_id"]: row for row in Result.open(run).events.to_pylist() if row["date_source"] == "document"}
    assert "\nWithout a date:\n  reported 2023-06-12  " in pairedrl_here("find", run, "Ostrander").stdout
    events = Result.open(run).compact().events
    undated = [row for row in events.to_pylist() if row["cluster_id"] in old and row["date"] is None]
    assert len(undated) > 0.8 * len(old) and all(row["first_reported"] for row in undated)
    assert events["importance"].null_count == events["roles"].null_count == 0 < len(events["date_mention"].drop_null())


def test_its_entities_are_found_reported_and_exported_with_nulls_for_the_columns_that_they_lack(folder, tmp_path):
    [found] = map(json.loads, pairedrl_here("find", folder, "Jo Ames", "--json").stdout.splitlines())
    assert (found["name"], found["is_named"], found["known_id"]) == ("Jo Ames", None, None)
    assert pairedrl_here("find", folder, "ames").stdout.startswith("Jo Ames (person)")
    pairedrl_here("report", folder, "--out", tmp_path / "page.html").check_returncode()
    for suffix, read in {"csv": pd.read_csv, "parquet": pd.read_parquet}.items():
        pairedrl_here("export", folder, file := tmp_path / f"out.{suffix}", "--what", "entities").check_returncode()
        assert len(table := read(file)) and table[["is_named", "known_id"]].isna().all(axis=None)


def test_its_tables_open_and_it_takes_documents_and_gives_back_a_correction(folder):
    stored = json.loads((FIXTURE / "tables.json").read_text())
    assert state(folder) == [*stored[:2], with_nulls(stored[2]), stored[3], events_with_nulls(stored[4]), stored[5]]
    result = Result.open(folder).add([told("e", "{1Jo Ames/person} was [arrested].", topic="t")])
    assert result.find("detained")[0]["documents"] == 4
    assert result.correct(take_back=1).find("detained")[0]["documents"] == 1
    assert_is_whole(folder)


def test_the_topics_that_its_correction_joined_stay_one_through_later_commands(folder):
    result = Result.open(folder).add([told("e", "{1Jo Ames/person} was [detained].", topic="u")])
    result.correct([("e:m0", "", "leaves")]).remove("d").correct(take_back=result.corrections[-1].number)
    assert assert_is_whole(folder).brief(topic="u") == result.brief(topic="t") != []
    assert ids(result, "topic_id")["e:m1"] == "t" and result.find("detained")[0]["documents"] == 3
    assert ids(result.correct(take_back=1), "topic_id")["e:m1"] == "u" and assert_is_whole(folder)


@pytest.fixture
def newsroom(tmp_path):
    """The articles, and the run that version 0.2.0 made of them with the default model, added to and corrected."""
    return shutil.copytree(FIXTURE.with_name("v5-small"), tmp_path / "newsroom")


def test_a_run_of_the_default_model_opens_whole_and_takes_its_whole_folder_again(newsroom):
    stored, result = json.loads((newsroom / "tables.json").read_text()), Result.open(newsroom / "run")
    assert result.texts == stored.pop("texts") and len(result.corrections) == 3
    stored |= {"entities": with_nulls(stored["entities"]), "events": events_with_nulls(stored["events"])}
    assert {table: getattr(result, table).to_pylist() for table in stored} == stored
    (newsroom / "news/tuesday/2023-06-15-dam.txt").write_text("Police arrested Pavel Ostrander over the Harrow Dam.")
    ended = pairedrl_here("add", newsroom / "run", newsroom / "news/tuesday")
    assert "documents added: 1, which makes 7" in ended.stdout and "the run has them: 2" in ended.stdout
    assert "1 known documents, such as 'strike-deal.html', keep the text" in ended.stderr
    result = assert_is_whole(newsroom / "run")
    assert result.find("Pavel Ostrander")[0]["documents"] == 3 and len(result.corrections) == 3
    now = ids(result)
    for row in stored["mentions"]:
        assert now[f"{row['doc_id']}:{row['mention_id']}"] == result.current_id(row["cluster_id"])


def test_its_page_keeps_its_text_and_corrections_in_a_repeated_resolve_until_it_is_overwritten(newsroom):
    run, files = newsroom / "run", shutil.copytree(newsroom / "news/monday", newsroom / "all")
    shutil.copytree(newsroom / "news/tuesday", files, dirs_exist_ok=True)
    texts, settings = Result.open(run).texts, {"out": run, "passes_per_sentence": 0}
    result = Resolver.load("small-v2").resolve(files, **settings)
    assert result.texts == texts and "He thanked for her help" in texts["strike-deal.html"]
    assert len(result.corrections) == 3 and not any("not found again" in each for each in result.warnings)
    result = Resolver.load("small-v2").resolve(files, overwrite=True, **settings)
    assert "He thanked Ingrid Sohl for her help" in result.texts["strike-deal.html"]


def test_a_text_that_it_stored_garbled_is_known_when_it_is_decoded_rightly(folder):
    text = "Żołnierze wrócili."
    Result.open(folder).add([{"id": "pl", "text": text.encode("cp1250").decode("cp1252"), "mentions": []}])
    assert "1 known documents" in Result.open(folder).add([{"id": "pl", "text": text, "mentions": []}]).warnings[0]
    with pytest.raises(InputError, match="another text"):
        Result.open(folder).add([{"id": "pl", "text": "Żołnierze odeszli.", "mentions": []}])


def test_another_article_in_html_is_not_taken_for_one_that_it_stored(newsroom):
    run, other = newsroom / "run", "<p>Dockers ended their protest.</p>"
    with pytest.raises(InputError, match="another text"):
        Result.open(run).add([{"id": "2023-06-12-dam-wire.txt", "text": other}])
    same = "".join(f"<p>{each}</p>" for each in Result.open(run).texts["2023-06-12-dam-wire.txt"].split("\n\n"))
    assert "1 known documents" in Result.open(run).add([{"id": "2023-06-12-dam-wire.txt", "text": same}]).warnings[1]


def test_its_mentions_without_anchors_are_compacted_beside_new_ones(newsroom):
    result = Result.open(newsroom / "run").add([{"id": "new", "text": "Police arrested Ames. He was calm."}])
    mentions, texts = result.mentions, result.resolved_texts
    result = result.compact()
    assert result.mentions == mentions and result.resolved_texts == texts
    rows = Run.open(newsroom / "run").parts("mentions")[-1].read_table().to_pylist()
    anchored = {(row["doc_id"] == "new", row["anchor_start"] is not None) for row in rows}
    assert anchored == {(True, True), (False, False)}
    assert_is_whole(newsroom / "run")
