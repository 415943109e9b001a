"""What a user gets from the wheel and from a git URL, outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
REPOSITORY = Path(__file__).parents[1]


def run(*command, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.soak)])
def test_an_install_runs_the_demo(source, tmp_path, monkeypatch):
    """The new environment borrows only its dependencies from this one, which spares gigabytes."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run("git", "clone", "--quiet", REPOSITORY, tmp_path / "clone")
    wanted = f"git+{(tmp_path / 'clone').as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "clone")
        [wanted] = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python", "install", "--no-deps", wanted)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in run(tmp_path / "env/bin/python", "-c", "import pairedrl; print(pairedrl)", cwd=tmp_path)
    assert "[arrested]" in run(tmp_path / "env/bin/pairedrl", "demo", cwd=tmp_path)
    assert "Viktor Brandt" in (tmp_path / "runs/demo/report.html").read_text()
