"""`resolve` drops no stored document unasked, and a run keeps the settings with which it read its input."""

import json
import shutil
from pathlib import Path

import pytest
import trafilatura

from pairedrl import Result
from pairedrl.documents import inputs
from pairedrl.errors import InputError, PairedRLError
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import marked, pairedrl_here
from tests.pipeline.invariants import LEMMA, assert_is_whole

MONDAY = [marked("a", "A [fire] broke out."), marked("b", "The [fire] spread.")]
TUESDAY = [marked("c", "The [fire] is out.")]
PAGE = "<html><body><article><h1>Fire</h1><p>A fire broke out at {} on Monday.</p></article>{}</body></html>"


def saved(file, documents):
    file.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return file


def contents(folder, but=()):
    return {name: (folder / name).read_bytes() for name in Location.of(folder).files() if not name.startswith(but)}


def resolve(source, run, *flags):
    return pairedrl_here("resolve", source, "--out", run, "--model", "lemma", "--no-ray", *flags)


@pytest.fixture
def run(tmp_path):
    LEMMA.resolve(MONDAY, out=tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        (TUESDAY, "drop 2 of the run's 2 documents, since the input lacks 2, such as 'a'"),
        ([], "drop 2 of the run's 2 documents"),
        (MONDAY[:1] + TUESDAY, "drop 1 of the run's 2 documents, since the input lacks 1, such as 'b'"),
        ([MONDAY[0], TUESDAY[0] | {"id": "b"}], "drop 1 of the run's 2 documents, since the input has another text"),
    ],
    ids=["typed for add", "empty download", "cut download", "ids that start again"],
)
def test_a_resolve_that_would_drop_documents_is_refused(run, tmp_path, monkeypatch, documents, cause, is_large):
    if is_large:
        monkeypatch.setattr(inputs, "HELD_BYTES", -1)
    logs = ("work/logs/",) if is_large else ()
    file, before = saved(tmp_path / "new.jsonl", documents), contents(run, logs)
    ended = resolve(file, run)
    assert ended.returncode == 1 and all(each in ended.stderr for each in (cause, "`pairedrl add`", "--overwrite"))
    assert contents(run, logs) == before
    assert f"it would be refused: {run}: this would {cause}" in resolve(file, run, "--dry-run").stdout
    assert list(Result.open(run).texts) == ["a", "b"]
    assert not resolve(file, run, "--overwrite").returncode
    assert Result.open(run).texts == {each["id"]: each["text"] for each in documents}


def test_added_documents_stay_until_an_input_has_had_them_and_are_then_protected_like_its_others(run):
    Result.open(run).add(TUESDAY)
    assert set(LEMMA.resolve(MONDAY, out=run).texts) == set("abc")
    with pytest.raises(InputError, match="drop 1 of the run's 3 documents, since the input has another text for 1"):
        LEMMA.resolve([*MONDAY, marked("c", "A [storm].")], out=run)
    LEMMA.resolve(MONDAY + TUESDAY, out=run)
    with pytest.raises(InputError, match="drop 1 of the run's 3 documents, since the input lacks 1, such as 'c'"):
        LEMMA.resolve(MONDAY, out=run)
    assert set(assert_is_whole(run).texts) == set("abc")


def test_a_damaged_run_is_mended_by_its_own_input_and_not_replaced_by_another(run):
    for part in (*Run.open(run).parts("index"), *Run.open(run).parts("documents")):
        part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(PairedRLError, match="cannot read .*index"):
        LEMMA.resolve(TUESDAY, out=run)
    assert set(LEMMA.resolve(MONDAY, out=run).texts) == set("ab") and assert_is_whole(run)


def test_a_run_of_format_1_is_protected_too(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "fixtures/v1/run", tmp_path / "run")
    with pytest.raises(InputError, match="drop 13 of the run's 13 documents"):
        LEMMA.resolve(MONDAY, out=run)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "is not valid JSON"),
        (lambda text: "", "is not valid JSON"),
        (lambda text: "[]", "not the manifest of a run"),
        (lambda text: json.dumps(json.loads(text) | {"format": 99}), "has format 99; upgrade pairedrl"),
    ],
    ids=["cut", "empty", "other", "newer"],
)
def test_a_manifest_that_cannot_be_read_is_not_taken_for_an_empty_folder(run, damage, cause, overwrite):
    Result.open(run).add(TUESDAY).correct([("a:m0", "c:m0", "different")])
    (run / "manifest.json").write_text(damage((run / "manifest.json").read_text()))
    before = contents(run)
    with pytest.raises(PairedRLError, match=cause):
        LEMMA.resolve(MONDAY, out=run, overwrite=overwrite)
    assert contents(run) == before


