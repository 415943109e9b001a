"""Drives `cluster/local.py` and Ray's job commands, as a user would."""

import json
import os
import shlex
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import psutil

REPOSITORY = Path(__file__).parents[2]
RAY = Path(sys.executable).with_name("ray")
ENDED = ("SUCCEEDED", "FAILED", "STOPPED")


class Job(NamedTuple):
    code: int
    output: str
    id: str


class LocalCluster:
    """`env` holds only the variables to add: the cluster's, and the storage's that were passed in."""

    def __init__(self, folder, env):
        self.folder = folder
        self.env = dict(env)
        self._node_env = os.environ | env

    def script(self, command, *arguments, **variables):
        line = [sys.executable, REPOSITORY / "cluster/local.py", command, self.folder, *map(str, arguments)]
        return subprocess.run(line, env=self._node_env | variables, capture_output=True, text=True, timeout=900)

    def _must(self, command, *arguments, **variables):
        ended = self.script(command, *arguments, **variables)
        assert ended.returncode == 0, ended.stderr

    def start(self):
        self._must("start")
        self.env |= dict(shlex.split(line)[1].split("=", 1) for line in (self.folder / "env").read_text().splitlines())
        self.address, self.dashboard = self.state["address"], self.state["dashboard"]

    def stop(self):
        self._must("stop")

    @property
    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    def get(self, path):
        """An answer of the dashboard's REST API."""
        request = Request(self.dashboard + path, headers={"Authorization": f"Bearer {self.env['RAY_AUTH_TOKEN']}"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)

    def submit(self, *entrypoint, wait=True, token=True, working_dir=REPOSITORY, timeout=900):
        """Run `ray job submit`. `token` is True for the cluster's, False for none, or a token of your own."""
        submission = f"test-{uuid.uuid4().hex[:12]}"
        command = [RAY, "job", "submit", "--address", self.dashboard, "--submission-id", submission]
        command += ["--working-dir", working_dir] if working_dir else []
        command += [] if wait else ["--no-wait"]
        # The stand-in home holds no ~/.ray/auth_token for the client to fall back on.
        env = os.environ | self.env | {"HOME": str(self.folder / "home")}
        env.pop("RAY_AUTH_TOKEN_PATH", None)
        if token is False:
            del env["RAY_AUTH_TOKEN"]
        elif token is not True:
            env["RAY_AUTH_TOKEN"] = token
        try:
            ended = subprocess.run(
                [*command, "--", *map(str, entrypoint)],
                env=env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            self._give_up(submission, timeout)
        return Job(ended.returncode, ended.stdout, submission)

    def logs(self, submission):
        return self.get(f"/api/jobs/{submission}/logs")["logs"]

    def status(self, submission):
        return self.get(f"/api/jobs/{submission}")["status"]

    def wait(self, submission, timeout=900):
        """Wait for a job to end. Its code is 0 only if it succeeded."""
        deadline = time.monotonic() + timeout
        while (status := self.status(submission)) not in ENDED:
            if time.monotonic() > deadline:
                self._give_up(submission, timeout)
            time.sleep(0.5)
        return Job(int(status != "SUCCEEDED"), self.logs(submission), submission)

    def stop_job(self, submission):
        command = [RAY, "job", "stop", "--address", self.dashboard, submission]
        subprocess.run(command, env=os.environ | self.env, capture_output=True, timeout=120, check=True)

    def _give_up(self, submission, timeout):
        logs = self.logs(submission)
        self.stop_job(submission)  # Or it would hold the CPUs that later tests need.
        raise AssertionError(f"job {submission} did not end in {timeout} s:\n{logs[-5000:]}")

    def worker_node_ids(self):
        """The workers that Ray counts as alive, oldest first."""
        listed = self.get("/api/v0/nodes")["data"]["result"]["result"]
        alive = {node["node_id"] for node in listed if node["state"] == "ALIVE"}
        return [node["node_id"] for node in self.state["nodes"][1:] if node.get("node_id") in alive]

    def kill_worker(self, worker, wait=True):
        """Kill a node, by id or by index into `worker_node_ids()`. With `wait`, return once Ray has noticed."""
        node_id = self.worker_node_ids()[worker] if isinstance(worker, int) else worker
        self._must("kill-worker", [node.get("node_id") for node in self.state["nodes"]].index(node_id))
        if wait:
            self._until(lambda: node_id not in self.worker_node_ids(), f"Ray still counts node {node_id} as alive")
        return node_id

    def remove_worker(self, node_id):
        """End a node that a test has done with. Its raylet signs off, whereas Ray takes 15 s to miss a killed one."""
        [root] = [psutil.Process(node["pid"]) for node in self.state["nodes"] if node.get("node_id") == node_id]
        [raylet] = [child for child in root.children() if child.name() == "raylet"]
        raylet.terminate()
        self._until(lambda: node_id not in self.worker_node_ids(), f"Ray still counts node {node_id} as alive")
        self.kill_worker(node_id)

    def add_worker(self, **variables):
        self._must("add-worker", **variables)
        node_id = self.state["nodes"][-1]["node_id"]
        self._until(lambda: node_id in self.worker_node_ids(), f"node {node_id} has not joined")
        return node_id

    @staticmethod
    def _until(condition, complaint):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, complaint
            time.sleep(0.5)
