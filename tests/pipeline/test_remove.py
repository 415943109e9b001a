"""`remove` and `add --replace`: what leaves a run, what stays, and what is remembered."""

import json
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pairedrl import Resolver, Result
from pairedrl.errors import InputError, PairedRLError
from pairedrl.runs.run import Run
from tests.answers.news import told
from tests.builders import pairedrl_here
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
    words_in,
)
from tests.topics.feeds import feed, story, topics_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
SECRET = "quillfeather", "smuggled", "marmalade"
DOCUMENTS = [
    told("a", "{1Jo Quillfeather Ames/person} [smuggled] marmalade. She was [arrested].", topic="t", date="2024-03-01"),
    told("b", "{1Jo Ames/person} was [arrested].", topic="t", date="2024-03-02"),
    told("c", "{Ames/person} was [detained].", topic="t", date="2024-03"),
    told("d", "{Tom Bell/person} [spoke].", topic="u"),
]


@pytest.fixture
def run(tmp_path):
    LEMMA.resolve(DOCUMENTS, out=tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize("way", ["resolve", "add", "compact"])
def test_its_words_leave_every_file_and_the_rest_keeps_its_ids(root, way):
    result = LEMMA.resolve(DOCUMENTS if way == "resolve" else DOCUMENTS[3:], out=root.uri)
    for document in DOCUMENTS[:3]:
        result.add([document])
    result.correct([("a:m2", "c:m1", "same"), ("wording:smuggled", "b:m1", "belongs")])
    result = result.compact() if way == "compact" else result
    result.report((root / "report.html").uri)
    before, copy, since = ids(result), tables(result), result.increment
    assert all(any(word in words for words in words_in(root).values()) for word in SECRET)
    assert not result.remove("a").warnings
    assert_is_erased(root, SECRET)
    assert ids(assert_is_whole(root.uri)) == {name: id for name, id in before.items() if name[0] != "a"}
    assert result.find("Ames")[0]["entity_id"] == "entity:a:m0" and result.find("Ames")[0]["name"] == "Jo Ames"
    assert replayed(copy, result.changes(since)) == tables(result)
    later = ids(result.add([typed("e", "It was [smuggled].", topic="t")]))
    assert later["e:m0"] == later["b:m1"]


def only_in(texts, doc_id):
    """Returns the words of one document that no other has."""
    words = {id: set(re.findall(r"[^\W\d_]{5,}", f"{id} {text}".lower())) for id, text in texts.items()}
    return words.pop(doc_id).difference(*words.values(), re.findall(r"[^\W\d_]+", doc_id.lower()))


@pytest.mark.parametrize("fixture", ["v1", "v5", "v5-small"])
def test_a_run_of_an_earlier_version_is_upgraded_and_erased_with_its_working_files(fixture, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / fixture, tmp_path / "copy"))
    texts = {each.id: f"{each.text} {each.meta}" for each in Run.open("run").documents()}
    doc_id, mentions = max(texts, key=lambda id: len(only_in(texts, id))), ids(Result.open("run"))
    ended = pairedrl_here("remove", "run", doc_id, *(["--model", "model"] if fixture == "v1" else []))
    assert "documents removed: 1" in ended.stdout and "is not part of the run" not in ended.stderr
    LEMMA.resolve([typed("x", "[x]")], out=tmp_path / "other")
    ours = words_in(tmp_path / "other")  # Any run has these.
    assert_is_erased("run", only_in(texts, doc_id).difference(*ours.values()))
    assert ids(assert_is_whole("run")) == {
        name: id for name, id in mentions.items() if name.rpartition(":")[0] != doc_id
    }


def test_vectors_and_paired_scores_leave_with_their_mentions(tmp_path, tiny_model, random_reader):
    settings = {"reader": random_reader.name, "candidates": "doubtful", "passes_per_sentence": 8, "out": tmp_path}
    result = Resolver.load(tiny_model.name).resolve(DOCUMENTS[:2], **settings).add(DOCUMENTS[2:])

    def keys(table, *columns):
        parts = Run.open(tmp_path).parts(table)
        return {key for part in parts for column in columns for key in part.read_table()[column].to_pylist()}

    before, scored = keys("mentions", "key"), keys("edges", "left", "right")
    result.remove("a")
    gone = before - keys("mentions", "key")
    assert (
        len(gone) == 3 and gone & scored and keys("edges", "left", "right") <= keys("vectors", "key") == before - gone
    )
    assert result.explain("b:m1", "c:m1") and assert_is_whole(tmp_path)


