"""Tokens a second through the encoder on one core: our own kernels in each precision, and ONNX Runtime's.

The batches have the shapes that the reader and the paired encoder send, and all ways take turns.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks.resolving import show
from benchmarks.rivals import on_stock_kernels
from pairedrl.model.folders.model_folder import ModelFolder
from pairedrl.model.linear import HAS_BF16, only_products_on_onednn
from pairedrl.model.packed import Packed, encode
from pairedrl.model.precision import ready_on_cpu

SHAPES = {"reader": (1, 384), "paired": (28, 72)}
_TURNS = 6
Way = Callable[[np.ndarray], object]


def ours(model: torch.nn.Module, precision: str) -> Way:
    ready_on_cpu(model := deepcopy(model), precision, 1024)

    @torch.inference_mode()
    def run(ids: np.ndarray) -> object:
        with only_products_on_onednn(model):
            return encode(model.encoder, Packed.of(list(ids), list(0 * ids), np.arange(ids.size)))

    return run


class _States(torch.nn.Module):
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=ids).last_hidden_state


def onnx_runtime(model: torch.nn.Module, shape: tuple[int, int], folder: Path) -> dict[str, Way]:
    """Exported for one shape and without a mask, which is its best case."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    files = SimpleNamespace(fp32=folder / "fp32.onnx", int8=folder / "int8.onnx")
    network = _States(on_stock_kernels(model).encoder).eval()
    torch.onnx.export(network, (torch.ones(shape, dtype=torch.long),), files.fp32, input_names=["ids"], dynamo=False)
    quantize_dynamic(files.fp32, files.int8, per_channel=True, op_types_to_quantize=["MatMul"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = {name: onnxruntime.InferenceSession(file, options) for name, file in vars(files).items()}
    return {f"onnx {name}": lambda ids, own=own: own.run(None, {"ids": ids})[0] for name, own in sessions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="small")
    folder = ModelFolder.open(parser.parse_args().model)
    torch.set_num_threads(1)
    model, text = folder.load_model(), Path(__file__).parents[1].joinpath("README.md").read_text()
    tokens = folder.load_tokenizer().encode(text, (0, len(text))).ids.astype(np.int64)
    own = {precision: ours(model, precision) for precision in ["fp32", "int8", *["bf16"] * HAS_BF16]}
    for name, shape in SHAPES.items():
        ids, seconds = np.resize(tokens, shape), Counter()
        with tempfile.TemporaryDirectory() as scratch:
            ways = own | onnx_runtime(model, shape, Path(scratch))
        states = {way: torch.as_tensor(run(ids)).float().reshape(ids.size, -1) for way, run in ways.items()}
        for way, run in list(ways.items()) * _TURNS:
            started = time.perf_counter()
            run(ids)
            seconds[way] += time.perf_counter() - started
        for way in ways:
            error = float((states[way] - states["fp32"]).norm() / states["fp32"].norm())
            show(batch=name, way=way, tokens_a_second=round(_TURNS * ids.size / seconds[way]), error=round(error, 4))


if __name__ == "__main__":
    main()
