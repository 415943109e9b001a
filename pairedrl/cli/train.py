"""`pairedrl train`."""

from typing import TYPE_CHECKING

from pairedrl.cli.options import Address, Assignments, ConfigFile, DevFile, ModelOut, TrainFile

if TYPE_CHECKING:
    from pairedrl.model.folders.model_folder import ModelFolder


def print_model(model: "ModelFolder") -> None:
    from pairedrl.config import DevSettings
    from pairedrl.training.dev_key import figure_name

    record = model.info.training
    settings, dev = DevSettings(metric=record["config"]["dev"]["metric"]), record["dev"]
    print(f"Model: {model.location} (step {record['best_step']:,} of {record['steps']:,})")
    for kind, scopes in record["dev_scores"].items():
        for scope, score in scopes.items():
            blend = model.info.blend if scope == "blended" else None
            threshold = blend.thresholds[kind] if blend else model.info.thresholds[kind][scope]
            where = "across documents, on a budget" if blend else f"{scope} documents"
            partly_labelled = dev.get("partly_labelled", 0) if kind == "event" and scope != "within" else 0
            if model.info.blend and not blend and partly_labelled < dev["documents"]:
                partly_labelled = 0
            metric = figure_name(settings, dev["documents"], partly_labelled)
            print(f"  {kind} mentions {where}: dev {metric} {100 * score:.1f} at threshold {threshold:g}")
    print(f"  dev topics: {record['dev']['topics']}")


def train(
    train_file: TrainFile,
    dev_file: DevFile,
    out: ModelOut,
    config: ConfigFile = None,
    assignments: Assignments = None,
    address: Address = None,
) -> None:
    """Fine-tune a model, tune its threshold on dev, and write the best one to --out."""
    from pairedrl.cli.terminal import calm_terminal
    from pairedrl.config import TrainConfig, load_config
    from pairedrl.distributed.connection import connect
    from pairedrl.storage import Location
    from pairedrl.storage.lease import hold
    from pairedrl.training.inputs import GoldInput
    from pairedrl.training.job import TrainJob

    settings = load_config(TrainConfig, config, assignments or [])
    job = TrainJob.plan(settings, GoldInput.open(train_file), GoldInput.open(dev_file), Location.of(out))
    with hold(job.folder.location) as lease:
        if not job.folder.latest().finished:
            with calm_terminal(job.folder.location) as terminal, connect(address):
                from pairedrl.distributed.jobs import run_training

                run_training(job, terminal)
        lease.check()
        print_model(job.publish())