def test_the_files_of_killed_jobs_go_and_those_of_the_user_are_named(run):
    stored = Run.open(run).parts("documents")[0]
    strays = (
        f"documents/documents/part-{'0' * 16}.parquet",
        f"documents/mentions/.part-{'1' * 16}.parquet.{'2' * 32}.tmp",
    )
    for name in (*strays, f"work/adding/given-{'3' * 16}/documents/part-4.parquet", "work/logs/20240301-120000.log"):
        stored.copy_to(Run.open(run).location / name)
    pairedrl_here("export", run, run / "all.csv").check_returncode()
    pairedrl_here("report", run).check_returncode()
    for name in ("report.html", "work/notes.txt"):
        with (run / name).open("a") as file:
            file.write("mine")
    warnings = Result.open(run).remove("a").warnings
    assert [each.partition(": ")[0] for each in warnings] == [
        str(run / name) for name in ("all.csv", "report.html", "work/notes.txt")
    ]
    for each in warnings:
        Path(each.partition(": ")[0]).unlink()
    assert_is_erased(run, SECRET)


def test_what_was_removed_stays_out_until_it_is_replaced(run, tmp_path):
    (file := tmp_path / "all.jsonl").write_text("".join(json.dumps(each) + "\n" for each in DOCUMENTS))
    assert "documents removed: 1, which leaves 3" in pairedrl_here("remove", run, "a").stdout
    before = state(run)
    assert "removed already: 1" in pairedrl_here("remove", run, "a").stdout
    assert "skipped, since they were removed: 1" in pairedrl_here("add", run, file).stdout
    assert state(run) == before and Result.open(run).increment == 1
    for overwrite in (False, True):
        again = LEMMA.resolve(DOCUMENTS, out=run, overwrite=overwrite)
        assert "such as 'a', stay out" in again.warnings[0] and "a" not in again.texts
        assert_is_erased(run, SECRET)
    assert "now brought back: 1" in pairedrl_here("add", run, file, "--replace").stdout
    assert ids(assert_is_whole(run))["a:m2"] == ids(again)["b:m1"]


def test_a_date_removes_what_is_wholly_before_it(run):
    ended = pairedrl_here("remove", run, "--before", "2024-03-02")
    assert "kept, since they have no date: 1" in ended.stdout and [*Result.open(run).texts] == ["b", "c", "d"]
    assert [*Result.open(run).remove(before="2024-03-31").texts] == ["c", "d"]
    assert [*LEMMA.remove(run, before="2024-04-01").texts] == ["d"] and Run.open(run).manifest.dated == 0
    assert "is no day of the calendar" in pairedrl_here("remove", run, "--before", "3/4/24").stderr


def test_an_unknown_id_is_named_and_nothing_is_removed(run, tmp_path):
    before = state(run)
    (tmp_path / "ids.txt").write_text("a\n\nA\nz\n")
    error = pairedrl_here("remove", run, "--ids", tmp_path / "ids.txt").stderr
    assert "ids.txt, line 3: the run has no document 'A', nor 1 more" in error
    with pytest.raises(InputError, match="has no document 'z'"):
        Result.open(run).remove(["a", "z"])
    assert state(run) == before and "give a DOC_ID" in pairedrl_here("remove", run).stderr


def test_a_run_that_has_lost_every_document_takes_new_ones(run, tmp_path):
    result = Result.open(run).remove(list("abcd"))
    assert not any(state(run)) and not result.find("Ames") and not result.brief()
    result.compact().report(tmp_path / "empty.html")
    assert len(result.add([typed("e", "{Jo Ames/person} [spoke].")]).mentions) == 2 and assert_is_whole(run)


def test_an_open_result_must_be_opened_again(run):
    opened = Result.open(run)
    Result.open(run).remove("a")
    with pytest.raises(InputError, match="open it again"):
        len(opened.mentions)


def test_a_merge_outlasts_the_mentions_that_it_named_and_can_still_be_taken_back(run):
    result = Result.open(run).correct([("a:m2", "c:m1", "same"), ("a:m1", "d:m1", "different")])
    assert "have ended, since nothing is left of what they named: 2" in result.remove("a").warnings[0]
    [standing] = result.correct([("b:m0", "c:m0", "same")]).corrections[:1]
    assert (standing.first.name, result.corrections[1].number) == ("b:m1", 3) and ids(result)["b:m1"] == ids(result)[
        "c:m1"
    ]
    assert frozenset({"c:m1"}) in groups(result.correct(take_back=1))


def test_a_wording_is_obeyed_after_all_the_articles_of_its_time_have_gone(tmp_path):
    def day(name, text="{the White House/organization} {the White House/organization} {the House/organization}"):
        return [typed(name, text, topic="t")]

    result = LEMMA.resolve(day("a"), out=tmp_path).correct([("wording:the House", "a:m0", "leaves")])
    house = ids(result, "entity_id")["a:m2"]
    result.add(day("b", "{the White House/organization}")).remove("a").add(day("c")).remove("b").add(day("d"))
    assert set(ids(result, "entity_id").values()) == {"entity:a:m0", house}
    assert frozenset({"c:m2", "d:m2"}) in groups(assert_is_whole(tmp_path), "entity_id")


