"""pyproject.toml declares every package that the code imports, and none that nothing uses."""

import ast
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "operator/tidewheel"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
OWN_MODULES = {"tidewheel", "tests", "hack"}
USED_WITHOUT_IMPORT = {
    "tzdata",  # its files are read as resources
    *("import-linter", "mypy", "pytest-xdist", "ruff"),  # run by make
}


def names(requirements):
    return {canonicalize_name(Requirement(requirement).name) for requirement in requirements}


REQUIRED = names(PROJECT["project"]["dependencies"])
EXTRAS = {extra: names(listed) for extra, listed in PROJECT["project"]["optional-dependencies"].items()}
OPTIONAL = set().union(*EXTRAS.values())
DEVELOPMENT = names(PROJECT["dependency-groups"]["dev"])


@cache
def providers():
    return {module: names(distributions) for module, distributions in packages_distributions().items()}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


@cache
def imports(folder):
    """Each file, a third-party module that it imports, and the distributions that provide the module."""
    return [
        (path, module, providers().get(module, {canonicalize_name(module)}))
        for path in sorted(folder.rglob("*.py"))
        for module in sorted({name.partition(".")[0] for name in imported_modules(path)})
        if module not in sys.stdlib_module_names and module not in OWN_MODULES
    ]


def undeclared(folder, declared):
    return [(path, module) for path, module, distributions in imports(folder) if not distributions & declared]


def used(*folders):
    return {name for folder in folders for _, _, distributions in imports(folder) for name in distributions}


def test_the_source_imports_only_declared_packages():
    assert undeclared(SOURCE, REQUIRED | OPTIONAL) == []


def test_only_connectors_import_the_packages_of_extras():
    assert [found for found in undeclared(SOURCE, REQUIRED) if not found[0].is_relative_to(SOURCE / "connectors")] == []


def test_tests_and_tools_import_only_declared_packages():
    declared = REQUIRED | OPTIONAL | DEVELOPMENT
    assert undeclared(ROOT / "tests", declared) + undeclared(ROOT / "hack", declared) == []


def test_every_declared_package_is_used():
    assert (REQUIRED | OPTIONAL) - used(SOURCE) - USED_WITHOUT_IMPORT == set()
    type_stubs = {name for name in DEVELOPMENT if name.startswith("types-") or name.endswith("-stubs")}
    assert DEVELOPMENT - used(ROOT / "tests", ROOT / "hack") - USED_WITHOUT_IMPORT - type_stubs == set()


def test_an_undeclared_import_is_found(tmp_path):
    path = tmp_path / "module.py"
    path.write_text("import json, yaml, absent.part\nfrom . import sibling\ndef late():\n    from yarl import URL\n")
    assert undeclared(tmp_path, {"pyyaml"}) == [(path, "absent"), (path, "yarl")]
