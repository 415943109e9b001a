"""Joins the user's cluster, changing nothing on it, or starts a private one that calls nobody.

Left to its defaults, a Ray head asks three cloud metadata services where it runs, even with usage statistics off,
unless `~/ray_bootstrap_config.yaml` names a provider. So the private cluster starts under a throw-away HOME that
has such a file. Its workers get the real HOME back, for the user's credentials and caches.

Ray also starts a stock cluster by itself when it is called without one. Ray Data's threads do call it after an
interrupted job has shut its cluster down, so that is switched off for good in this process.
"""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pairedrl.errors import ClusterError
from pairedrl.processes import leaving_no_process

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Connection:
    private: bool
    dashboard: str | None
    token: str | None = None
    """Of a private cluster; its dashboard asks for it."""


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    """Sets variables, and afterwards undoes every change, Ray's own too."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _import_ray() -> Any:
    import ray
    from ray._private import auto_init_hook, ray_constants

    auto_init_hook.enable_auto_connect = False  # Its variable is read at import, which may have come before us.
    # With Ray's crash handler, `ray.shutdown` resets SIGTERM, and a second one would kill the process in mid-cleaning.
    ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER = True
    return ray


def _init(ray: Any, **options: Any) -> Any:
    """Ray replaces the handler of SIGTERM. Where the caller has one, or ignores the signal, that is put back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        return ray.init(**options)
    finally:
        if handler not in (None, signal.SIG_DFL, signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _private(dashboard: bool) -> Iterator[Connection]:
    if "ray" in sys.modules:
        raise ClusterError("Ray was imported too early to be kept on loopback; start a cluster and give its address")
    home, token = str(Path.home()), secrets.token_hex(16)
    settings = {
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_GRAFANA_HOST": "DISABLED",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes the node's address 127.0.0.1
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        # Ray would start a worker for each core. None could serve us, since ours have a runtime environment.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
        "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process that waits for a node to be drained
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "PYTHONUSERBASE": site.getuserbase(),  # so that Ray's own processes still find a `pip install --user`
    }
    # Ray's sockets live in this folder, and a socket's path may not exceed about 100 characters.
    parent = None if len(tempfile.gettempdir()) <= 20 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="prl", dir=parent, ignore_cleanup_errors=True) as folder,
        # Workers are killed without a chance to remove their own temporary files.
        tempfile.TemporaryDirectory(prefix="pairedrl-workers-", ignore_cleanup_errors=True) as of_workers,
        _environment(settings | {"HOME": folder, "TMPDIR": folder}),
        leaving_no_process(),  # Workers that were still starting outlive `ray.shutdown`.
    ):
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
        ray = _import_ray()
        try:
            context = _init(
                ray,
                address="local",
                include_dashboard=dashboard,
                runtime_env={"env_vars": {"HOME": home, "TMPDIR": of_workers}},
                logging_level=logging.INFO,
                _temp_dir=folder,
            )
            os.environ["HOME"] = home
            yield Connection(True, context.dashboard_url or None, token)
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray would retry in silence for many minutes."""
    if "://" in address:
        raise ClusterError(f"{address}: give the head's HOST:PORT, or send the command with `ray job submit`")
    if address == "auto":
        return
    try:
        parts = urlsplit(f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 6379), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Ray cluster at {address}: {error}") from error


@contextmanager
def _joined(address: str) -> Iterator[Connection]:
    _check_reachable(address)
    ray = _import_ray()
    try:
        context = _init(ray, address=address)
    except (ConnectionError, ray.exceptions.RayError) as error:
        raise ClusterError(f"cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    try:
        yield Connection(False, context.dashboard_url or None)
    finally:
        ray.shutdown()


def named_address(address: str | None) -> str | None:
    return address or os.environ.get("RAY_ADDRESS")


@contextmanager
def connect(address: str | None, *, dashboard: bool = False) -> Iterator[Connection]:
    """The cluster at `address` or RAY_ADDRESS, else a private one that ends with this block."""
    address = named_address(address)
    with _joined(address) if address and address != "local" else _private(dashboard) as connection:
        yield connection
