"""What is deleted and replaced, on a disk, on S3 and on Google's storage; and that nothing else does either."""

import ast
from pathlib import Path

import pytest

import pairedrl
from pairedrl.errors import ConfigError
from pairedrl.storage import Location
from pairedrl.storage.owned import Inventory, Outputs, discard

HEX = "0123456789abcdef" * 2


def fill(folder, *names):
    for name in names:
        (folder / name).write_bytes(name.encode())


def test_only_working_files_are_discarded(root):
    ours = [f"ingest/{HEX}/ids/piece-00001.arrows", f"ingest/{HEX}/lines/.0-0.parquet.{HEX}.tmp", "status.json"]
    theirs = ["ingest/notes.txt", f"ingest/{HEX}/ids/mine.parquet", "ingested/part-00000.parquet", "status.json.bak"]
    fill(root, *ours, *theirs, "checkpoints/step-00000004/state.json")
    discard(root, root / "checkpoints")
    assert not (root / "checkpoints").exists()
    discard(root, root)
    assert root.files() == sorted(theirs)


def test_discarding_follows_no_link(tmp_path):
    work = Location.of(tmp_path / "training")
    fill(Location.of(tmp_path), "kept/state.json", "training/checkpoints/step-00000002/state.json")
    (tmp_path / "training/checkpoints/step-00000001").symlink_to(tmp_path / "kept")
    discard(work, work / "checkpoints/step-00000001")
    discard(work, work / "checkpoints")
    assert (tmp_path / "kept/state.json").exists() and work.files() == ["checkpoints/step-00000001"]


def test_a_manifest_cannot_list_a_file_outside_its_folder(tmp_path):
    fill(Location.of(tmp_path), "precious", "run/old")
    Inventory(Location.of(tmp_path / "run"), ["../precious", str(tmp_path / "precious"), "old"]).keep_only([], {})
    assert (tmp_path / "precious").exists() and not (tmp_path / "run/old").exists()


def test_only_the_same_makers_unedited_output_is_replaced_freely(root):
    for content in (b"first", b"second"):
        Outputs(root, "export").write({"a": [content]})
    with pytest.raises(ConfigError, match=f"{root}/a: exists and is not our report; give --overwrite"):
        Outputs(root, "report", False).write({"a": [b"page"]})
    assert (root / "a").read_bytes() == b"second"
    (root / "a").write_bytes(b"SECOND")
    with pytest.raises(ConfigError, match="was edited after PairedRL wrote it; move it away"):
        Outputs(root, "export").write({"a": [b"third"]})
    assert not Outputs(root, "export").remove("a") and (root / "a").read_bytes() == b"SECOND"
    Outputs(root, "export", True).write({"a": [b"third"]})
    assert Outputs(root, "export").remove("a") and root.files() == []


def test_one_refused_file_keeps_all_from_being_written(root):
    fill(root, "b")
    with pytest.raises(ConfigError, match="b: exists"):
        Outputs(root, "download").write({name: [b"new"] for name in "abc"})
    assert root.files() == ["b"]
    Outputs(root, "download").write({"a": [b"new"], "b": [b"b"]})
    assert (root / "a").read_bytes() == b"new"


def test_a_file_that_only_resembles_ours_is_kept_as_a_copy(root):
    fill(root, "a")
    (outputs := Outputs(root, "export", resembles=lambda file: True)).write({"a": [b"new"]})
    [copy] = [root / name for name in root.files() if name.endswith(".kept")]
    assert (copy.read_bytes(), (root / "a").read_bytes()) == (b"a", b"new") and str(copy) in outputs.notes[0]


def test_an_empty_file_is_replaced_but_never_deleted(root):
    (root / "a").write_bytes(b"")
    assert not Outputs(root, "export").remove("a")
    Outputs(root, "export").write({"a": [b"new"]})
    assert (root / "a").read_bytes() == b"new"


def test_an_output_is_written_where_its_record_cannot_be(tmp_path):
    (tmp_path / ".pairedrl").write_text("not a folder")
    (outputs := Outputs(Location.of(tmp_path), "export")).write({"a": [b"new"]})
    assert (tmp_path / "a").read_bytes() == b"new" and "without a record" in outputs.notes[0]


def test_an_input_or_a_folder_is_never_replaced(root):
    fill(root, "a", "folder/b")
    outputs = Outputs(root, "export", True, lambda: [root / "folder/../a"])
    for name, cause in (("a", "is one of the inputs"), ("folder", "is not a plain file")):
        with pytest.raises(ConfigError, match=cause):
            outputs.write({name: [b"new"]})
    assert root.files() == ["a", "folder/b"] and (root / "a").read_bytes() == b"a"


DELETING = {"rmtree", "unlink", "rmdir", "removedirs", "rename", "renames", "move", "duplicate_as"}
DELETING |= {"remove_file", "remove_empty_folders", "delete_file", "delete_dir", "delete_dir_contents"}
WRITING = {"writer", "write_bytes", "write_text", "write_json", "write_table", "write_documents"}
MAY_DELETE = {"storage/location.py", "storage/owned.py"}
FACING_USERS = ("cli/", "report/", "runs/", "weights/", "result.py", "resolver.py", "corpora/convert.py")
INSIDE_WORK = {("runs/publishing.py", "write_json"), ("cli/terminal.py", "write_bytes")}


def raw_changes(module, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", getattr(node.func, "id", ""))
            owner = getattr(getattr(node.func, "value", None), "id", "")
            # Lists also have `remove`, with an argument, and strings `replace`, with two.
            deletes = name in DELETING or (owner == "os" and name in ("remove", "replace"))
            deletes |= name == "remove" and not node.args
            deletes |= (
                name == "replace" and isinstance(node.func, ast.Attribute) and len(node.args) == 1 and not node.keywords
            )
            writes = name in WRITING and owner != "csv" and module.startswith(FACING_USERS)
            if (deletes or writes) and module not in MAY_DELETE and (module, name) not in INSIDE_WORK:
                yield f"{module}:{node.lineno}: {name}"


def test_no_other_module_deletes_a_file_or_writes_where_a_user_says():
    planted = "out.remove(); os.remove(a); rmtree(a); a.unlink(); a.replace(b); out.write_bytes(b); items.remove(1)"
    assert len(list(raw_changes("cli/new.py", planted))) == 6
    package = Path(pairedrl.__file__).parent
    sources = {file.relative_to(package).as_posix(): file.read_text() for file in package.rglob("*.py")}
    assert [each for module, source in sources.items() for each in raw_changes(module, source)] == []
