"""No file of keys enters a commit, the upload of `ray job submit --working-dir .` or an image. Nothing starts Ray."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

ROOT = Path(__file__).parents[2]
NAMES = ["storage.env", ".env", ".env.local", "auth_token", "ray-autoscaler_us-west-2.pem", "google-credentials.json"]
SECRETS = [f"{folder}{name}" for folder in ("", "jobs/configs/", "cluster/kuberay/") for name in NAMES]
OF_THE_LOCAL_CLUSTER = ["ray-local/env", "ray-local/token"]
KEPT = {"jobs/train.py", "jobs/configs/smoke.yaml"}

# In a process of its own, since a private cluster refuses to start once Ray has been imported.
PACKAGE = """
import pathlib, sys
from ray._private.runtime_env.packaging import create_package
create_package(sys.argv[1], pathlib.Path(sys.argv[2]), include_gitignore=True, excludes=[".git"])
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copy(ROOT / ".gitignore", folder)
    for name in (*SECRETS, *OF_THE_LOCAL_CLUSTER, *KEPT):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("dummy")
    runpy.run_path(ROOT / "cluster/local.py")["keep_out_of_uploads"](folder / "ray-local", "token", "env")
    return folder


def without_rules(names):
    return {name for name in names if not name.endswith(("/", ".gitignore"))}


def test_git_takes_no_key(checkout):
    def git(*arguments):
        command = ["git", "-c", "core.excludesFile=", *arguments]
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.split()

    git("init")
    assert git("check-ignore", *SECRETS, *OF_THE_LOCAL_CLUSTER) == SECRETS + OF_THE_LOCAL_CLUSTER
    git("add", ".")
    assert without_rules(git("ls-files")) == KEPT


def test_ray_uploads_no_key(checkout, tmp_path):
    subprocess.run([sys.executable, "-c", PACKAGE, checkout, tmp_path / "upload.zip"], check=True)
    with ZipFile(tmp_path / "upload.zip") as upload:
        assert without_rules(upload.namelist()) == KEPT


def test_the_image_leaves_out_every_key_that_git_does_and_the_launcher_copies_no_folder():
    """Docker's last matching rule decides, so these must come after the folders that are let in."""
    patterns = (ROOT / ".gitignore").read_text().partition("# Keys and tokens")[2].split("\n\n")[0].splitlines()[1:]
    last_rules = (ROOT / ".dockerignore").read_text().rpartition("\n!")[2].splitlines()
    assert patterns and {f"**/{each}" for each in (*patterns, "env", "token")} <= set(last_rules)
    assert not {"file_mounts", "cluster_synced_files"} & yaml.safe_load((ROOT / "ray_cluster.yaml").read_text()).keys()


def test_the_docs_keep_files_of_keys_outside_the_checkout():
    files = re.findall(r"--from-(?:env-)?file=(?:\w+=)?(\S+)", (ROOT / "docs/cluster.md").read_text())
    assert files and all(each.strip('"').startswith(("/dev/stdin", "$HOME/")) for each in files)
