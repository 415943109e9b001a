import itertools
import json
import shutil
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pairedrl import Resolver
from pairedrl.documents import inputs
from pairedrl.errors import ConfigError, InputError
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from tests.builders import DEMO, Interrupted, breaking, marked, pairedrl_here

LEMMA = Resolver.load("lemma")
FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRE, STORM = ([marked("a", f"A [{word}]."), marked("b", f"The [{word}].")] for word in ("fire", "storm"))
WITH_A_FAULT = {"documents": [*FIRE, {"id": "c"}], "input": {"skip_invalid": True}}
USERS = [
    "clusters/labels.xlsx",
    "clusters/x.parquet",
    "clusters/part-00007.parquet",
    "cluster_summary/notes/a.txt",
    "documents/mentions/part-0123456789abcdef.parquet",
    "documents/annotated-by-me/part-00000.parquet",
    "work/result/clusters/mine.csv",
    "work/ingest/notes.txt",
    "report.html",
    "set-aside.txt",
]


def outside_work(run):
    return {name for name in run.files() if not name.startswith(("work/", ".pairedrl/"))}


def assert_holds_only_its_result(run, word, others=()):
    opened = Run.open(run)
    assert set(opened.clusters()["text"].to_pylist()) == {word}
    assert outside_work(run) - set(others) == set(opened.file_names())


def test_repeating_a_job_restores_a_result_that_was_edited_in_place(tmp_path):
    whole = LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path).mentions
    file = next((tmp_path / "clusters").iterdir())
    pq.write_table(pq.read_table(file).slice(0, 2), file)
    assert LEMMA.resolve(DEMO / "test.jsonl", out=tmp_path).mentions == whole


def test_a_folder_with_only_a_users_subfolder_is_refused(root):
    (root / "clusters/x.parquet").write_bytes(b"mine")
    with pytest.raises(ConfigError, match="holds something else"):
        LEMMA.resolve(FIRE, out=root.uri)
    assert root.files() == ["clusters/x.parquet"]


