"""A real S3 server on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from pyarrow import fs

REPOSITORY = Path(__file__).parents[2]
BUCKET = "pairedrl"
PORTS = [f"{service}.port{kind}" for service in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@dataclass(frozen=True)
class S3:
    uri: str
    env: dict[str, str]
    pid: int


def find_weed():
    named = os.environ.get("PAIREDRL_WEED")
    for candidate in [named] if named else [REPOSITORY / ".tools/seaweedfs/bin/weed", "weed"]:
        if found := shutil.which(candidate):
            return str(Path(found).absolute())
    pytest.fail(
        f"SeaweedFS's `weed` is not {f'at {named}' if named else 'in .tools/seaweedfs/bin or on PATH'}; run "
        "`micromamba create -y -p .tools/seaweedfs -c conda-forge seaweedfs`, or set PAIREDRL_WEED",
        pytrace=False,
    )


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def running_s3(folder):
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    identity = {"name": "tests", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 64,
        "volume.minFreeSpace": "100MiB",
        "s3": "true",
        "s3.config": "identities.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [find_weed(), "server", *(f"-{name}={value}" for name, value in options.items())]
    with pytest.MonkeyPatch.context() as patch, (folder / "weed.log").open("w") as log:
        # The developer's own profile, session token or S3 endpoint would win over these.
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in env.items():
            patch.setenv(name, value)
        frugal = {"HOME": str(folder), "GOGC": "400"}
        server = subprocess.Popen(command, cwd=folder, env=frugal, stdout=log, stderr=log)
        try:
            _make_bucket(server, env, folder / "weed.log")
            _keep_empty_folders(ports["filer.port"])
            yield S3(f"s3://{BUCKET}", env, server.pid)
        finally:
            server.kill()
            server.wait()
            for port in ports.values():
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    leftover.unlink()


def _make_bucket(server, env, log):
    filesystem = fs.S3FileSystem(
        endpoint_override=env["AWS_ENDPOINT_URL"],
        region=env["AWS_REGION"],
        access_key=env["AWS_ACCESS_KEY_ID"],
        secret_key=env["AWS_SECRET_ACCESS_KEY"],
        allow_bucket_creation=True,
    )
    deadline = time.monotonic() + 120
    while True:
        try:
            filesystem.create_dir(BUCKET)
            with filesystem.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(b"a volume takes writes" * 100)
            return filesystem.delete_file(f"{BUCKET}/ready")
        except OSError as error:
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"SeaweedFS did not come up: {error}\n{log.read_text()[-2000:]}", pytrace=False)
            time.sleep(0.3)


def _keep_empty_folders(filer_port):
    """SeaweedFS 4.18 sweeps empty folders away in the background, and with them a write that has just begun there.

    The client then gets NoSuchUpload, or loses a file that was acknowledged (seaweedfs/seaweedfs 10270 and 10779).
    """
    url = f"http://127.0.0.1:{filer_port}/buckets/{BUCKET}?tagging"
    urlopen(Request(url, method="PUT", headers={"Seaweed-X-Amz-Allow-Empty-Folders": "true"}), timeout=60).close()