def test_a_new_version_keeps_the_corrections_and_ids_of_the_mentions_that_are_still_there(run):
    result = Result.open(run).correct([("a:m2", "c:m1", "same"), ("a:m0", "d:m0", "belongs")])
    text = "A [fire]! {Tom Voss/person} said so. {1Jo Quillfeather Ames/person} [smuggled] jam. She was [arrested]."
    new = told("a", text, topic="t", date="2024-03-01")
    with pytest.raises(InputError, match="another text; .* --replace"):
        result.add([new])
    now = ids(LEMMA.add(result, [new, DOCUMENTS[1]], replace=True))
    assert [(each.first.name, each.second.name) for each in result.corrections] == [("a:m4", "c:m1"), ("a:m2", "d:m0")]
    assert now["a:m4"] == now["b:m1"] == now["c:m1"] and result.current_id("a:m1") == now["a:m3"]
    entities = ids(assert_is_whole(run), "entity_id")
    assert (
        entities["a:m2"] == entities["d:m0"]
        and len({now[name] for name in ("a:m0", "a:m1", "a:m2", "a:m3", "b:m0")}) == 5
    )
    assert_is_erased(run, ["marmalade"])


def test_a_new_title_or_date_is_a_new_version_too(run):
    result = Result.open(run).add(
        [DOCUMENTS[1] | {"title": "Held"}, DOCUMENTS[3] | {"date": "2024-03-09"}], replace=True
    )
    articles = {row["doc_id"]: row for row in result.articles.to_pylist()}
    assert (articles["b"]["title"], articles["d"]["date"], articles["a"]["increment"]) == ("Held", "2024-03-09", 0)
    assert result.add([DOCUMENTS[1] | {"title": "Held", "fetched": 7}], replace=True).increment == 1


def test_a_topic_that_is_named_after_a_document_is_not_joined_by_its_unrelated_successors(tmp_path):
    result = LEMMA.resolve(feed([3] * 30), out=tmp_path)
    for number in (100, 101):
        first, second = story(number, 2)
        result.add([first | {"id": "s0-0"}, second], replace=True)
    topics = topics_of(assert_is_whole(tmp_path))
    assert [topics[name] for name in ("s0-1", "s100-1", "s101-1")] == [
        "s0-0",
        "predicted s0-0",
        "predicted predicted s0-0",
    ]


def test_a_mark_that_was_saved_before_its_document_was_replaced_is_refused(run, tmp_path):
    (file := tmp_path / "marks.csv").write_text(
        "first,second,relation,first_text,second_text\nd:m0,,leaves,Tom Bell,\n"
    )
    result = Result.open(run).add([typed("d", "{Ann Voss/person} met {Tom Bell/person}.", topic="u")], replace=True)
    with pytest.raises(
        InputError, match="line 2: d:m0 was 'Tom Bell', but is 'Ann Voss' since its document was replaced"
    ):
        result.correct(file)


def test_no_mention_stands_in_for_one_that_it_was_called_different_from(tmp_path):
    documents = [
        typed(name, f"{{Voss/person}} {{{other}/person}}", topic="t") for name, other in (("a", "Lee"), ("b", "Kent"))
    ]
    result = LEMMA.resolve(documents, out=tmp_path).correct(
        [("b:m0", "a:m0", "different"), ("b:m0", "b:m1", "belongs")]
    )
    assert not result.remove("b").corrections and len(result.correct([("a:m0", "a:m1", "same")]).entities) == 1


def test_a_name_that_a_new_version_has_made_ambiguous_must_say_what_it_is(tmp_path):
    result = LEMMA.resolve(
        [typed(name, text, topic="t") for name, text in zip("abc", ("[fire]", "[fire]", "[blaze]"), strict=True)],
        out=tmp_path,
    )
    result.add([typed("a", "[vote] after the [fire]", topic="t")], replace=True)
    with pytest.raises(InputError, match="both the mention 'vote' and the id of the event 'fire'"):
        result.correct([("c:m0", "a:m0", "belongs")])
    assert ids(result.correct([("c:m0", "event:a:m0", "belongs")]))["c:m0"] == "a:m0"
    assert ids(result.correct([("c:m0", "mention:a:m0", "belongs")]))["c:m0"] == "a:m0@1"


def test_an_add_that_fails_leaves_no_copy_of_a_removed_document(run):
    result = Result.open(run).remove("a")
    with pytest.raises(PairedRLError, match="max_topic_mentions"):
        result.add([*DOCUMENTS, DOCUMENTS[1] | {"id": "e"}], max_topic_mentions=1)
    assert not any("Quillfeather" in str(pq.read_table(each).to_pylist()) for each in run.rglob("*.parquet"))


def test_taking_a_merge_back_restores_ids_whose_documents_have_gone(tmp_path):
    def day(name):
        return [typed(name, "{Jo Ames/person} {Tom Bell/person} [fire] [vote]", topic="t")]

    result = LEMMA.resolve(day("a"), out=tmp_path).add(day("b")).remove("a")
    before = ids(result), ids(result, "entity_id")
    result.correct([("b:m0", "b:m1", "same"), ("b:m2", "b:m3", "same")]).correct(take_back=[1, 2])
    assert (ids(result), ids(result, "entity_id")) == before and not len(result.aliases)
