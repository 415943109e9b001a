"""Plans a job for documents that join a run, or are matched against it, by that run's own settings."""

from pairedrl.config import ResolveConfig, check, flatten, with_values
from pairedrl.documents.parts import Documents
from pairedrl.errors import ConfigError
from pairedrl.pairs.models import Model
from pairedrl.pipeline.plan import Plan
from pairedrl.runs.networks import model_of, reader_of
from pairedrl.runs.run import Run
from pairedrl.topics.choice import TopicChoice

_OPEN_KEYS = {"input", "model", "reader", "detector", "topics_file", "precision", "resources"}
_OPEN_KEYS |= {"max_passes", "max_topic_mentions", "max_vector_mentions"}
"""The other settings belong to the run."""


def continuing(run: Run, given: ResolveConfig) -> tuple[ResolveConfig, Model]:
    """Returns the run's own settings and model, with the keys that were `given`."""
    manifest = run.manifest
    unset: dict[str, object] = {"resources": {}, "topics_file": None, "input.skip_invalid": False}
    stored = with_values(manifest.config.model_dump(mode="json"), unset)
    changes, of_run = dict(flatten(given.model_dump(mode="json", exclude_unset=True))), dict(flatten(stored))
    for key, value in changes.items():
        is_open = key.partition(".")[0] in _OPEN_KEYS or (key == "passes_per_sentence" and manifest.blend)
        if not is_open and of_run.get(key) != value:
            raise ConfigError(f"{key}: belongs to the run; repeat `pairedrl resolve` on it to change that")
    if changes.get("passes_per_sentence") is not None:  # The run's own rules for spending would win over it.
        for key in "passes_per_found_sentence", "all_pairs_up_to":
            stored["blend"].pop(key, None)
    model = model_of(run, changes.get("model"))
    networks = {"reader": manifest.reader, "detector": manifest.detector}
    stored |= {key: network.name for key, network in networks.items() if network and stored[key]}
    if changes.get("topics_file") and stored["topics"] == "given":
        stored["topics"] = "auto"
    config = check(ResolveConfig, with_values(stored, changes))
    reader_of(run, model, config.reader)
    return config, model


def plan_joining(run: Run, config: ResolveConfig, model: Model, name: str, documents: Documents) -> Plan:
    source = run.manifest.topics.source
    mode = source if source in ("none", "document") else "given" if source != "predict" else "auto"
    topics = TopicChoice("predict" if config.topics == "predict" else mode)
    return Plan.of(config, model, topics, name, documents, run.manifest.thresholds)