def test_a_repeated_resolve_reads_its_input_as_the_first_did(tmp_path):
    row = {"key": "a", "body": "A fire.", "day": "03/10/2019", "mentions": MONDAY[0]["mentions"]}
    file, run = saved(tmp_path / "news.jsonl", [row]), tmp_path / "run"

    def dates(*flags, source=file):
        assert not resolve(source, run, *flags).returncode
        return Run.open(run).headings()["date"].to_pylist()

    columns = ["--text-column", "body", "--id-column", "key", "--date-column", "day"]
    assert dates(*columns, "--set", "input.date_order=dmy") == ["2019-10-03"]
    assert dates("--threshold", "0.4") == dates("--overwrite") == ["2019-10-03"]
    (tmp_path / "moved").mkdir()
    assert dates("--overwrite", source=shutil.copy(file, tmp_path / "moved")) == ["2019-10-03"]
    assert dates("--set", "input.date_order=mdy") == dates() == ["2019-03-10"]
    assert dates("--set", "input.date_column=null") == [None]
    assert dates("--overwrite", source=saved(tmp_path / "other.jsonl", MONDAY[:1])) == [None]


@pytest.mark.parametrize("content", [None, "", "[]", '{"status": "ok", "totalResults": 0, "articles": []}'])
def test_a_day_without_news_adds_nothing_and_is_no_error(run, tmp_path, content):
    (tmp_path / "today").mkdir()
    if content is not None:
        (tmp_path / "today/reply.json").write_text(content)
    before, ended = Run.open(run), pairedrl_here("add", run, tmp_path / "today")
    assert (ended.returncode, Run.open(run)) == (0, before) and "documents added: 0, which makes 2" in ended.stdout


def test_a_page_is_known_by_its_text_or_by_its_markup(tmp_path, random_reader, monkeypatch):
    (pages := tmp_path / "pages").mkdir()
    (pages / "fire.html").write_text(PAGE.format("the mill", ""))
    result = LEMMA.resolve(pages, out=tmp_path / "run", reader=random_reader.name)
    texts = result.texts
    with monkeypatch.context() as patch:  # As when the extractor's library has been upgraded.
        patch.setattr(trafilatura, "extract", lambda *given, **options: "<p>A fire broke out.</p>")
        assert "1 known documents, such as 'fire.html', keep the text" in result.add(pages).warnings[0]
        assert LEMMA.resolve(pages, out=tmp_path / "run", reader=random_reader.name).texts == texts
    (pages / "fire.html").write_text(PAGE.format("the mill", "<script>var advertisement = 2</script>"))
    assert Result.open(tmp_path / "run").add(pages).warnings == []
    (pages / "fire.html").write_text(PAGE.format("the school", ""))
    with pytest.raises(InputError, match="the run has this id with another text"):
        Result.open(tmp_path / "run").add(pages)


def test_the_summaries_count_the_documents_that_have_a_date(tmp_path):
    dates = ["2019-10-03", "03/10/2019", "soon", None, "25/10/2019", "04/10/2019", "never"]
    rows = [marked(str(number), "A [fire].", published=date) for number, date in enumerate(dates)]
    first, run = saved(tmp_path / "first.jsonl", rows[:4]), tmp_path / "run"
    assert "with a date: 1 of 4\n" in resolve(first, run, "--dry-run").stdout
    assert "with a date: 1 of 4\n" in resolve(first, run).stdout
    assert "with a date: 2 of 3\n" in pairedrl_here("add", run, saved(tmp_path / "later.jsonl", rows[4:])).stdout
    assert "with a date: 4 of 7\n" in resolve(first, run, "--set", "input.date_order=dmy").stdout
    assert Run.open(run).headings()["date"].null_count == 3
    assert "0 of 2; --date-column" in resolve(saved(first, MONDAY), tmp_path / "other").stdout
