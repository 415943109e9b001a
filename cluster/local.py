"""A real Ray cluster on one Linux machine: a head that runs no tasks and two worker nodes, all on loopback.

    python cluster/local.py start DIR [--cpus N]
    python cluster/local.py kill-worker DIR N
    python cluster/local.py add-worker DIR
    python cluster/local.py stop DIR

DIR/state.json names the processes, DIR/env holds the address and token to `source`, and DIR/logs leads to Ray's logs.
"""

import argparse
import fcntl
import json
import os
import secrets
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from pairedrl.errors import ClusterError, PairedRLError
from pairedrl.storage import Location

State = dict[str, Any]

NODE_SCRIPT = Path(__file__).absolute().with_name("local_node.py")
START_SECONDS = 240
# With these, and ray_bootstrap_config.yaml in its home folder, Ray binds to loopback and calls nobody.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo",
    "RAY_AUTH_MODE": "token",
}
OF_ANOTHER_CLUSTER = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_TOKEN_PATH")


def start(folder: Path, cpus: int) -> None:
    if (folder / "state.json").exists():
        if any(process_of(node) for node in load(folder)["nodes"]):
            raise ClusterError(f"a cluster is already running in {folder}; stop it first, or name another folder")
        stop(folder)
    (folder / "home").mkdir(exist_ok=True)
    (folder / "home" / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
    token = secrets.token_hex(32)
    keep_out_of_uploads(folder, "token", "env")
    write_private(folder / "token", token)
    # Ray's sockets live under this folder and a socket's path is limited to 107 bytes, so it cannot be in DIR.
    state: State = {"cpus": cpus, "ray_folder": tempfile.mkdtemp(prefix="prl-", dir="/tmp"), "nodes": []}
    save(folder, state)
    try:
        head = add_node(folder, state)
        state |= {"address": head["address"], "dashboard": head["dashboard"]}
        for _ in range(2):
            add_node(folder, state)
    except BaseException:
        stop(folder)
        raise
    variables = QUIET | {
        "RAY_AUTH_TOKEN": token,
        "RAY_ADDRESS": state["address"],
        "RAY_API_SERVER_ADDRESS": state["dashboard"],
    }
    write_private(folder / "env", "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()))
    (folder / "logs").unlink(missing_ok=True)
    (folder / "logs").symlink_to(Path(state["ray_folder"], "session_latest", "logs"))
    print(f"dashboard: {state['dashboard']}\nto use the cluster: source {shlex.quote(str(folder / 'env'))}")


def keep_out_of_uploads(folder: Path, *names: str) -> None:
    """The folder may lie in a checkout, and both `git add` and `ray job submit --working-dir` obey its .gitignore."""
    file = folder / ".gitignore"
    lines = file.read_text().splitlines() if file.exists() else []
    if missing := [f"/{name}" for name in names if f"/{name}" not in lines]:
        file.write_text("\n".join([*lines, *missing, ""]))


def add_node(folder: Path, state: State) -> State:
    """Start the next node and wait for it. Node 0 is the head; the workers are 1, 2 and so on."""
    number = len(state["nodes"])
    variables = {name: value for name, value in os.environ.items() if name not in OF_ANOTHER_CLUSTER} | QUIET
    variables |= {
        "HOME": str(folder / "home"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "RAY_AUTH_TOKEN": (folder / "token").read_text(),
    }
    settings = {
        "address": state.get("address"),
        "cpus": state["cpus"] if number else 0,
        "ray_folder": state["ray_folder"],
        "home": str(Path.home()),
    }
    log = folder / f"node-{number}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, NODE_SCRIPT, json.dumps(settings)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            env=variables,
            cwd=folder / "home",
            start_new_session=True,
        )
    node: State = {"pid": process.pid, "started": start_tick(process.pid)}
    state["nodes"].append(node)
    save(folder, state)
    assert process.stdout
    line = process.stdout.readline() if select.select([process.stdout], [], [], START_SECONDS)[0] else b""
    if not line:
        kill_tree(node)
        last = log.read_text(errors="replace").strip().rpartition("\n")[2] or f"no answer in {START_SECONDS} s"
        raise ClusterError(f"node {number} did not start ({last}); see {log}")
    node |= json.loads(line)
    save(folder, state)
    return node


def add_worker(folder: Path) -> None:
    state = load(folder)
    if "address" not in state or not process_of(state["nodes"][0]):
        raise ClusterError(f"the head of the cluster in {folder} is not running; start the cluster again")
    node = add_node(folder, state)
    print(f"worker {len(state['nodes']) - 1}: node {node['node_id']}")


def kill_worker(folder: Path, number: int) -> None:
    nodes = load(folder)["nodes"]
    running = [index for index, node in enumerate(nodes) if index and process_of(node)]
    if number not in running:
        raise ClusterError(f"worker {number} is not running in {folder}; the running workers are {running}")
    kill_tree(nodes[number])


def stop(folder: Path) -> None:
    if not (folder / "state.json").exists():
        print(f"no cluster is running in {folder}", file=sys.stderr)
        return
    state = load(folder)
    for node in reversed(state["nodes"]):
        kill_tree(node)
    shutil.rmtree(state["ray_folder"], ignore_errors=True)
    for name in ("env", "token", "logs", "state.json"):
        (folder / name).unlink(missing_ok=True)


def start_tick(pid: int) -> str:
    """When a process started, as boot id and clock ticks. Unlike a time of day, it holds when the clock is set."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}:{Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()[19]}"


def process_of(node: State) -> psutil.Process | None:
    """The node's first process, unless it has ended or its id now belongs to another."""
    with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
        process = psutil.Process(node["pid"])
        if start_tick(process.pid) == node["started"] and is_alive(process):
            return process
    return None


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def kill_tree(node: State) -> None:
    """Freeze the whole tree and then kill it, so that nothing forks out of reach or gets to say goodbye."""
    if not (root := process_of(node)):
        return
    frozen: set[psutil.Process] = set()
    with suppress(psutil.NoSuchProcess):
        while fresh := {root, *root.children(recursive=True)} - frozen:
            for process in fresh:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            frozen |= fresh
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 30
    while left := [process.pid for process in frozen if is_alive(process)]:
        if time.monotonic() > deadline:
            raise ClusterError(f"processes {left} outlived SIGKILL; check for a stuck disk or device")
        time.sleep(0.05)


def load(folder: Path) -> State:
    if not (folder / "state.json").exists():
        raise ClusterError(f"no cluster is running in {folder}; run `python cluster/local.py start {folder}`")
    return dict(Location.of(folder / "state.json").read_json())


def save(folder: Path, state: State) -> None:
    Location.of(folder / "state.json").write_json(state)


def write_private(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    path.write_text(text)


def claim(folder: Path, *, create: bool) -> None:
    """Hold the folder's lock until this command exits. The lock file also marks the folder as ours."""
    lock = folder / "cluster.lock"
    if not lock.exists():
        if not create:
            raise ClusterError(f"{folder} is not a cluster's folder; name the one that was given to `start`")
        if folder.exists() and any(folder.iterdir()):
            raise ClusterError(f"{folder} holds other files; name a new or empty folder")
        folder.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(lock, os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for action in (start, stop, kill_worker, add_worker):
        parsers[action.__name__] = command = commands.add_parser(action.__name__.replace("_", "-"))
        command.add_argument("folder", metavar="DIR", type=lambda name: Path(name).expanduser().absolute())
        command.set_defaults(action=action)
    parsers["start"].add_argument("--cpus", type=int, default=2, help="logical CPUs of each worker (default: 2)")
    parsers["kill_worker"].add_argument("number", metavar="N", type=int, help="workers count from 1")
    arguments = vars(parser.parse_args())
    if arguments.get("cpus", 1) < 1:
        parser.error("--cpus must be at least 1")
    if sys.platform != "linux":
        parser.error("this script needs Linux")
    action = arguments.pop("action")
    try:
        claim(arguments["folder"], create=action is start)
        action(**arguments)
    except (PairedRLError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
