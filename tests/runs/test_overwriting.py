"""`export` and `report` never replace an input, and replace only their own output unasked."""

import json
import shutil
from pathlib import Path

import pytest

from pairedrl import Resolver, Result
from pairedrl.answers.export.files import SUFFIXES, export_run
from pairedrl.errors import ConfigError
from tests.builders import marked, pairedrl_here

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEWS = "".join(json.dumps(marked(name, f"A [fire] and a [{word}].")) + "\n" for name, word in ("ax", "by"))


@pytest.fixture
def project(tmp_path):
    """A run of `articles/`, made with relative names."""
    (tmp_path / "articles").mkdir()
    for name in ("articles/news.jsonl", "gold.jsonl"):
        (tmp_path / name).write_text(NEWS)
    (tmp_path / "topics.csv").write_text("doc_id,topic\na,1\nb,1\n")
    flags = ["--out", "run", "--model", "lemma", "--topics-file", "topics.csv"]
    assert not pairedrl_here("resolve", "articles", *flags, cwd=tmp_path).returncode
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_no_spelling_of_an_input_is_overwritten_from_any_directory(project):
    (project / "link.jsonl").symlink_to("articles/news.jsonl")
    (project / "hard.jsonl").hardlink_to(project / "articles/news.jsonl")
    (project / "alias").symlink_to("articles")
    before = contents(project)
    inputs = ["articles/news.jsonl", "run/../articles/./news.jsonl", "alias/news.jsonl", "link.jsonl", "hard.jsonl"]
    of_run = ["run/manifest.json", "run/clusters/part-00000.parquet", "run/work/made-by-pairedrl"]
    commands = [["export", "../run", f"../{name}"] for name in [*inputs, "topics.csv"]]
    commands += [
        ["report", "../run", "--gold", "../gold.jsonl", "--out", f"../{name}"] for name in ["gold.jsonl", *of_run]
    ]
    for command in commands:
        ended = pairedrl_here(*command, "--overwrite", cwd=project / "articles")
        assert ended.returncode and "is one of the inputs" in ended.stderr, command
    assert contents(project) == before


def test_an_export_that_a_run_has_read_is_that_runs_input(project):
    export_run(project / "run", file := project / "out.jsonl")
    result = Resolver.load("lemma").resolve(file, out=project / "again")
    with pytest.raises(ConfigError, match="is one of the inputs"):
        export_run(project / "again", file, overwrite=True)
    with pytest.raises(ConfigError, match="is one of the inputs"):
        result.report(file, overwrite=True)


def test_an_input_in_a_bucket_is_not_overwritten(root):
    (root / "articles/news.jsonl").write_bytes(NEWS.encode())
    assert not pairedrl_here(
        "resolve", (root / "articles").uri, "--out", (root / "run").uri, "--model", "lemma"
    ).returncode
    with pytest.raises(ConfigError, match="is one of the inputs"):
        export_run(root / "run", root / "articles/news.jsonl", overwrite=True)
    for _ in range(2):
        assert export_run(root / "run", root / "articles/out.jsonl").mentions == 4


@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in SUFFIXES), "out.html"])
def test_own_output_is_replaced_freely_and_any_other_file_on_request(project, name):
    file, command = project / name, ["report", "run", "--out", name] if "html" in name else ["export", "run", name]
    file.write_text(NEWS)
    assert "--overwrite" in pairedrl_here(*command, cwd=project).stderr and file.read_text() == NEWS
    assert not pairedrl_here(*command, "--overwrite", cwd=project).returncode
    Resolver.load("lemma").resolve([marked("c", "A [storm].")], out=project / "run", overwrite=True)
    assert pairedrl_here(*command, cwd=project).stderr == "" and "storm" in file.read_text()
    file.write_bytes(file.read_bytes().replace(b"storm", b"Storm"))
    assert "was edited" in pairedrl_here(*command, cwd=project).stderr and "Storm" in file.read_text()


