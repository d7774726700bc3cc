"""pyproject.toml declares what the code imports, and nothing more."""

import ast
import re
import subprocess
import sys
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import rtoml

ROOT = Path(__file__).parent.parent
PROJECT = rtoml.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OWN = {"amdbot", "kernels_smoke", "tests", "benchmarks", "training"}
installed = cache(packages_distributions)


def normal(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def declared(*groups):
    lists = PROJECT["optional-dependencies"] | {"runtime": PROJECT["dependencies"]}
    return {normal(requirement) for group in groups for requirement in lists[group]}


@cache
def imported(folder):
    """The dotted names that the folder imports from libraries, also inside functions."""
    names = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.split(".")[0] not in OWN}


def distributions(name):
    """Those that provide a module. One that is not installed is taken to have the module's name."""
    top = name.split(".")[0]
    return set() if top in sys.stdlib_module_names else {*map(normal, installed().get(top, [top]))}


@pytest.mark.parametrize(
    ("folder", "groups"),
    [
        ("amdbot", ["runtime"]),
        ("kernels_smoke", ["smoke"]),
        ("tests", ["runtime", "smoke", "dev"]),
        ("training", ["smoke", "dev"]),
    ],
)
def test_every_imported_package_is_declared(folder, groups):
    providers = {name: distributions(name) for name in imported(folder)}
    assert any(providers.values())
    assert [name for name, found in providers.items() if found and not found & declared(*groups)] == []


def test_every_runtime_dependency_is_imported():
    grammars = re.findall(
        r'(?m)^grammar = "(.+)"', (ROOT / "classifiers/knowledge/grammars.toml").read_text()
    )
    assert declared("runtime") - set().union(*map(distributions, [*imported("amdbot"), *grammars])) == set()


def test_the_doctor_imports_without_fcntl_as_on_windows():
    program = "import sys; sys.modules['fcntl'] = None; import amdbot.service.doctor"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("folder", ["amdbot", "kernels_smoke"])
def test_nothing_private_is_imported_from_a_library(folder):
    assert [name for name in imported(folder) if re.search(r"(^|\.)_(?!_)", name)] == []
