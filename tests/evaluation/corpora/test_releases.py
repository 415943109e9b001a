"""ECB+ in each wrapping, archives, downloads from a loopback server, and the commands."""

import gzip
import io
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pairedrl.cli.corpora import convert, download
from pairedrl.documents.formats.listing import names_under
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, InputError, PairedRLError, StorageError
from pairedrl.evaluation.corpora.archives import unpack
from pairedrl.evaluation.corpora.download import download_corpus
from pairedrl.evaluation.corpora.ecb import SENTENCE_LIST
from pairedrl.storage import Location
from tests.evaluation.corpora.files import ECB_SENTENCES, conll, ecb_xml, ids, mentions, read, write


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


DOCUMENTS = {f"ECB+/{name}.xml": ecb_xml() for name in ("36/36_1ecbplus", "2/2_1ecb", "1/1_1ecb")}
UNPACKED = DOCUMENTS | {SENTENCE_LIST: ECB_SENTENCES}
RELEASE = {"ECB+.zip": zipped(DOCUMENTS | {"__MACOSX/ECB+/2/._2_1ecb.xml": "\0"}), SENTENCE_LIST: ECB_SENTENCES}
LITBANK = {f"split/{split}.ids": f"{n}_tale_brat.tsv\n" for n, split in enumerate(("train", "dev", "test"))} | {
    f"conll/{n}_tale_brat.conll": conll(f"{n}_tale_brat", "x\t0\t0\tAda\t_\t(0)", "x\t0\t1\tran\t_\t") for n in range(3)
}


@pytest.mark.parametrize(
    ("files", "source"),
    [(UNPACKED, ""), (UNPACKED, "ECB+"), (RELEASE, ""), (RELEASE, "ECB+.zip"), ({"a.zip": zipped(UNPACKED)}, "a.zip")],
)
def test_ecb_plus(tmp_path, files, source):
    name, corpus = read(write(tmp_path, files) / source)
    assert (name, ids(corpus)) == ("ecb+", {"dev": ["2_1ecb"], "test": ["36_1ecbplus"]})
    (document,) = corpus.splits["test"]
    assert (document.gold_topic, document.gold_subtopic, document.topic) == ("36", "36ecbplus", None)
    assert [document.text[start:end] for start, end in document.annotated] == ["Mira checked herself in & rested"]
    assert mentions(document, "event") == [("checked herself in", "ACT1"), ("rested", None)]
    assert mentions(document, "entity") == [("Mira", "36_1ecbplus/2"), ("herself", "36_1ecbplus/2")]
    assert document.mentions[-1].type == "NEG_ACTION_STATE"
    assert corpus.notes["mentions outside the checked sentences, left out"] == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (DOCUMENTS, f"needs {SENTENCE_LIST}"),
        (UNPACKED | {SENTENCE_LIST: ECB_SENTENCES + "2,1ecb\n"}, "line 4: expected topic"),
        (UNPACKED | {SENTENCE_LIST: ECB_SENTENCES.replace("36,", "n/a,")}, "line 2: expected topic"),
        (RELEASE | {"ECB+.zip": zipped({"2_1ecb.xml": "<a>"})}, r"corpus/ECB\+.zip/2_1ecb.xml: not well-formed"),
        (RELEASE | {"ECB+.zip": RELEASE["ECB+.zip"][:-40]}, "damaged"),
        (UNPACKED | {"a.conll": conll("a", "a -")}, "several formats.* --format"),
        ({"notes.txt": "hello"}, "no corpus in a known format"),
    ],
)
def test_unusable_sources_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "corpus", files))


def test_the_sentence_list_after_a_spreadsheet(tmp_path):
    write(
        tmp_path,
        DOCUMENTS | {SENTENCE_LIST: "\ufeffECB+;;\r\nSentence Number;File;Topic;Note\r\n1;1ecb;2;ok\r\n;;;\r\n"},
    )
    assert ids(read(tmp_path)[1]) == {"dev": ["2_1ecb"]}


