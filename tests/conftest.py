import os
import subprocess
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from pairedrl.processes import spare_full_collections
from pairedrl.storage import Location
from tests.servers.google import running_google_storage
from tests.servers.local_cluster import LocalCluster
from tests.servers.seaweed import running_s3
from tests.tiny import write_tiny_encoder, write_tiny_reader

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

spare_full_collections()
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).with_name("startup"))])
)
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  Or Ray's workers get only the time that other lanes leave.

IDLE = {
    # Or each node lists the folder of logs, which all three share, ten times a second.
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",
    "LOG_NAME_UPDATE_INTERVAL_S": "3",
    # These feed the dashboard's graphs and its list of events, which no test reads.
    "REPORTER_UPDATE_INTERVAL_MS": "60000",
    "METRICS_RECORD_INTERVAL_S": "600",
    "RAY_metrics_report_interval_ms": "60000",
    "SCAN_EVENT_DIR_INTERVAL_SECONDS": "60",
    "EVENT_AGENT_REPORT_INTERVAL_SECONDS": "10",
    # A job's workers have its runtime environment, so those that a node starts in advance are never used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


@pytest.fixture(scope="session")
def public_data():
    """The folder of public corpora. Without it tests skip, unless PAIREDRL_REQUIRE_DATA makes that a failure."""
    folder = os.environ.get("PAIREDRL_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).absolute()
    give_up = pytest.fail if os.environ.get("PAIREDRL_REQUIRE_DATA") else pytest.skip
    give_up("PAIREDRL_DATA does not name the folder of public corpora")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a two-layer BERT with random weights."""
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tiny_model(tiny_encoder, tmp_path_factory):
    """A briefly trained model folder for both kinds, with arguments and distances."""
    from tests.builders import tiny_settings, train_here

    changes = {"model__kinds": ["event", "entity"], "model__arguments": True, "model__position": True}
    return train_here(tiny_settings(tiny_encoder, training__max_steps=40, **changes), tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def random_reader(tiny_encoder, tmp_path_factory):
    """A reader's folder, with random weights."""
    return write_tiny_reader(tiny_encoder, tmp_path_factory.mktemp("reader"))


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An empty bucket at `.uri`. Its variables, `.env`, are set in this process for the rest of the session."""
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def google_storage():
    """An empty bucket at `.uri`, whose user and query lead to the server and need no credentials."""
    with running_google_storage() as server:
        yield server


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow), "google_storage"])
def root(request, tmp_path):
    """A folder that does not exist yet, on each kind of storage."""
    top = tmp_path if request.param == "disk" else request.getfixturevalue(request.param).uri
    return Location.of(top) / uuid.uuid4().hex


@pytest.fixture(scope="session")
def cluster(s3, tmp_path_factory):
    """A head and two workers of two CPUs that can reach `s3`. A test that kills a worker adds one back."""
    cluster = LocalCluster(tmp_path_factory.mktemp("cluster"), s3.env | IDLE)
    cluster.start()
    yield cluster
    cluster.stop()


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 32 MB. It is mounted in a namespace of its own, so it needs no privileges."""
    (tmp_path / "disk").mkdir()
    command = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=32m none "$0" && echo mounted && read _']
    with subprocess.Popen([*command, tmp_path / "disk"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "this test needs user namespaces"
        yield Path(f"/proc/{holder.pid}/root{tmp_path}/disk")
