"""`Location` behaves on S3 and on Google's storage as on a local disk."""

import random
import tracemalloc
from contextlib import contextmanager

import psutil
import pyarrow as pa
import pytest

from pairedrl.errors import StorageError
from pairedrl.storage import Location


def names(folder):
    return [child.name for child in folder.children()]


@pytest.mark.parametrize("server", [pytest.param("s3", marks=pytest.mark.slow), "google_storage"])
def test_the_server_listens_on_loopback_alone(request, server):
    sockets = psutil.Process(request.getfixturevalue(server).pid).net_connections()
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize("size", [0, 5, 17 << 20])
def test_bytes_come_back_and_can_be_replaced(root, size):
    file, content = root / "a b" / "é+1%.gz", random.Random(size).randbytes(size)
    file.write_bytes(b"old")
    file.write_bytes(content)
    assert Location.of(file.uri).read_bytes() == content
    assert names(file.parent) == [file.name]


def test_tables_and_json_come_back(root):
    (root / "t.parquet").write_table(pa.table({"a": [1, 2], "b": ["x", "y"]}))
    (root / "m.json").write_json({"é": 1})
    assert (root / "t.parquet").read_table(["b"]).to_pydict() == {"b": ["x", "y"]}
    assert (root / "m.json").read_json() == {"é": 1}


def test_listing_and_removing(root):
    assert (root.exists(), names(root)) == (False, [])
    for name in ("b", "a/deep/1", "a/2", "ab"):
        (root / name).write_bytes(b"x")
    assert names(root) == ["a", "ab", "b"]
    assert root.files() == ["a/2", "a/deep/1", "ab", "b"]
    assert (root / "a").is_dir() and not (root / "ab").is_dir()
    for name in ("a", "b", "absent"):
        (root / name).remove()
    assert names(root) == ["ab"]
    assert not (root / "a").exists()


def test_folders_copy_up_across_and_down(root, tmp_path):
    files = {"config.json": b"{}", "shards/0.bin": b"0" * 1000}
    for name, content in files.items():
        (Location.of(tmp_path) / "model" / name).write_bytes(content)
    Location.of(tmp_path / "model").copy_to(root / "first")
    (root / "first").copy_to(root / "second")
    (root / "second").copy_to(Location.of(tmp_path / "back"))
    assert {name: (tmp_path / "back" / name).read_bytes() for name in files} == files


def test_a_failed_write_leaves_the_old_content(root):
    (root / "file").write_bytes(b"old")
    with pytest.raises(RuntimeError), (root / "file").writer() as stream:
        stream.write(b"half")
        raise RuntimeError
    assert (root / "file").read_bytes() == b"old"


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (file := tmp_path / "out.csv").touch(0o600)
    Location.of(file).write_bytes(b"new")
    assert (file.stat().st_mode & 0o777, file.read_bytes()) == (0o600, b"new")


def test_a_missing_file_is_named(root):
    with pytest.raises(StorageError, match=f"cannot read {root}/absent: no such file"):
        (root / "absent").read_bytes()


def test_a_long_write_is_not_held_in_memory(root):
    block, pool = bytes(1 << 20), pa.default_memory_pool()
    before = pool.bytes_allocated()
    tracemalloc.start()
    with (root / "long").writer() as stream:
        for _ in range(48):
            stream.write(block)
        held = pool.bytes_allocated() - before
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert held + peak < 24 << 20
    assert (root / "long").stamp()[0] == 48 << 20


def test_messages_show_neither_the_user_nor_the_query():
    file = Location.of("s3://key:secret@bucket/a@b?region=x") / "c"
    assert (str(file), file.uri) == ("s3://bucket/a@b/c", "s3://key:secret@bucket/a@b/c?region=x")


@pytest.mark.parametrize("kind", ["json", "table"])
def test_a_file_that_is_replaced_while_it_is_opened_is_read_whole(root, monkeypatch, kind):
    file, reader = root / "replaced", Location.reader
    old, new = ({"n": list(range(size))} for size in (1, 500))
    old, new = (old, new) if kind == "json" else (pa.table(old), pa.table(new))
    getattr(file, f"write_{kind}")(old)

    @contextmanager
    def overtaken(location):
        monkeypatch.setattr(Location, "reader", reader)
        with reader(location) as stream:
            getattr(file, f"write_{kind}")(new)
            yield stream

    monkeypatch.setattr(Location, "reader", overtaken)
    assert getattr(file, f"read_{kind}")() in (old, new)