@pytest.mark.parametrize("name", ["../out", "a/../../out", "..\\out", "{}/out", "C:out"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name):
    write(tmp_path, {"a.zip": zipped({name.format(tmp_path): "x"})})
    with pytest.raises(InputError, match="outside the archive"):
        unpack(Location.of(tmp_path / "a.zip"), tmp_path / "into")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize(("limit", "message"), [({"max_bytes": 1500}, "1,500 bytes"), ({"max_files": 1}, "1 files")])
def test_archive_limits(tmp_path, limit, message):
    write(tmp_path, {"a.zip": zipped({"a": "0" * 1000, "b": "0" * 1000})})
    with pytest.raises(InputError, match=message):
        unpack(Location.of(tmp_path / "a.zip"), tmp_path / "into", **limit)


def _zip_that_states_a_gigabyte():
    content = bytearray(zipped({"a.conll": "x"}))
    at = content.index(b"PK\x01\x02") + 24
    content[at : at + 4] = (10**9).to_bytes(4, "little")
    return bytes(content)


def _tar_of_zeros():
    """gzip members follow one another, so 300 MB cost a single megabyte's packing."""
    member = tarfile.TarInfo("a.conll")
    member.size = 300_000_000
    return gzip.compress(member.tobuf()) + gzip.compress(bytes(1_000_000)) * 301


@pytest.mark.parametrize(("name", "make"), [("a.zip", _zip_that_states_a_gigabyte), ("a.tar.gz", _tar_of_zeros)])
def test_a_small_archive_that_unpacks_far_is_refused_before_anything_is_written(tmp_path, name, make):
    with pytest.raises(InputError, match="unpacks to more than 250,000,000 bytes"):
        unpack(Location.of(write(tmp_path, {name: make()}) / name), tmp_path / "into")
    assert not (tmp_path / "into").exists()


def test_a_tar_archive_is_read_unless_it_holds_a_link(tmp_path):
    folder = write(tmp_path / "litbank", LITBANK)
    with tarfile.open(tmp_path / "plain.tgz", "w:gz") as archive:
        archive.add(folder, "litbank")
    assert list(read(tmp_path / "plain.tgz")[1].splits) == ["train", "dev", "test"]
    (folder / "link").symlink_to(tmp_path)
    with tarfile.open(tmp_path / "linked.tgz", "w:gz") as archive:
        archive.add(folder, "litbank")
    with pytest.raises(InputError, match="is a link"):
        read(tmp_path / "linked.tgz")


class _Mirror(SimpleHTTPRequestHandler):
    def copyfile(self, source, sink):
        content = source.read()
        sink.write(content[:10] if self.path.startswith("/cut/") else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a loopback server for the folder `served`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(_Mirror, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def published(name, data):
    """The files that the corpus's authors serve. The archive is made anew, with Windows's line ends and Mac litter."""
    if name == "litbank":
        return {str(file.relative_to(data / name)): file.read_bytes() for file in data.glob("litbank/*/*")}
    if name == "tne":
        return {"dev-v1.1.jsonl.gz": (data / "tne/original-dev.jsonl.gz").read_bytes()}
    if name in ("gap", "meantime"):
        return {file.name: file.read_bytes() for file in (data / name).iterdir() if "LICENSE" not in file.name}
    folder = data / "ecbplus"
    texts = {str(file.relative_to(folder)): file.read_bytes().replace(b"\n", b"\r\n") for file in folder.rglob("*.xml")}
    archive = zipped(texts | {"__MACOSX/ECB+/2/._2_1ecb.xml": "\0"})
    return {"ECB+.zip": archive, SENTENCE_LIST: (folder / SENTENCE_LIST).read_bytes()}


@pytest.mark.parametrize(
    ("name", "documents"), [("ecb+", 976), ("litbank", 100), ("tne", 500), ("gap", 2454), ("meantime", 60)]
)
def test_a_download_with_the_published_content_is_kept(tmp_path, mirror, capsys, public_data, name, documents):
    files = published(name, public_data)
    write(tmp_path / "served", files)
    download(name, str(tmp_path / "got"), mirror)
    printed = capsys.readouterr().out
    assert "CC BY" in printed and f"{documents:,} annotated documents" in printed
    assert set(names_under(Location.of(tmp_path / "got"))) == set(files)


def test_a_download_replaces_a_users_file_only_on_request(tmp_path, mirror, public_data):
    write(tmp_path / "served", files := published("ecb+", public_data))
    write(tmp_path / "got", {SENTENCE_LIST: "mine"})
    with pytest.raises(ConfigError, match="sentences.csv: exists and is not our download; give --overwrite"):
        download("ecb+", str(tmp_path / "got"), mirror)
    assert [file.read_text() for file in (tmp_path / "got").iterdir()] == ["mine"]
    download("ecb+", str(tmp_path / "got"), mirror, overwrite=True)
    assert (tmp_path / "got" / SENTENCE_LIST).read_bytes() == files[SENTENCE_LIST]


@pytest.mark.parametrize(
    ("name", "folder", "files", "message"),
    [
        ("ecb+", "a", {"ECB+.zip": RELEASE["ECB+.zip"]}, "sentences.csv: HTTP Error 404"),
        ("ecb+", "cut", RELEASE, "closed early"),
        ("ecb+", "a", RELEASE, r"checksum of \S+xml and of \S+csv is not"),
        ("ecb+", "a", RELEASE | {"ECB+.zip": "<html>Sign in</html>"}, r"not ecb\+: http://127.*damaged"),
        ("tne", "a", {"dev-v1.1.jsonl.gz": gzip.compress(b"{}")}, "not tne: the checksum"),
        ("gap", "a", {"gap-development.tsv": "ID", "gap-validation.tsv": "ID"}, "not gap: the checksum"),
        ("meantime", "a", {"airbus-apple.conll": conll("a", "a -")}, "not meantime: the checksum"),
        ("litbank", "a", LITBANK | {"split/dev.ids": "../../x_brat.tsv"}, "not the name of a LitBank document"),
    ],
)
def test_a_failed_download_leaves_nothing(tmp_path, mirror, name, folder, files, message):
    write(tmp_path / "served" / folder, files)
    with pytest.raises(PairedRLError, match=message):
        download(name, str(tmp_path / "got"), f"{mirror}/{folder}/")
    assert not (tmp_path / "got").exists()


def test_one_changed_word_fails_the_checksum(tmp_path, mirror, public_data):
    files, name = published("litbank", public_data), "conll/158_emma_brat.conll"
    write(tmp_path / "served", files | {name: files[name].replace(b"Emma", b"Emmy", 1)})
    with pytest.raises(InputError, match=r"not litbank: the checksum of \*.conll is not"):
        download("litbank", str(tmp_path / "got"), mirror)
    assert not (tmp_path / "got").exists()


def test_a_download_has_a_size_limit(tmp_path, mirror):
    write(tmp_path / "served", RELEASE)
    with pytest.raises(StorageError, match="far larger"):
        download_corpus("ecb+", Location.of(tmp_path / "got"), mirror=mirror, max_bytes=100)


def test_convert_prints_counts_and_warns_of_older_files(tmp_path, capsys):
    write(tmp_path, {f"ecb/{name}": content for name, content in UNPACKED.items()} | {"out/train.jsonl": ""})
    convert(str(tmp_path / "ecb"), str(tmp_path / "out"), gold_topics=True)
    printed = capsys.readouterr()
    assert printed.out.splitlines()[-1].split() == ["test.jsonl", "1", "2", "2", "2", "1"]
    assert "train.jsonl was already there" in printed.err
    assert [document.topic for document in read_documents(tmp_path / "out")] == ["2ecb", "36ecbplus"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format_name": "brat"}, "unknown format"),
        ({"kind": "both"}, "--kind"),
        ({"gold_topics": True}, "no gold topic"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(ConfigError, match=message):
        convert(str(write(tmp_path, LITBANK)), str(tmp_path / "out"), **options)


def test_converting_loads_neither_torch_nor_ray(tmp_path):
    script = "import sys; from pairedrl.cli.corpora import convert; convert(*sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", script, write(tmp_path, RELEASE), tmp_path / "out"]
    loaded = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert "pairedrl.evaluation.corpora.ecb" in loaded
    assert not {"torch", "ray", "transformers"} & set(loaded)


def test_convert_replaces_its_own_output_a_users_file_on_request_and_never_its_source(tmp_path):
    write(tmp_path, {f"ecb/{name}": content for name, content in UNPACKED.items()} | {"out/test.jsonl": "mine"})
    places, file = (str(tmp_path / "ecb"), str(tmp_path / "out")), tmp_path / "out/test.jsonl"
    with pytest.raises(ConfigError, match="test.jsonl: exists and is not our converted corpus"):
        convert(*places)
    assert [each.name for each in file.parent.iterdir()] == [file.name] and file.read_text() == "mine"
    convert(*places, overwrite=True)
    convert(*places, gold_topics=True)
    assert '"topic":' in file.read_text()
    shutil.rmtree(tmp_path / "out/.pairedrl")
    with pytest.raises(ConfigError, match="is not our converted corpus; give --overwrite"):
        convert(*places)
    assert '"topic":' in file.read_text()
    convert(*places, overwrite=True)
    assert '"topic":' not in file.read_text()
    line = '{"doc_key": "a", "sentences": [["It", "rained"]], "clusters": [[[0, 0]]]}'
    for source in (line, line + "\n" + line.replace('"a"', '"b"')):  # a corpus that grows
        write(tmp_path, {"raw/test.jsonl": source})
        convert(str(tmp_path / "raw"), str(tmp_path / "grown"))
    assert (tmp_path / "grown/test.jsonl").read_text().count("It rained") == 2
    write(tmp_path, {"raw/test.jsonl": line})
    with pytest.raises(ConfigError, match="test.jsonl: is one of the inputs"):
        convert(str(tmp_path / "raw/test.jsonl"), str(tmp_path / "raw"), format_name="jsonlines", overwrite=True)
