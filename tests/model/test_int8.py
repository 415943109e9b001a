"""Products in 8-bit integers, and the reader's encoder that is made of them."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from pairedrl.demo import NEWS
from pairedrl.mentions.reader.folder import ReaderFolder
from pairedrl.mentions.reader.inputs import lay_out, sample_of
from pairedrl.mentions.reader.stage import ReaderUse
from pairedrl.model.batch_reader import BatchReader
from pairedrl.model.int8 import HAS_INT8, Int8Linear
from pairedrl.model.int8_encoder import _attend
from pairedrl.model.reader import Windows
from pairedrl.schema import Document
from pairedrl.vocabulary import FASTEST

pytestmark = pytest.mark.skipif(not HAS_INT8, reason="this processor has no integer product")


def test_a_row_gets_nearly_the_right_numbers_whatever_else_is_in_its_batch():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(3071, 8), torch.randn(2, 5, 3071)
    rows[1] *= 1000
    product = Int8Linear(layer)
    assert torch.allclose(product(rows)[0], layer(rows)[0], atol=0.04)
    assert torch.equal(product(rows)[0], product(rows[0]))


def test_no_sum_overflows_on_a_processor_without_vnni():
    code = """import torch
from pairedrl.model.int8 import Int8Product
print(Int8Product(torch.ones(16, 64), None, 0)(torch.full((32, 64), 255, dtype=torch.uint8)).mean().item())"""
    ended = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, capture_output=True
    )
    assert float(ended.stdout) == pytest.approx(64 * 255, rel=0.01), ended.stderr


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("spread", [0.3, 30])
def test_attention_ignores_the_filler_and_holds_for_scores_of_any_size(dtype, spread):
    projected = (spread * torch.randn(48, 3, 8, 16, generator=torch.manual_seed(0))).to(dtype)
    query, key, value = projected[:41].float().permute(1, 2, 0, 3)
    expected = ((query @ key.mT * np.log(2)).softmax(2) @ value).transpose(0, 1).flatten(1)
    assert torch.allclose(_attend(projected, 41)[:41], expected, atol=0.02 * spread)


def test_the_reader_in_int8_finds_what_it_finds_in_fp32_whatever_the_batch_and_the_threads():
    folder = ReaderFolder.open("reader-v2")
    documents = [Document(id=file.name, text=file.read_text()) for file in sorted(NEWS.glob("*/*"))]
    texts = [lay_out(each, [], folder.load_tokenizer())[1] for each in documents]

    def chances(reader):
        return np.concatenate([each.chances for each in reader.read(texts)])

    exact, rough = (chances(ReaderUse(folder, precision=each).load()) for each in ("fp32", FASTEST))
    assert 0 < np.abs(rough - exact).mean() < 0.005 and ((rough > 0.5) != (exact > 0.5)).mean() < 0.005
    reader, tokens = ReaderUse(folder, precision=FASTEST).load(), [each.tokens for each in texts]
    with torch.inference_mode():
        together = BatchReader(reader.network, folder.info.finding.limits(("event",)), windows=96)
        assert torch.equal(*(each.words(tokens, tapped=True).layers for each in (reader, together)))
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(threads + 1)
        assert np.array_equal(chances(ReaderUse(folder, precision="int8").load()), rough)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("name", ["reader-v1", "reader-v2"])
def test_a_shipped_reader_reads_the_same_without_transformers(name):
    folder = ReaderFolder.open(name)
    [windows] = Windows.of([sample_of(folder.load_tokenizer())])
    with torch.no_grad():
        bare, usual = (each.read(windows, tapped=True) for each in (folder.load_to_read(), folder.load_model()))
    assert all(map(torch.equal, bare, usual))
    code = f"""import sys
from pairedrl.mentions.reader.stage import ReaderFolder, ReaderUse
ReaderUse(ReaderFolder.open({name!r}), precision="fastest").load()
print("transformers" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
