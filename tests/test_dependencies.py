"""pyproject.toml declares what the package imports, and constraints.txt pins it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
IN_ITS_OWN_ENVIRONMENT = ROOT / "pairedrl/arguments/allennlp/worker.py"
IMPORTED_BY_ARROW = {"pandas"}
"""For `Result.to_pandas`."""


def by_name(lines):
    return {canonicalize_name(each.name): each for each in map(Requirement, lines)}


PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = by_name(PROJECT["dependencies"])
SPACY_EXTRA = by_name(PROJECT["optional-dependencies"]["spacy"])
WITH_THE_EXTRA = set(ROOT.glob("pairedrl/spacy_component/*.py"))


def imported_modules(files):
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def imported_by(files):
    modules = {name.partition(".")[0] for name in imported_modules(files)} - sys.stdlib_module_names - {"pairedrl"}
    owners = packages_distributions()
    return {canonicalize_name(owner) for module in modules for owner in owners.get(module, [module])}


def test_the_dependencies_are_exactly_what_is_imported():
    files = set(ROOT.glob("pairedrl/**/*.py")) - {IN_ITS_OWN_ENVIRONMENT} - WITH_THE_EXTRA
    assert imported_by(files) | IMPORTED_BY_ARROW == set(DECLARED)
    assert imported_by(WITH_THE_EXTRA) - DECLARED.keys() == set(SPACY_EXTRA)


def test_each_dependency_has_a_pin_within_its_range():
    pins = by_name(line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#"))
    assert not (DECLARED | SPACY_EXTRA).keys() - pins.keys()
    for name, declared in (DECLARED | SPACY_EXTRA).items():
        [pin] = pins[name].specifier
        assert pin.version in declared.specifier, name


def test_deepspeed_which_has_no_wheel_is_asked_for_on_linux_alone():
    marker = DECLARED["deepspeed"].marker
    assert [name for name in ("linux", "darwin", "win32") if marker.evaluate({"sys_platform": name})] == ["linux"]
