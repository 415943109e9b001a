"""From a run to sheets, from answers to labels, and from those to partly labelled documents."""

import json
import random
import re
from pathlib import Path

import pytest

from pairedrl import Resolver
from pairedrl.demo import FOLDER as DEMO
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError
from pairedrl.evaluation.sheets.convert import convert_sheets, label_files
from pairedrl.evaluation.sheets.sheet import file_content, read_sheets
from pairedrl.schema import Document
from pairedrl.storage import Location
from tests.builders import pairedrl_here
from tests.evaluation.sheets.made_up import random_sheet, written

LABELS = Path(__file__).parents[3] / "labels/events"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("sheets") / "run"
    documents = [
        each.model_copy(update={"meta": {"date": "2024-03-05"}}) for each in read_documents(DEMO / "test.jsonl")
    ]
    Resolver.load("lemma").resolve(documents, out=out, topics="given")
    return out


def stored(folder, sheets, articles, name="labels.jsonl"):
    (labels := folder / name).parent.mkdir(parents=True, exist_ok=True)
    labels.write_bytes(file_content(sheets, name))
    raw = [each.model_copy(update={"mentions": None}) for each in articles]
    return Location.of(labels), str(written(folder / "articles.jsonl", raw))


@pytest.mark.parametrize("seed", range(20))
def test_each_number_on_a_page_and_each_converted_mention_is_at_its_candidates_words(seed, tmp_path):
    articles, blank, page, sheet = random_sheet(random.Random(seed))
    assert re.findall(r"(\S+)\[(\d+)\]", page) == [(word, str(number)) for number, word in enumerate(blank.words)]
    labels, source = stored(tmp_path, [sheet], articles, "labels.jsonl.gz" if seed % 2 else "labels.jsonl")
    assert read_sheets(labels) == [sheet]
    documents = convert_sheets(labels, source).documents
    assert {(each.partly_labelled, each.gold_topic, each.meta["date"]) for each in documents} == {
        (True, "s", "2020-03-04")
    }
    mentions = {int(one.id): (each.text[one.start : one.end], one) for each in documents for one in each.mentions}
    kept = {number: word for number, word in enumerate(blank.words) if number not in sheet.junk + sheet.unsure}
    assert {number: word for number, (word, _) in mentions.items()} == kept
    for event in sheet.all_events:
        first = mentions[event.mentions[0]][1]
        assert [
            number for number, (_, one) in sorted(mentions.items()) if one.cluster == first.cluster
        ] == event.mentions
        assert [first.meta.get(key) for key in ("rank", "date", "who")] == [event.rank, event.date, event.who]
    for number, (_, one) in mentions.items():
        assert number in sheet.statuses.get(one.meta["status"], [number])


def test_a_users_way_from_a_run_to_a_score(run, tmp_path):
    def command(*arguments):
        ended = pairedrl_here(*arguments, cwd=tmp_path)
        assert ended.returncode == 0, ended.stderr
        return ended

    assert "sheet-01: 3 articles" in command("make-sheets", run, "--out", "sheets", "--size", 3, "--limit", 2).stdout
    page = (tmp_path / "sheets/sheet-01.txt").read_text()
    assert page.startswith("=== Article 1: Tuesday 2024-03-05, ostler-1 ===\nA woman robbed[0] the")
    robbery = re.search(r"heist\[(\d+)\]", page)[1]
    (tmp_path / "answers").mkdir()
    (tmp_path / "answers/sheet-01.txt").write_text(f"key | 2024-03-04 | - | the robbery | 0 {robbery}\nplanned: 1")
    checked = command("import-sheets", "sheets", "answers", "--show")
    assert f"robbed[0] heist[{robbery}]" in checked.stdout and "without an answer: 1" in checked.stderr
    for _ in range(2):
        assert "holds: 1" in command("import-sheets", "sheets", "answers", "--out", "labels.jsonl").stdout
    assert "robbed" not in (tmp_path / "labels.jsonl").read_text()
    for articles in run, DEMO / "test.jsonl":
        command("convert-sheets", "labels.jsonl", articles, "data")
        scores = json.loads(command("evaluate", "data/documents.jsonl", DEMO / "test.jsonl", "--json").stdout)
        assert scores["links"]["recall"] == scores["links"]["key_recall"] == 1 and "conll_f1" not in scores
    assert "partly labelled events" in command("evaluate", "data/documents.jsonl", run).stdout

    again = pairedrl_here("make-sheets", run, "--out", "sheets", "--labelled", "labels.jsonl", cwd=tmp_path)
    assert again.returncode == 1 and "is another sheet, which may have answers" in again.stderr
    command("make-sheets", run, "--out", "more", "--labelled", "labels.jsonl")
    assert "ostler" not in "".join(file.read_text() for file in (tmp_path / "more").glob("*.json"))
    (tmp_path / "answers/sheet-01.txt").write_text("junk: 0")
    clash = pairedrl_here("import-sheets", "more", "answers", "--out", "labels.jsonl", cwd=tmp_path)
    assert clash.returncode == 1 and "holds another sheet named 'sheet-01'" in clash.stderr


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("ostler-1\r\ncorvane-1\r\n\r\nostler-2\nostler-3\n", "sheet-02: 2 articles"),
        ("ostler-1\nostler-9", "ids.txt, line 2: the run has no article 'ostler-9'"),
        ("ostler-1\nostler-2\n\nostler-1", "line 4: 'ostler-1' is also on line 1"),
        ("ostler-1\n\nostler-2\nostler-3", "line 1: a sheet needs two articles"),
        ("\n", "lists no articles"),
    ],
)
def test_sheets_of_listed_articles(run, tmp_path, listed, message):
    (tmp_path / "ids.txt").write_bytes(listed.encode())
    ended = pairedrl_here("make-sheets", run, "--articles", "ids.txt", "--out", "sheets", cwd=tmp_path)
    assert message in ended.stdout + ended.stderr and (tmp_path / "sheets").exists() == (ended.returncode == 0)


