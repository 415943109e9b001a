"""The reader's three steps: batches of many documents, thresholds after the reading, and what needs no torch."""

import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch

from pairedrl.demo import ARTICLES
from pairedrl.documents.tables import SCHEMAS, Tables
from pairedrl.documents.validation import read_documents
from pairedrl.errors import ConfigError, ModelError
from pairedrl.mentions.reader.chains import chained_at
from pairedrl.mentions.reader.folder import DEFAULT_READER, ReaderFolder
from pairedrl.mentions.reader.layout import WINDOW
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.precision import reading_precision, ready_to_read
from pairedrl.schema import Document
from pairedrl.storage.tables import rows_of, with_columns
from pairedrl.vocabulary import FASTEST
from tests.builders import marked

RAW = list(read_documents(ARTICLES / "museum-*"))[:4]
DOCUMENTS = [
    *RAW,
    Document(id="long", text="\n".join(each.text for each in RAW * 9)),
    Document(id="blank", text=" "),
    Document(id="none", text="..."),
    Document(**marked("given", "{Ames} [won]. {She} [cheered].")),
    Document(id="it", text='The explosion killed two workers. It was heard in Ardwell. "I ran," said Tom Cole.'),
]
ROUGH = ["score", "best_score"]
CHANCES = "statuses", "ranks"


@pytest.fixture(scope="module")
def use():
    return ReaderUse(ReaderFolder.open(DEFAULT_READER), roles=True)


@pytest.fixture(scope="module")
def prepared(use):
    return use.prepare(Tables.of(DOCUMENTS))


@pytest.fixture(scope="module")
def inferred(use, prepared):
    return use.infer(prepared)


@pytest.fixture(scope="module")
def alone(use, inferred):
    return use.finish(inferred)


def batched(use, windows, network=None):
    info = use.folder.info
    return BatchReader(
        network or use.load().network, info.finding.limits(info.kinds), windows=windows, quick=info.quick
    )


def read(reader, use, prepared):
    return use.finish((reader.read(prepared[0], roles=True), prepared[1]))


def assert_alike(one, other):
    exact = [each.mentions.drop_columns([*ROUGH, "details"]) for each in (one, other)]
    assert exact[0] == exact[1] and one.arguments == other.arguments
    for name in CHANCES:
        chances = (pc.list_flatten(pc.struct_field(each.mentions["details"], name)) for each in (one, other))
        assert np.allclose(*(each.to_numpy().astype(int) for each in chances), atol=1)
    for name in ROUGH:
        assert np.allclose(one.mentions[name].to_numpy(), other.mentions[name].to_numpy(), atol=1, equal_nan=True)
    assert np.allclose(one.vectors, other.vectors, atol=1e-3)


def test_one_batch_of_all_documents_runs_each_head_once_and_reads_as_one_at_a_time(use, prepared, alone):
    network, calls = use.load().network, []
    heads = {name: head for name, head in network.named_children() if name not in ("encoder", "vector_score")}
    heads |= {f"events.{name}": head for name, head in heads.pop("events").named_children()}
    hooks = [head.register_forward_hook(lambda *_, name=name: calls.append(name)) for name, head in heads.items()]
    together = read(batched(use, 96), use, prepared)
    for hook in hooks:
        hook.remove()
    assert sorted(calls) == sorted(heads) and len(alone.arguments) > 20
    assert_alike(together, alone)


def test_the_next_batch_starts_before_the_last_ends_and_a_long_document_comes_in_pieces(use, prepared, alone):
    network, calls = use.load().network, []
    assert max(len(each.tokens.lengths) for each in prepared[0]) > 2
    hooks = [
        head.register_forward_hook(lambda head, *_: calls.append(head)) for head in (network.anchor, network.vector)
    ]
    assert_alike(read(batched(use, 2), use, prepared), alone)
    for hook in hooks:
        hook.remove()
    assert calls[:4] == [network.anchor] * 3 + [network.vector]


