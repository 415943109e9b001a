"""Every engine on two real processes against one plain worker, broken in mid-run and resumed on the next engine."""

import gc
import os
import sys
from contextlib import suppress
from functools import cache

import pytest
import torch.distributed as dist
import torch.multiprocessing
from torch.nn.utils import parameters_to_vector

from pairedrl.errors import ConfigError
from pairedrl.processes import spare_full_collections
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.training.loop import Loop
from pairedrl.training.objective import Worker
from tests.builders import Interrupted, plan_training, run_loop, tiny_settings, train_here, weight_gap
from tests.training.small import epoch_job, small_objectives, weights_of

DDP = {"engine.name": "torch", "engine.micro_batch": 1}
ZERO = {stage: {"engine.name": "deepspeed", "engine.zero_stage": stage} for stage in (1, 2, 3)}
ACCUMULATING = {"engine.micro_batch": 2, "engine.gradient_checkpointing": True}
LORA = {"training.lora_rank": 2}
BF16 = {"engine.precision": "bf16"}
# Name: the settings before the break, those after it, and the largest difference allowed in any weight.
CASES = {
    "ddp, zero-1": (DDP, ZERO[1] | ACCUMULATING, 1e-5),
    "zero-1, zero-2": (ZERO[1], ZERO[2] | ACCUMULATING, 1e-5),
    "zero-2, zero-3": (ZERO[2], ZERO[3] | ACCUMULATING, 1e-5),
    "zero-3, ddp": (ZERO[3], DDP, 1e-5),
    "lora on zero-3, zero-2": (ZERO[3] | LORA, ZERO[2] | LORA, 1e-5),
    "bf16 on ddp, zero-2": (DDP | BF16, ZERO[2] | BF16, None),
    "bf16 on zero-3, zero-1": (ZERO[3] | BF16, ZERO[1] | BF16, None),
}

# For the reader, the detector and the labeller. Name: the objective, then as above.
EPOCH_CASES = {
    "reader on zero-3, zero-2": ("reader", ZERO[3], ZERO[2] | ACCUMULATING, 1e-4),
    "reader on ddp, zero-1": ("reader", DDP, ZERO[1], 1e-4),
    "reader in bf16": ("reader", DDP | BF16, ZERO[2] | BF16, None),
    "detector on zero-2, zero-3": ("detector", ZERO[2], ZERO[3] | ACCUMULATING, 1e-4),
    "detector on zero-3, ddp": ("detector", ZERO[3], DDP, 1e-4),
    "detector in bf16": ("detector", DDP | BF16, ZERO[2] | BF16, None),
    # A labeller is stored in half precision.
    "labeller on zero-3, zero-1": ("labeller", ZERO[3], ZERO[1] | ACCUMULATING, 2e-3),
    "labeller on ddp, zero-2": ("labeller", DDP, ZERO[2], 2e-3),
    "labeller in bf16": ("labeller", DDP | BF16, ZERO[2] | BF16, None),
}
UNDER_A_SOFTMAX = "before.output.bias", "after.output.bias"
"""Half of each has no gradient but rounding, which differs by processor and which Adam scales up."""

STARTS = {f"bf16 on zero-{stage}": settings | BF16 for stage, settings in ZERO.items()}

QUICK = (
    "ddp, zero-1",
    "zero-2, zero-3",
    "detector on zero-2, zero-3",
    "labeller on zero-3, zero-1",
    "reader on zero-3, zero-2",
)
"""Between them these reach every engine and every objective."""


def named(cases):
    marked = [pytest.param(name, marks=[] if name in QUICK else [pytest.mark.soak]) for name in cases]
    return pytest.mark.parametrize("name", marked)


