import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

FALSE_GPU = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "-1"}
"""Ray then reports a GPU that torch cannot use, as on Apple Silicon."""


class Guarded:
    """An environment with its own HOME and TMPDIR, in which every process runs under guard.c."""

    def __init__(self, folder, library, temporary):
        self.temporary = Path(temporary)
        self.log, self.home = folder / "guard.log", folder / "home"
        self.log.touch()
        self.home.mkdir()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        self.env = inherited | {"LD_PRELOAD": str(library), "GUARD_LOG": str(self.log), "HOME": str(self.home)}
        self.env |= {"TMPDIR": temporary, "RAY_worker_niceness": "0"}

    def calls(self, verdict):
        return [line.split()[1:] for line in self.log.read_text().splitlines() if line.startswith(verdict)]

    def survivors(self):
        """Ray overwrites its workers' environments with their titles, so they are also known by their ids."""
        ids = {int(call[-1]) for call in self.calls("")}
        return [
            process
            for process in psutil.process_iter(["environ", "status", "create_time"])
            if process.info["status"] != psutil.STATUS_ZOMBIE
            and (process.pid in ids or (process.info["environ"] or {}).get("GUARD_LOG") == str(self.log))
        ]


@pytest.fixture(scope="session")
def guard_library(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the guard needs Linux")
    library = tmp_path_factory.mktemp("guard") / "guard.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("guard.c"), "-ldl"], check=True)
    return library


@pytest.fixture
def guarded(guard_library, tmp_path_factory):
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:  # short, so that the private cluster uses it
        yield Guarded(tmp_path_factory.mktemp("guarded"), guard_library, temporary)