@pytest.mark.parametrize("name", [*(f"v1/expected/export{suffix}" for suffix in SUFFIXES), "report-0.1.0.html"])
def test_what_the_first_release_wrote_is_replaced_only_on_request(project, name):
    file, released = Path(shutil.copy(FIXTURES / name, project)), (FIXTURES / name).read_bytes()
    command = ["report", project / "run", "--out", file] if "html" in name else ["export", project / "run", file]
    assert "--overwrite" in pairedrl_here(*command).stderr and file.read_bytes() == released
    assert not pairedrl_here(*command, "--overwrite").returncode and "fire" in file.read_text()


def test_a_moved_report_is_replaced_unless_it_was_edited(project):
    assert not pairedrl_here("report", "run", cwd=project).returncode
    page = (project / "run/report.html").read_bytes()
    for name, content in {"moved": page, "edited": page.replace(b"fire", b"Fire"), "longer": page + b"<p>"}.items():
        (file := project / f"{name}.html").write_bytes(content)
        ended = pairedrl_here("report", "run", "--out", file, "--clusters", "1", cwd=project)
        assert (ended.stderr == "", file.read_bytes() != content) == (name == "moved",) * 2


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_export_that_has_lost_its_record_is_replaced_only_on_request(tmp_path, name):
    Resolver.load("lemma").resolve([{"id": "a", "text": "Hm.", "mentions": []}], out=tmp_path / "run")
    export_run(tmp_path / "run", tmp_path / name)
    shutil.rmtree(tmp_path / ".pairedrl")
    with pytest.raises(ConfigError, match="is not our export; give --overwrite"):
        export_run(tmp_path / "run", tmp_path / name)
    assert export_run(tmp_path / "run", tmp_path / name, overwrite=True).documents == 1


def test_the_input_of_a_run_of_format_1_is_not_overwritten(tmp_path):
    folder = shutil.copytree(FIXTURES / "v1", tmp_path / "v1")
    for command in (["export", "run", "documents.jsonl"], ["report", "run", "--out", "model/model.json"]):
        assert "is one of the inputs" in pairedrl_here(*command, "--overwrite", cwd=folder).stderr


@pytest.mark.parametrize("is_moved", [False, True])
def test_the_inputs_of_a_copied_or_moved_project_are_not_overwritten(project, tmp_path_factory, is_moved):
    (project / "later.jsonl").write_text(json.dumps(marked("c", "A [storm].")) + "\n")
    (project / "more.csv").write_text("body,mentions\nCalm.,[]\n")
    for arguments in (["later.jsonl"], ["more.csv", "--text-column", "body"]):
        assert not pairedrl_here("add", "run", *arguments, cwd=project).returncode
    copy = Path((shutil.move if is_moved else shutil.copytree)(project, tmp_path_factory.mktemp("other") / "copy"))
    with (copy / "later.jsonl").open("a") as later:
        later.write(json.dumps(marked("d", "A [flood].")) + "\n")
    (copy / "link.jsonl").symlink_to("later.jsonl")
    before = contents(copy)
    for name in ("articles/news.jsonl", "later.jsonl", "more.csv", "topics.csv", "link.jsonl"):
        assert "is one of the inputs" in pairedrl_here("export", "run", name, "--overwrite", cwd=copy).stderr
    with pytest.raises(ConfigError, match="is one of the inputs"):
        export_run(copy / "run", copy / "articles/news.jsonl", overwrite=True)
    assert contents(copy) == before
    for name in ("news.jsonl", "news.jsonl", "articles/out.jsonl", "articles/out.jsonl"):
        assert export_run(copy / "run", copy / name).documents == 4


@pytest.mark.parametrize("command", [["export", "run", "latest.csv"], ["report", "run", "--out", "latest.csv"]])
def test_an_output_onto_a_symbolic_link_is_written_to_its_target(project, command):
    link, target = project / "latest.csv", project / "site/monday.csv"
    link.symlink_to("site/monday.csv")
    assert not pairedrl_here(*command, cwd=project).returncode and "fire" in target.read_text()
    Result.open(project / "run").add([marked("c", "A [storm].")])
    assert not pairedrl_here(*command, cwd=project).returncode and "storm" in target.read_text()
    target.write_text("mine")
    assert "--overwrite" in pairedrl_here(*command, cwd=project).stderr and target.read_text() == "mine"
    assert link.is_symlink()
