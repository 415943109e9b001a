"""Compressed files, zip files, pipes, Arrow and files that are not text."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import random
import tarfile
import threading
import zipfile
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather

from pairedrl import Resolver
from pairedrl.documents import inputs
from pairedrl.errors import InputError
from pairedrl.storage.decoding import limits
from tests.builders import marked
from tests.documents.formats.files import ROWS, read, table, workbook, write, zipped

FRAME = pd.DataFrame(ROWS, columns=["id", "text"])
LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)


def arrow_stream(frame):
    sink, rows = io.BytesIO(), pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def feather_file(frame):
    feather.write_feather(frame, sink := io.BytesIO(), compression="zstd")
    return sink.getvalue()


SAMPLES = {
    "a.jsonl": LINES.encode(),
    "windows.jsonl": LINES.replace("\n", "\r\n").encode("cp1252"),
    "a.json": FRAME.to_json(orient="records", indent=2).encode("utf-16"),
    "a.csv": table(delimiter=";").encode("cp1252"),
    "a.parquet": FRAME.to_parquet(),
    "a.arrow": arrow_stream(FRAME),
    "a.feather": feather_file(FRAME),
    "a.xlsx": workbook({"News": [("id", "text"), *ROWS]}),
}
PACKERS = {
    "": lambda name, content: content,
    ".gz": lambda name, content: gzip.compress(content[:9]) + gzip.compress(content[9:]),
    ".bz2": lambda name, content: bz2.compress(content),
    ".xz": lambda name, content: lzma.compress(content),
    ".ZST": lambda name, content: pa.compress(content, "zstd", asbytes=True),
    ".zip": lambda name, content: zipped({f"news/{name}": content, f"__MACOSX/news/._{name}": b"\0\5\x16\7"}),
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_reads_in_every_packing_alone_in_a_folder_and_without_its_name(tmp_path, name, packing):
    content = PACKERS[packing](name, SAMPLES[name])
    write(tmp_path, {f"in/{name}{packing}": content, "download": content})
    assert read(tmp_path / "in" / f"{name}{packing}") == read(tmp_path / "in") == read(tmp_path / "download") == ROWS


@pytest.mark.parametrize("packing", [each for each in PACKERS if each])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.txt", "a.parquet"])
def test_what_unpacks_past_the_limit_is_refused_before_any_row(tmp_path, monkeypatch, name, packing):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    write(tmp_path, {name + packing: PACKERS[packing](name, b'{"text": "a"}\n' * 50_000)})
    aside = []
    assert read(tmp_path / (name + packing), set_aside=aside.append) == []
    assert len(aside) == 1 and f"{name}{packing}: unpacks to more than" in aside[0]


def test_the_limit_holds_for_a_column_of_categories_and_for_all_that_is_packed_in_a_zip_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    frame = pd.DataFrame({"text": pd.Categorical(["word " * 2000] * 200)})
    frame.to_feather(tmp_path / "a.feather")
    frame.to_parquet(tmp_path / "a.parquet")
    write(tmp_path, {"a.zip": zipped(dict.fromkeys(["a.txt.gz", "b.txt.gz"], gzip.compress(b"word " * 150_000)))})
    for name in ("a.feather", "a.parquet", "a.zip"):
        with pytest.raises(InputError, match=f"{name}: unpacks to more than 1,000,000 bytes"):
            read(tmp_path / name)


def test_the_limit_grows_with_the_file_and_holds_for_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    ordinary = "".join(json.dumps({"text": f"Story {number**3}"}) + "\n" for number in range(1000))
    dense = pd.DataFrame({"text": ["a" * 10**6]})
    files = {"a.jsonl.gz": gzip.compress(ordinary.encode()), "a.feather": feather_file(dense)}
    write(tmp_path, files | {"a.parquet": dense.to_parquet(compression="zstd")})
    pd.DataFrame({"text": ["a" * 100] * 10**5}).to_parquet(tmp_path / "repeats.parquet")
    assert len(read(tmp_path / "a.jsonl.gz")) == 1000
    for name in ("a.feather", "a.parquet", "repeats.parquet"):
        with pytest.raises(InputError, match="unpacks to more than"):
            read(tmp_path / name)


@pytest.mark.parametrize("packing", [".gz", ".xz", ".ZST", ".bz2", ".zip"])
def test_a_file_that_is_cut_short_is_named_and_keeps_what_can_be_unpacked(tmp_path, packing):
    lines = "".join(json.dumps({"id": number, "text": f"Story {number**5}"}) + "\n" for number in range(5000))
    write(tmp_path, {f"a.jsonl{packing}": PACKERS[packing]("a.jsonl", lines.encode())[:-200]})
    aside = []
    kept = read(tmp_path / f"a.jsonl{packing}", set_aside=aside.append)
    assert len(aside) == 1 and "damaged or cut short" in aside[0]
    assert len(kept) > 1000 or packing in (".bz2", ".zip")


@pytest.mark.parametrize("packing", PACKERS)
def test_any_damage_gives_rows_or_an_error_of_ours(tmp_path, packing):
    chance, aside = random.Random(0), []

    def damaged(content):
        at = chance.randrange(len(content))
        return content[:at] + bytes([chance.randrange(256)]) + content[at + 1 :]

    for name in [each for each in SAMPLES if each != "a.xlsx"] * 30 + ["a.xlsx"]:
        write(tmp_path, {name + packing: damaged(PACKERS[packing](name, SAMPLES[name]))})
        read(tmp_path / (name + packing), set_aside=aside.append)
    assert len(aside) > 50 and all(error.startswith(str(tmp_path)) for error in aside)


def test_a_zip_file_is_read_as_a_folder_and_an_error_names_the_file_in_it(tmp_path):
    write(tmp_path, {"in/a.zip": zipped({"x/b.txt": "Rain.", "a.txt": "Fire.", "c.png": "", "d.csv": "text\n1,2"})})
    aside, notes = [], []
    found = read(tmp_path / "in/a.zip", set_aside=aside.append, note=notes.append)
    assert found == [("a.txt", "Fire."), ("x/b.txt", "Rain.")]
    assert "a.zip/d.csv, line 2: has 2 cells" in aside[0] and "such as c.png" in notes[0]
    assert read(tmp_path / "in", set_aside=aside.append)[0] == ("a.zip/a.txt", "Fire.")


def test_names_in_a_zip_file_are_those_that_its_maker_saw(tmp_path):
    names = ["mac/caf__.txt", "__MACOSX/mac/._a.txt", "new/café.txt", "old/caf+.txt", "win\\a.txt"]
    archive = zipped(dict.fromkeys(names, "Fire."))
    write(tmp_path, {"a.zip": archive.replace(b"caf__", "café".encode()).replace(b"caf+", "café".encode("cp437"))})
    assert list(dict(read(tmp_path / "a.zip"))) == ["mac/café.txt", "new/café.txt", "old/café.txt", "win/a.txt"]


def test_a_stray_workbook_or_zip_file_among_articles_is_passed_over_with_a_warning(tmp_path):
    strays = {"budget.xlsx": workbook({"2009": [("month", "cost")]}), "photos.zip": zipped({"a.png": ""})}
    write(tmp_path, strays)
    with pytest.raises(InputError, match="budget.xlsx, sheet '2009': no header row has a column 'text'"):
        read(tmp_path)
    write(tmp_path, {"a.txt": "Fire.", "~$budget.xlsx": "lock"})
    notes = []
    assert read(tmp_path, note=notes.append) == [("a.txt", "Fire.")]
    assert all(name in note for name, note in zip(["~$budget", *strays], notes, strict=True))


def test_a_saved_hugging_face_dataset_gives_each_row_once(tmp_path):
    files = {"dataset_dict.json": '{"splits": ["dev", "train"]}', "dataset_infos.json": '{"default": {}}'}
    for split, rows in (("dev", FRAME[:1]), ("train", FRAME[1:])):
        files |= dict.fromkeys([f"{split}/data-00000-of-00001.arrow", f"{split}/cache-1f.arrow"], arrow_stream(rows))
        files |= dict.fromkeys([f"{split}/state.json", f"{split}/dataset_info.json"], '{\n  "_split": null\n}')
    write(tmp_path, files)
    assert read(tmp_path) == ROWS and read(tmp_path / "train") == ROWS[1:]


def tar_file():
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return sink.getvalue()


BINARY = {
    "a.pdf": (b"%PDF-1.7\n1 0 obj\n", "Portable Document"),
    "a.txt": (b"{\\rtf1\\ansi Fire.}", "RTF"),
    "a.csv": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "Portable Network Graphics"),
    "a.db": (b"SQLite format 3\0\x10\0\1\1\0", "SQLite"),
    "a.pkl": (pickle.dumps(["Fire."], 4), "Pickle"),
    "a.tar.gz": (tar_file(), "tar archive"),
    "a.docx": (zipped({"word/document.xml": ""}), "Word document"),
    "a.jsonl": (bytes(range(256)), "binary data"),
    "a.parquet": (b"version https://git-lfs\n", "holds text, and is not the parquet file"),
}


@pytest.mark.parametrize("name", BINARY)
def test_another_kind_of_file_is_named_for_what_it_is(tmp_path, name):
    write(tmp_path, {name: BINARY[name][0]})
    with pytest.raises(InputError, match=f"{name}: .*{BINARY[name][1]}"):
        read(tmp_path / name)


def named_pipe(path, content):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=(content,), daemon=True).start()
    return path


@pytest.mark.parametrize("name", SAMPLES)
def test_a_pipe_is_known_by_its_content(tmp_path, name):
    assert read(named_pipe(tmp_path / "63", gzip.compress(SAMPLES[name]))) == ROWS


def test_prose_in_a_pipe_is_one_document_and_a_large_pipe_is_read_whole(tmp_path, monkeypatch):
    notes = []
    assert read(named_pipe(tmp_path / "1", b"[Update] Fire, then rain."), note=notes.append) == [
        ("-", "[Update] Fire, then rain.")
    ]
    assert "read as one document" in notes[0] and read(named_pipe(tmp_path / "2", b"")) == []
    monkeypatch.setattr(inputs, "HELD_BYTES", 10)
    lines = "\n".join(json.dumps(marked(name, "[Fire]")) for name in "abc")
    assert len(Resolver.load("lemma").resolve(named_pipe(tmp_path / "3", lines.encode())).mentions) == 3


def test_a_zip_file_with_a_name_twice_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive, pytest.warns(UserWarning):
        archive.writestr("a.txt", "Fire.")
        archive.writestr("a.txt", "Rain.")
    with pytest.raises(InputError, match="two files named a.txt"):
        read(tmp_path / "a.zip")


STREAMS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
HALVES = [f'{{"text": "{text}"}}\n'.encode() * 2 for text in ("Fire.", "Rain.")]


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz"])
def test_every_stream_of_a_file_is_read_whatever_padding_lies_between(tmp_path, ending):
    chance = random.Random(0)
    rows = [(str(number), chance.randbytes(500).hex()) for number in range(300)]
    content = table(rows=rows).encode()
    for _ in range(5):
        cuts = [0, *sorted(chance.choices(range(len(content)), k=2) * 2), len(content)]
        streams = (STREAMS[ending](content[start:end]) for start, end in pairwise(cuts))
        write(tmp_path, {"a.csv": b"".join(each + bytes(chance.choice([0, 4, 512, 1 << 17])) for each in streams)})
        assert read(tmp_path / "a.csv") == rows


def test_a_zstandard_file_may_start_with_a_frame_to_be_skipped(tmp_path):
    write(tmp_path, {"a.jsonl.zst": b"".join(b"P*M\x18\4\0\0\0size" + STREAMS["zst"](each) for each in HALVES)})
    assert len(read(tmp_path / "a.jsonl.zst")) == 4


@pytest.mark.parametrize("ending", STREAMS)
def test_a_later_stream_that_is_cut_damaged_or_followed_by_garbage_is_never_dropped_in_silence(tmp_path, ending):
    first, second = map(STREAMS[ending], HALVES)
    cut = [second[:end] for end in range(1, len(second))]
    changed = [second[:at] + bytes([second[at] ^ 5]) + second[at + 1 :] for at in range(len(second))]
    for rest in [*cut, second + b"x", second + bytes(4) + b"<html>Error</html>", *changed]:
        write(tmp_path, {"a.jsonl": first + rest})
        aside = []
        kept = read(tmp_path / "a.jsonl", set_aside=aside.append)
        assert (aside or len(kept) == 4) if rest in changed else "damaged or cut short" in aside[-1]
