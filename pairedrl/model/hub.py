"""Fetches an encoder's weights without importing torch, so that a missing network shows before any work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pairedrl.errors import ModelError
from pairedrl.model.hub_faults import hub_fault

_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
"""The tokenizer comes too, or training would later find the encoder in the cache and half of it missing."""


class HubUnreachable(ModelError):
    """Says that no answer came from the hub, so advice on working without a network applies."""


def cached_snapshot(name: str, revision: str | None) -> Path | None:
    """Returns the folder in the hub's cache, named after its commit, that holds some or all of an encoder."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return None
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError:  # It is no hub name.
        return None
    return Path(config).parent if isinstance(config, str) else None


@contextmanager
def without_hub_warnings() -> Iterator[None]:
    """Silences the hub's client, which would print two lines for each attempt that it repeats."""
    from huggingface_hub.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def fetch_weights(name: str, revision: str | None) -> str:
    """Returns the local folder of an encoder. The hub is asked only for what its cache lacks."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(name).is_dir():
        return name
    try:
        with without_hub_warnings():
            for file in _FILES:
                cached = try_to_load_from_cache(name, file, revision=revision)
                path = cached if isinstance(cached, str) else hf_hub_download(name, file, revision=revision)
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        fault = hub_fault(error)
        sort = HubUnreachable if fault.is_unreachable else ModelError
        raise sort(f"cannot download its encoder, {name}: {fault.cause}") from error
    return str(Path(path).parent)