def test_a_wrong_import_is_named_and_changes_no_file(run, tmp_path):
    pairedrl_here("make-sheets", run, "--out", "sheets", cwd=tmp_path)
    (tmp_path / "answers").mkdir()
    files = {"answers/sheet-01.txt": "junk: 0", "answers/sheet-02.txt": "\njunk: 999", "mine.jsonl": '{"text": "a"}'}
    for name, content in (files | {"other.txt": "junk: 0"}).items():
        (tmp_path / name).write_text(content)
    for answers, out, message in [
        ("answers", "labels.jsonl", "sheet-02.txt, line 2: there is no candidate 999"),
        ("sheets", "labels.jsonl", "is the sheet itself"),
        ("other.txt", "labels.jsonl", "has no sheet 'other'"),
        ("answers/sheet-01.txt", "mine.jsonl", "mine.jsonl, line 1: is not a sheet"),
        ("answers/sheet-01.txt", "labels.csv", "ends in .jsonl"),
    ]:
        ended = pairedrl_here("import-sheets", "sheets", answers, "--out", out, cwd=tmp_path)
        assert ended.returncode == 1 and message in ended.stderr
    assert not list(tmp_path.glob("labels*")) and (tmp_path / "mine.jsonl").read_text() == files["mine.jsonl"]


def test_a_changed_or_missing_article_is_an_error(tmp_path):
    (first, *others), _, _, sheet = random_sheet(random.Random(0))
    with pytest.raises(InputError, match="text of the article 's0' of the sheet 's' is not the one that was labelled"):
        convert_sheets(*stored(tmp_path, [sheet], [first.model_copy(update={"text": f" {first.text}"}), *others]))
    with pytest.raises(InputError, match="does not have the article 's0'"):
        convert_sheets(*stored(tmp_path, [sheet], others))


def test_a_folder_of_labels_gives_a_file_for_each_split_and_no_cluster_in_two_sheets(tmp_path):
    made = {name: random_sheet(random.Random(1), name) for name in ("train", "train-2", "dev-feed")}
    for name, (_, _, _, sheet) in made.items():
        articles = [article for each in made.values() for article in each[0]]
        stored(tmp_path, [sheet], articles, f"{name}/events.jsonl")
    splits = convert_sheets(Location.of(tmp_path), str(tmp_path)).splits  # The labels lie among the articles.
    assert {split: {each.gold_topic for each in its} for split, its in splits.items()} == {
        "train": {"train", "train-2"},
        "dev-feed": {"dev-feed"},
    }
    held = {(one.cluster, each.gold_topic) for each in splits["train"] for one in each.mentions if one.cluster}
    assert len(dict(held)) == len(held) > 0


def test_a_partly_labelled_document_needs_its_sheet():
    with pytest.raises(ValueError, match="needs a `gold_topic`"):
        Document(id="a", text="", partly_labelled=True)


def test_the_projects_labels_fit_their_articles_and_keep_dev_apart(public_data):
    corpus = convert_sheets(Location.of(LABELS), str(public_data / "news"))
    assert {split: len(each) for split, each in corpus.splits.items()} == {
        "train": 1208,
        "dev-feed": 47,
        "dev-world": 36,
    }
    assert list(corpus.notes) == ["candidates left out as unsure or junk"]
    dev = {
        each.id
        for name in ("feed", "world")
        for each in read_documents(public_data / f"news/dev-{name}/articles.jsonl.gz")
    }
    assert dev.isdisjoint(each.id for each in corpus.splits["train"])
    assert sum(len(read_sheets(file)) for _, file in label_files(Location.of(LABELS))) == 153
