"""Only the holder of the token can run a job, and only from this machine."""

import psutil
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("token", [False, "0" * 64], ids=["none", "wrong"])
def test_a_submission_without_the_token_is_refused(cluster, tmp_path, token):
    job = cluster.submit("touch", tmp_path / "ran", token=token, working_dir=None)
    assert job.code != 0
    assert "AuthenticationError" in job.output
    assert job.id not in [known["submission_id"] for known in cluster.get("/api/jobs/")]
    assert not (tmp_path / "ran").exists()


def test_a_submission_with_the_token_succeeds(cluster):
    job = cluster.submit("pairedrl", "--help", working_dir=None)
    assert job.code == 0, job.output
    assert "Usage: pairedrl" in cluster.logs(job.id)


def test_the_token_is_in_private_files_only(cluster):
    token = cluster.env["RAY_AUTH_TOKEN"]
    holders = [path for path in cluster.folder.iterdir() if path.is_file() and token in path.read_text()]
    assert {path.name: path.stat().st_mode & 0o777 for path in holders} == {"env": 0o600, "token": 0o600}


def test_every_port_is_on_loopback(cluster):
    roots = [psutil.Process(node["pid"]) for node in cluster.state["nodes"] if psutil.pid_exists(node["pid"])]
    pids = {process.pid for root in roots for process in [root, *root.children(recursive=True)]}
    ours = [socket for socket in psutil.net_connections() if socket.pid in pids]
    hosts = {socket.laddr.ip.removeprefix("::ffff:") for socket in ours if socket.status == psutil.CONN_LISTEN}
    assert hosts == {"127.0.0.1"}
