"""What one pass through `next_run` costs in stages, rows and disk, and that splitting its work changes no result."""

import json
import shutil
from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from benchmarks.generated import Density, generate
from pairedrl import Result
from pairedrl.demo import ARTICLES
from pairedrl.documents import inputs, parts, pieces
from pairedrl.documents.validation import read_documents
from pairedrl.runs import matching
from pairedrl.runs.run import Run
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.storage.folders import MARK
from pairedrl.storage.shuffle import Fragment, Shuffle, gather
from pairedrl.storage.tables import rows_of
from pairedrl.topics import joining
from tests.builders import pairedrl_here
from tests.pipeline.invariants import LEMMA, assert_is_whole, groups, ids, state
from tests.pipeline.test_add import FOOTER

MOST_STAGES, MOST_WRITES = 24, 5
SHORT = Density(sentences=4, with_mentions=2, mentions=4)


@contextmanager
def counted_tasks():
    """Yields the number of tasks that each class of stage has run."""
    counts, execute = Counter(), Executor.execute

    def counting(executor, stage, tasks):
        counts[type(stage)] += len(tasks)
        return execute(executor, stage, tasks)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Executor, "execute", counting)
        yield counts


class AnyShuffle(Shuffle):
    compute = None


def tables_in(file):
    """Reads a part, or each fragment of a shuffle's file."""
    if file.name.endswith(".arrows"):
        ranges = AnyShuffle(file.parent).read_receipt(file.name.removesuffix(".arrows"))["ranges"]
        return [gather([Fragment(file, start, size)]) for *_, start, size in ranges]
    return [file.read_table()] if file.name.endswith(".parquet") else []


def mentions_in(table):
    """Lists the document and id of each mention that a table has with its offsets, also inside a column of lists."""
    needed = {"mention_id", "start", "end"}
    found = list(rows_of(table, "doc_id", "mention_id")) if needed <= set(table.column_names) else []
    for column in table.columns:
        members = getattr(column.type, "value_type", pa.null())
        if pa.types.is_struct(members) and needed <= {field.name for field in members}:
            documents = table["doc_id"].take(pc.list_parent_indices(column)).to_pylist()
            found += zip(documents, pc.struct_field(pc.list_flatten(column), "mention_id").to_pylist(), strict=True)
    return found


