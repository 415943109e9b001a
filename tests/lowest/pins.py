"""Prints each direct dependency in a pyproject.toml at exactly its lower bound, as a requirements file.

A second argument is the version of torch to take in place of its bound.
"""

import re
import sys
import tomllib
from pathlib import Path


def lowest_pins(pyproject: Path, torch: str | None = None) -> list[str]:
    pins = []
    for requirement in tomllib.loads(pyproject.read_text())["project"]["dependencies"]:
        versions, _, marker = requirement.partition(";")
        name, bound = re.match(r"[\w.-]+(\[.*\])?", versions), re.search(r"[>=~]=\s*([\w.]+)", versions)
        if not (name and bound):
            sys.exit(f"{pyproject}: {requirement} has no lower bound")
        version = torch if torch and name[0] == "torch" else bound[1]
        pins.append(f"{name[0]}=={version}{marker and ';'}{marker}")
    return pins


if __name__ == "__main__":
    print(*lowest_pins(Path(sys.argv[1]), *sys.argv[2:]), sep="\n")