def test_a_new_result_takes_the_old_ones_files_and_none_of_the_users(root, tmp_path, monkeypatch):
    LEMMA.resolve(FIRE, out=root.uri)
    for name in USERS:
        (root / name).write_bytes(b"mine\n")
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    (tmp_path / "storm.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in STORM + STORM))
    flags = ["--out", root.uri, "--model", "lemma", "--no-ray", "--skip-invalid", "--overwrite"]
    (root / "set-aside.txt").remove()
    ended = pairedrl_here("resolve", tmp_path / "storm.jsonl", *flags)
    (root / "set-aside.txt").write_bytes(b"mine\n")
    assert "labels.xlsx: is not part of the result" in ended.stderr and "report.html: is not as" in ended.stderr
    assert {(root / name).read_bytes() for name in USERS} == {b"mine\n"}
    assert_holds_only_its_result(root, "storm", USERS)
    assert (root / "work/ingest").files() == ["notes.txt"] and (root / "work/result").files() == ["clusters/mine.csv"]
    assert LEMMA.resolve(STORM, out=root.uri).set_aside == []
    assert (root / "set-aside.txt").read_bytes() == b"mine\n"


def test_the_parts_of_a_dry_run_and_of_a_run_without_its_work_go_too(tmp_path):
    run = tmp_path / "run"
    LEMMA.resolve(FIRE, out=run)
    for name in ("work", ".pairedrl"):
        shutil.rmtree(run / name)
    assert not pairedrl_here("resolve", DEMO / "test.jsonl", "--out", run, "--model", "lemma", "--dry-run").returncode
    LEMMA.resolve(STORM, out=run, overwrite=True)
    assert_holds_only_its_result(Location.of(run), "storm")


def test_a_users_file_under_a_name_that_the_result_needs_stops_the_job(tmp_path):
    assert not pairedrl_here(
        "resolve", DEMO / "test.jsonl", "--out", tmp_path, "--model", "lemma", "--dry-run"
    ).returncode
    (tmp_path / "clusters").mkdir()
    (tmp_path / "clusters/part-00000.parquet").write_text("mine")
    with pytest.raises(ConfigError, match="part-00000.parquet: PairedRL did not write this"):
        LEMMA.resolve(FIRE, out=tmp_path)
    assert (tmp_path / "clusters/part-00000.parquet").read_text() == "mine"
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(InputError, match="manifest.json: not the manifest of a run"):
        LEMMA.resolve(FIRE, out=tmp_path)
    assert (tmp_path / "manifest.json").read_text() == "{}"


def test_the_report_and_the_list_of_invalid_rows_go_only_while_unedited(root):
    LEMMA.resolve(**WITH_A_FAULT, out=root.uri).report((root / "report.html").uri)
    LEMMA.resolve(STORM, out=root.uri, overwrite=True)
    assert_holds_only_its_result(root, "storm")
    LEMMA.resolve(**WITH_A_FAULT, out=root.uri, overwrite=True).report((root / "report.html").uri)
    edited = {
        root / name: (root / name).read_bytes().replace(b"e", b"E", 1) for name in ("report.html", "set-aside.txt")
    }
    for file, content in edited.items():
        file.write_bytes(content)
    with pytest.raises(ConfigError, match="set-aside.txt: exists and was edited"):
        LEMMA.resolve(**WITH_A_FAULT, out=root.uri)
    LEMMA.resolve(STORM, out=root.uri, overwrite=True)
    assert {file: file.read_bytes() for file in edited} == edited


def test_a_run_of_format_1_loses_only_what_its_manifest_lists(tmp_path):
    run = shutil.copytree(FIXTURES / "v1/run", tmp_path / "run")
    shutil.copy(FIXTURES / "report-0.1.0.html", run / "report.html")
    [documents] = (run / "documents").iterdir()
    (documents / "notes.txt").touch()
    LEMMA.resolve(STORM, out=run, overwrite=True)
    assert_holds_only_its_result(Location.of(run), "storm", [f"documents/{documents.name}/notes.txt", "report.html"])
    assert (documents / "notes.txt").exists()
    assert (run / "report.html").read_bytes() == (FIXTURES / "report-0.1.0.html").read_bytes()


def test_after_a_crash_at_any_step_there_is_one_whole_result_or_none_and_the_job_resumes(root, monkeypatch):
    LEMMA.resolve(FIRE, out=root.uri)
    (root / "clusters/labels.xlsx").write_bytes(b"mine")
    for last in itertools.count(1, 1 if root.is_local else 6):
        with monkeypatch.context() as patch:
            steps = itertools.count()
            for name in ("remove_file", "rename", "duplicate_as", "write_json"):
                patch.setattr(Location, name, breaking(getattr(Location, name), steps, last))
            with suppress(Interrupted):
                LEMMA.resolve(STORM, out=root.uri, overwrite=True)
                break
        if (root / "manifest.json").exists():
            run = Run.open(root)
            [word] = set(run.clusters()["text"].to_pylist())
            assert [word in each.text for each in run.documents()] == [True, True]
            assert run.cluster_summary()["label"].to_pylist() == [word]
        else:
            with pytest.raises(InputError, match="unfinished"):
                Run.open(root)
        LEMMA.resolve(FIRE, out=root.uri, overwrite=True)
        assert_holds_only_its_result(root, "fire", ["clusters/labels.xlsx"])
    assert last > 10 and (root / "clusters/labels.xlsx").read_bytes() == b"mine"


def test_a_blank_document_that_no_detector_saw_still_has_no_mentions(tmp_path):
    LEMMA.resolve([marked("a", "A [fire]."), {"id": "blank", "text": " "}], out=tmp_path)
    [blank] = Run.open(tmp_path).documents(["blank"])
    assert (blank.sentences, blank.mentions) == ([], None)
