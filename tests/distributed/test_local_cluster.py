"""`cluster/local.py` gives jobs the user's surroundings, and loses and gains nodes as a real cluster does."""

from pathlib import Path

import psutil
import pytest

from pairedrl.storage import Location
from tests.servers.processes import is_alive

pytestmark = pytest.mark.slow

# Each node leaves a note in the bucket. It also leaves an orphan in a session of its own, which must end with the node.
SURVEY = """
import os, subprocess, sys
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from pairedrl.storage import Location

@ray.remote(num_cpus=0)
def note(uri, cpus):
    orphan = subprocess.check_output("setsid sleep 3600 >/dev/null 2>&1 & echo $!", shell=True) if cpus else 0
    facts = {"home": os.path.expanduser("~"), "cpus": cpus, "orphan": int(orphan), "cwd": os.getcwd()}
    (Location.of(uri) / ray.get_runtime_context().get_node_id()).write_json(facts)

ray.init()
for node in ray.nodes():
    if node["Alive"]:
        there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ray.get(note.options(scheduling_strategy=there).remote(sys.argv[1], node["Resources"].get("CPU", 0)))
print("driver's home:", os.path.expanduser("~"))
"""


def test_nodes_have_the_users_home_and_storage_and_can_be_replaced(cluster, s3, tmp_path):
    (tmp_path / "survey.py").write_text(SURVEY)
    notes = Location.of(f"{s3.uri}/survey")
    job = cluster.wait(cluster.submit("python", "survey.py", notes, working_dir=tmp_path, wait=False).id)
    assert job.code == 0, job.output
    assert f"driver's home: {Path.home()}\n" in job.output
    facts = {note.name: note.read_json() for note in notes.children()}
    assert sorted(node["cpus"] for node in facts.values()) == [0, 2, 2]
    assert {node["home"] for node in facts.values()} == {str(Path.home())}
    assert len({node["cwd"] for node in facts.values()}) == 3

    lost, kept = cluster.worker_node_ids()
    root = psutil.Process(next(node["pid"] for node in cluster.state["nodes"] if node["node_id"] == lost))
    tree = [root.pid, facts[lost]["orphan"], *(process.pid for process in root.children(recursive=True))]
    cluster.kill_worker(0)
    added = cluster.add_worker()
    assert not any(map(is_alive, tree))
    assert cluster.worker_node_ids() == [kept, added]


def test_a_second_start_and_killing_the_head_are_refused(cluster):
    assert "already running" in cluster.script("start").stderr
    assert "worker 0 is not running" in cluster.script("kill-worker", 0).stderr
    assert len(cluster.worker_node_ids()) == 2