@pytest.fixture(scope="module")
def large(tiny_model, random_reader, tmp_path_factory):
    """Resolves raw text by the way that a large input takes, and notes each stage and each mention that is written."""
    folder, texts = tmp_path_factory.mktemp("large"), [f"{each.text}\n\n{FOOTER}" for each in read_documents(ARTICLES)]
    (folder / "news.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts + texts[:1]))
    written, write = {}, Location.writer

    @contextmanager
    def noting(file):
        with write(file) as stream:
            yield stream
        mentions = [each for table in tables_in(file) for each in mentions_in(table)]
        written.setdefault(file.parent.name, []).extend(mentions)

    flags = ["--model", tiny_model.name, "--no-ray", "--candidates", "doubtful", "--set", "predict.whole_up_to=0"]
    with pytest.MonkeyPatch.context() as patch, counted_tasks() as stages:
        patch.setattr(inputs, "HELD_BYTES", 0)
        patch.setattr(pieces, "_PIECE_BYTES", 100)
        patch.setattr(parts, "_PART_CHARACTERS", 2000)
        patch.setattr(Location, "writer", noting)
        flags += ["--set", f"reader={random_reader.name}", "--out", folder / "run"]
        ended = pairedrl_here("resolve", folder / "news.jsonl", *flags)
    assert not ended.returncode, ended.stderr
    return SimpleNamespace(folder=folder / "run", run=Run.open(folder / "run"), stages=stages, written=written)


def test_a_large_input_takes_few_stages(large):
    titles = [stage.title for stage in large.stages]
    costly = "Parsing the input", "Numbering repeated texts", "Telling boilerplate from reprints", "Reading documents"
    assert {*costly, "Weighing words", "Comparing vectors", "Scoring"} <= set(titles)
    titles.remove("Numbering repeated texts")  # Only an input whose ids repeat across its pieces needs this repair.
    assert len(titles) <= MOST_STAGES, titles


def test_a_mention_is_written_few_times(large):
    writes = Counter(mention for mentions in large.written.values() for mention in mentions)
    folders = [name for name, mentions in large.written.items() if mentions]
    assert {"shuffled", "segments", "clusters"} <= {name.partition("-")[0] for name in folders}
    assert writes.keys() == set(rows_of(large.run.clusters(), "doc_id", "mention_id"))
    assert max(writes.values()) <= MOST_WRITES, folders


def test_a_finished_run_keeps_only_its_scores_in_work(large, tmp_path):
    def kept(folder):
        names = {name.partition("/")[0] for name in Location.of(folder / "work").files()} - {"logs"}
        return {"scores" if name.startswith("scores-") else name for name in names}

    assert kept(large.folder) == {"scores", MARK}
    documents = list(generate(6, SHORT))
    result = LEMMA.resolve(documents[:4], out=tmp_path).add(documents[4:])
    assert kept(tmp_path) <= {"scores", MARK}
    events = [name for name, kind in ids(result, "kind").items() if kind == "event"]
    for change in (
        lambda: result.correct([(events[0], events[-1], "same")]),
        result.compact,
        lambda: LEMMA.resolve(documents, out=tmp_path),
    ):
        change()
        assert kept(tmp_path) <= {"scores", MARK}


def test_searching_the_index_in_blocks_gives_the_topics_of_one_search(tmp_path, monkeypatch):
    documents = list(generate(60, Density(sentences=24, with_mentions=1, mentions=2)))
    result = LEMMA.resolve(documents[:15], out=tmp_path / "one", predict={"whole_up_to": 0})
    result.add(documents[15:30]).add(documents[30:45])
    known, in_blocks = set(ids(result, "topic_id").values()), shutil.copytree(tmp_path / "one", tmp_path / "blocks")
    with counted_tasks() as tasks:
        topics = ids(result.add(documents[45:]), "topic_id")
    assert tasks[joining.FindSimilar] == 1 and len(known) > 3
    assert Run.open(tmp_path / "one").manifest.increments[-1].in_known_topics > 3
    monkeypatch.setattr(joining, "_BLOCK_DOCUMENTS", 1)
    with counted_tasks() as tasks:
        assert ids(Result.open(in_blocks).add(documents[45:]), "topic_id") == topics
    assert tasks[joining.FindSimilar] == 3


@pytest.mark.parametrize("is_added_to", [False, True])
def test_comparing_two_results_in_several_tasks_gives_the_ids_of_one(is_added_to, tmp_path, monkeypatch):
    monkeypatch.setattr("pairedrl.topics.partitioning._STORED_MENTIONS", 32)
    documents = [each | {"topic": each["gold_topic"]} for each in generate(24, SHORT)]
    result = LEMMA.resolve(documents[12:], out=tmp_path / "one", topics="document")
    if is_added_to:
        result.add(documents[:12])
    shutil.copytree(tmp_path / "one", tmp_path / "several")
    result = LEMMA.resolve(documents, out=tmp_path / "one")
    assert len(result.aliases)
    monkeypatch.setattr(matching, "_TASK_MENTIONS", 24)
    with counted_tasks() as tasks:
        LEMMA.resolve(documents, out=tmp_path / "several")
    assert tasks[matching.CountOverlaps] == 4 and tasks[matching.ShuffleSpans] > 2
    assert state(tmp_path / "several") == state(tmp_path / "one")


@pytest.mark.parametrize("topics", ["auto", "predict"])
def test_adding_to_a_run_without_documents_gives_the_clusters_of_one_run(topics, tmp_path):
    documents = [each | {"topic": each["gold_topic"]} for each in generate(8, SHORT)]
    result, whole = LEMMA.resolve([], out=tmp_path, topics=topics), LEMMA.resolve(documents, topics=topics)
    assert result.match(documents[:1])["cluster_id"].null_count == SHORT.mentions
    result.add(documents)
    assert groups(assert_is_whole(tmp_path)) == groups(whole) and len(whole.summary) < len(whole.mentions)
    assert groups(result, "entity_id") == groups(whole, "entity_id")
