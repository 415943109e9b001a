"""Which files of a folder or a glob are read."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pairedrl import Resolver
from pairedrl.answers.export.files import export_run
from pairedrl.documents.formats.files import find_files
from pairedrl.documents.validation import read_documents
from pairedrl.errors import InputError, StorageError
from pairedrl.evaluation.corpora.convert import write_corpus
from pairedrl.evaluation.corpora.corpus import Corpus
from pairedrl.storage import Location
from tests.builders import marked

FIXTURES = Path(__file__).parents[2] / "fixtures"
NEWS = [{"id": "z", "text": "Nothing.", "mentions": []}, marked("b", "The [fire]."), marked("a", "A [fire].")]


def found(source):
    notes = []
    return [name for _, name in find_files(Location.of(source), notes.append)], "\n".join(notes)


@pytest.fixture
def articles(tmp_path):
    (folder := tmp_path / "articles").mkdir()
    (folder / "news.txt").write_text("A fire.")
    return folder


def test_exports_and_reports_are_skipped_wherever_they_were_copied(root, tmp_path):
    result = Resolver.load("lemma").resolve(NEWS, out=tmp_path / "run")
    result.report(tmp_path / "page.html")
    for name in ("out.csv", "out.jsonl"):
        export_run(tmp_path / "run", tmp_path / name)
    (tmp_path / "excel.csv").write_text((tmp_path / "out.csv").read_text("utf-8-sig").replace(",", ";"))
    (tmp_path / "out.jsonl.gz").write_bytes(gzip.compress((tmp_path / "out.jsonl").read_bytes()))
    released = [FIXTURES / "report-0.1.0.html", *(FIXTURES / f"v1/expected/export.{end}" for end in ("csv", "jsonl"))]
    for file in [*tmp_path.glob("*.*"), *released]:
        Location.of(file).copy_to(root / "old" / file.name)
    (root / "news.csv").write_bytes(b"doc_id,kind,text\n1,wire,A fire.\n")
    Location.of(FIXTURES / "v1/train.jsonl").copy_to(root / "gold.jsonl")
    for source in (root, root / "**/*.*"):
        names, notes = found(source)
        assert names == ["gold.jsonl", "news.csv"]
        assert "8 of its files, such as old/excel.csv, are PairedRL's own exports" in notes
    assert found(root / "old/out.csv") == (["out.csv"], "")
    with pytest.raises(InputError, match="nothing to read: 3 of its files.*name it directly"):
        found(root / "old/*.csv")


def test_an_export_that_was_saved_again_in_another_shape_is_skipped(articles, tmp_path):
    Resolver.load("lemma").resolve(NEWS, out=tmp_path / "run")
    export_run(tmp_path / "run", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    table.to_csv(articles / "indexed.csv")
    table[["text", "cluster_id", "mention_id"]].to_csv(articles / "cut.tsv", sep="\t", encoding="utf-16")
    table.to_parquet(articles / "table.parquet")
    table.to_excel(articles / "sheet.xlsx")
    pd.DataFrame({"id": ["p"], "text": ["A storm."], "cluster_id": [7]}).to_parquet(articles / "stories.parquet")
    assert [each.id for each in read_documents(articles)] == ["news.txt", "p"]
    assert len(list(read_documents(articles / "sheet.xlsx"))) == 2


def test_a_converted_corpus_is_input_even_if_it_looks_exported(articles):
    documents = list(read_documents(FIXTURES / "v1/expected/export.jsonl"))
    write_corpus(Corpus({"train": documents}), Location.of(articles))
    assert found(articles) == (["news.txt", "train.jsonl"], "")


def test_a_run_is_known_by_its_manifest(root):
    (root / "news.jsonl").write_bytes(b'{"text": "A fire."}\n')
    (root / "mine/manifest.json").write_json([{"text": "A ship's manifest."}])
    Resolver.load("lemma").resolve(NEWS, out=(root / "run").uri)
    for name in ("work", ".pairedrl"):
        (root / "run" / name).remove()
    assert found(root) == (["mine/manifest.json", "news.jsonl"], "")
    for source in (root / "run", root / "run/*.json"):
        with pytest.raises(InputError, match="it is a run"):
            found(source)
    (root / "run/late.txt").write_bytes(b"A storm.")
    assert "such as run/late.txt, lie in a run" in found(root)[1]
    assert found(root / "run/*.txt") == (["late.txt"], "")


def test_networks_trainings_and_searches_are_not_input(articles):
    for name in ("model", "detector", "labeller", "checkpoint", "search", "run"):
        shutil.copytree(FIXTURES / "v1" / name, articles / "ours" / name)
    shutil.rmtree(articles / "ours/detector/mentions")
    (articles / "ours/model.json").write_text(json.dumps([{"text": "A model sued."}]))
    assert found(articles) == (["news.txt", "ours/model.json"], "")


def test_broken_links_are_named_and_loops_end(articles, tmp_path):
    for folder in (articles / "a", articles / "b", tmp_path / "elsewhere"):
        folder.mkdir()
        (folder / f"{folder.name}.txt").write_text("A storm.")
    links = {"gone.txt": "absent.txt", "self.txt": "self.txt", "a/b": "../b", "b/a": "../a", "up": "..", "a/here": "."}
    for name, target in (links | {"far": "../elsewhere", "far/back": "../articles"}).items():
        (articles / name).symlink_to(target)
    names, notes = found(articles)
    assert names == ["a/a.txt", "b/b.txt", "far/elsewhere.txt", "news.txt"]
    assert "the symbolic link gone.txt was skipped, as it leads to no file; so were 1 more" in notes
    assert "leads back to a folder above it" in notes and "2 of its files, such as a/b/b.txt" in notes
    assert found(articles / "n*.txt") == (["news.txt"], "") and "gone.txt" in found(articles / "*.txt")[1]
    assert found(articles / "*/a/*.txt")[0] == ["b/a/a.txt"]


def test_an_empty_folder_has_no_documents_but_a_missing_or_unreadable_one_is_an_error(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in (".gitkeep", "README.md", "_SUCCESS"):
        (tmp_path / name).touch()
    assert list(read_documents(tmp_path)) == []
    with pytest.raises(InputError, match="no such file or folder"):
        found(tmp_path / "absent")
    for name in ("sitemap.xml", "a.pdf"):
        (tmp_path / name).write_text("<urlset/>")
        with pytest.raises(InputError, match=f"holds no .* such as {name}"):
            list(read_documents(tmp_path))
        (tmp_path / name).unlink()


def test_a_link_that_cannot_be_followed_is_not_taken_for_a_broken_one(articles):
    (articles / "far.txt").symlink_to("x" * 300)
    with pytest.raises(StorageError, match="cannot list.*far.txt"):
        found(articles)