def work(rank, store, runs, starts):
    places = {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": "2"}
    os.environ.update(places, GLOO_SOCKET_IFNAME="lo", DS_ACCELERATOR="cpu", TORCHDYNAMO_DISABLE="1")
    spare_full_collections()
    gc.freeze()  # ZeRO-3 asks for a full collection at each start.
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    for prepared, stop_after in runs:
        with suppress(Interrupted):
            run_loop(prepared, rank, 2, stop_after)
        dist.barrier()
    for prepared, file in starts:
        loop = Loop(prepared, Worker(torch.device("cpu"), rank, 2))
        weights, exact = loop.engine.whole(), loop.unsharded.state_dict()
        if rank == 0:
            file.write_text(str(max(float((value - exact[name]).abs().max()) for name, value in weights.items())))
            loop.journal.close()
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def base(tiny_encoder):
    kinds = {"model__kinds": ["event", "entity"], "model__arguments": True, "model__position": True}
    return tiny_settings(tiny_encoder, engine__checkpoint_every=5, training__clip=0.2, **kinds)


@pytest.fixture(scope="module")
def objectives(tiny_encoder, tmp_path_factory):
    """Without dropout, which each worker draws for itself."""
    return small_objectives(tiny_encoder, tmp_path_factory.mktemp("propbank"), dropout=False)


@pytest.fixture(scope="module")
def finished(base, objectives, tmp_path_factory, request):
    """The cases that pytest has selected, all on one pair of processes."""
    selected = {
        item.callspec.id for item in request.session.items if item.path == request.path and "name" in item.fixturenames
    }
    jobs, runs = {}, []
    for name, (before, after, _) in CASES.items():
        if name not in selected:
            continue
        out = tmp_path_factory.mktemp("run")
        jobs[name] = plan_training(base | after, out)
        runs += [(plan_training(base | before, out).prepare(Executor()), 8), (jobs[name].prepare(Executor()), None)]
    for name, (objective, before, after, _) in EPOCH_CASES.items():
        if name not in selected:
            continue
        out = tmp_path_factory.mktemp("run")
        jobs[name] = epoch_job(objectives[objective], out, after)
        runs += [
            (epoch_job(objectives[objective], out, before | {"engine.checkpoint_every": 3}), 4),
            (jobs[name], None),
        ]
    starts = []
    for name in sorted(STARTS.keys() & selected):
        out = tmp_path_factory.mktemp("run")
        jobs[name] = out / "gap"
        starts.append((plan_training(base | STARTS[name], out).prepare(Executor()), jobs[name]))
    torch.multiprocessing.spawn(work, (tmp_path_factory.mktemp("store") / "file", runs, starts), nprocs=2)
    return jobs


@pytest.fixture(scope="module")
def one_worker(base, tmp_path_factory):
    return cache(lambda rank: train_here(base | {"training.lora_rank": rank}, tmp_path_factory.mktemp("reference")))


@named(CASES)
def test_two_workers_end_with_the_weights_of_one(one_worker, finished, name):
    _, after, tolerance = CASES[name]
    model = finished[name].publish()
    reference = one_worker(after.get("training.lora_rank"))
    initial = finished[name].prepare(Executor()).initial
    assert weight_gap(model, initial) > 3e-3
    if tolerance:
        assert weight_gap(model, reference) < tolerance
    else:  # half precision moves single weights differently, so compare the whole change
        start, *ends = (parameters_to_vector(each.load_model().parameters()) for each in (initial, model, reference))
        assert torch.cosine_similarity(ends[0] - start, ends[1] - start, dim=0) > 0.9
    ours, theirs = (each.info.training["evaluations"][0] for each in (model, reference))
    assert ours["mention_pairs"] == theirs["mention_pairs"]
    assert ours["loss"] == pytest.approx(theirs["loss"], abs=tolerance or 1e-2)


@named(EPOCH_CASES)
def test_two_workers_train_the_other_networks_as_one_does(objectives, finished, tmp_path, name):
    kind, _, _, tolerance = EPOCH_CASES[name]
    objective, reference = objectives[kind], epoch_job(objectives[kind], tmp_path)
    assert min(map(len, objective.examples(range(reference.steps), Worker(torch.device("cpu"), 1, 2)))) == 0
    run_loop(reference)
    [ours], [theirs] = (job.folder.latest().evaluations for job in (finished[name], reference))
    assert ours.loss == pytest.approx(theirs.loss, rel=1e-4 if tolerance else 2e-2)
    objective.save(objective.network(), Location.of(tmp_path / "initial"), [theirs])
    start = weights_of(objective.FOLDER.open(tmp_path / "initial"), UNDER_A_SOFTMAX)
    change, expected = (weights_of(job.finish(), UNDER_A_SOFTMAX) - start for job in (finished[name], reference))
    assert expected.abs().max() > (0.005 if kind == "reader" else 0.01)
    if tolerance:
        assert (change - expected).abs().max() < tolerance
        assert ours.score == pytest.approx(theirs.score)
    else:
        assert torch.cosine_similarity(change, expected, dim=0) > 0.9


@pytest.mark.parametrize("name", STARTS)
def test_the_fp32_weights_start_exact_in_half_precision(finished, name):
    assert float(finished[name].read_text()) == 0


def test_a_missing_deepspeed_is_named_with_the_other_engine(base, tmp_path, monkeypatch):
    prepared = plan_training(base | ZERO[2], tmp_path).prepare(Executor())
    monkeypatch.setitem(sys.modules, "deepspeed", None)
    with pytest.raises(ConfigError, match="DeepSpeed is not installed.*engine.name=torch"):
        run_loop(prepared)