@pytest.mark.parametrize(("part", "room"), [("shape", 2 * (WINDOW + 2)), ("kind_of_thing", None)])
def test_after_running_out_of_memory_batches_shrink_and_no_document_is_lost(use, prepared, inferred, alone, part, room):
    reader, refused = batched(use, 96), []
    room = room or max(len(each.types) for each in inferred[0])

    def allocate(_, inputs):
        if len(inputs[0]) > room:
            refused.append(len(inputs[0]))
            raise torch.OutOfMemoryError

    with getattr(reader.network, part).register_forward_pre_hook(allocate):
        assert_alike(read(reader, use, prepared), alone)
        assert refused
        room = 0
        with pytest.raises(ModelError, match="one window of a document does not fit"):
            reader.read(prepared[0][:1])


def test_half_precision_is_close_and_scores_that_are_not_numbers_are_refused(use, prepared, inferred):
    ready_to_read(network := use.folder.load_model(), "fp16", torch.device("cpu"), prepared[0][0].tokens)
    for rough, exact in zip(batched(use, 96, network).read(prepared[0][-2:]), inferred[0][-2:], strict=True):
        assert 0 < np.abs(rough.chances - exact.chances).max() < 0.02
    network.norm.bias.data.fill_(torch.nan)
    with pytest.raises(ModelError, match="not numbers"):
        batched(use, 96, network).read(prepared[0][-1:])


def test_a_gpu_reads_in_fp16_unasked():
    gpu, cpu = torch.device("cuda"), torch.device("cpu")
    assert [reading_precision(each, gpu) for each in ("auto", FASTEST, "fp32")] == ["fp16", "fp16", "fp32"]
    assert reading_precision("auto", cpu) == "fp32"
    with pytest.raises(ConfigError, match="int8 is for CPUs"):
        ready_to_read(None, "int8", gpu, None)


def test_the_steps_before_and_after_the_actor_need_no_torch(use, inferred, alone, tmp_path):
    (file := tmp_path / "steps").write_bytes(pickle.dumps((use, Tables.of(DOCUMENTS), inferred)))
    code = """import pickle, sys
use, tables, inferred = pickle.load(open(sys.argv[1], "rb"))
print(len(use.prepare(tables)[0]), len(use.finish(inferred).mentions), "torch" in sys.modules)"""
    ended = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True)
    assert ended.stdout.split() == [str(len(inferred[0])), str(len(alone.mentions)), "False"], ended.stderr


def links_of(mentions):
    return {pair for pair in rows_of(mentions, "key", "antecedent") if pair[1] is not None}


def test_a_lower_threshold_only_adds_links_and_a_higher_one_only_cuts_them(use, alone):
    mentions, limits = alone.mentions, use.folder.info.thresholds
    assert chained_at(mentions, {}) == chained_at(mentions, limits) == mentions
    for kind, limit in limits.items():
        lower, higher = (chained_at(mentions, {kind: each}) for each in (limit - 0.3, limit + 0.3))
        assert links_of(lower) > links_of(mentions) > links_of(higher)
        for table in (lower, higher):
            rows = {row["key"]: row for row in table.to_pylist()}
            documents = table["doc_id"].to_pylist()
            places = {key: at - documents.index(documents[at]) for at, key in enumerate(rows)}
            for before, row in zip(mentions.to_pylist(), rows.values(), strict=True):
                earlier = rows.get(row["antecedent"], row | {"chain": places[row["key"]]})
                assert all(row[name] == earlier[name] for name in ("doc_id", "kind", "chain"))
                assert (row["score"] is None) == (row["antecedent"] is None) and (row["kind"] == kind or row == before)


def test_mentions_stored_without_their_best_links_keep_their_chains(alone):
    old = alone.mentions.drop_columns(["anchor_start", "anchor_end", "best_link", "best_score"])
    unread = Tables.of([Document(**marked("unread", "{Ames} [won]."))]).mentions
    for table in (old, pa.concat_tables([with_columns(old, SCHEMAS["mentions"]), unread]), alone.mentions[:0]):
        assert chained_at(table, {"entity": 1, "event": 0}) == table


def test_only_thresholds_other_than_the_readers_count_as_changed(use):
    assert use._replace(thresholds=use.folder.info.thresholds | {"event": 0.9}).changed_thresholds == {"event": 0.9}
