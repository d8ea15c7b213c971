"""The wheel and the sdist hold the product, and it asks for the libraries that it imports."""

import ast
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = [ROOT / "bo_service", ROOT / "agents" / "bo_agents"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Each is a part of a library that we ask for, which chooses its version.
PARTS = {"linear-operator", "pydantic-core", "starlette"}


def files(package):
    found = package.rglob("*")
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def normal(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return folder


def test_the_wheel_holds_the_two_packages_and_nothing_else(built):
    with zipfile.ZipFile(next(built.glob("*.whl"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == {str(file.relative_to(p.parent)) for p in PACKAGES for file in files(p)}


def test_the_sdist_holds_what_builds_the_wheel_and_no_file_of_a_users(built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as sdist:
        held = {name.split("/", 1)[1] for name in sdist.getnames()}
    beside = {".gitignore", "CHANGELOG.md", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert held == beside | {str(file.relative_to(ROOT)) for p in PACKAGES for file in files(p)}


def test_the_libraries_asked_for_are_those_that_are_imported():
    modules = set()
    for file in (file for p in PACKAGES for file in p.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    known = packages_distributions()
    imported = {
        normal(known[module][0])
        for module in modules - sys.stdlib_module_names
        if not module.startswith("bo_")
    }
    extras = [PROJECT["optional-dependencies"][name] for name in ("ax", "dask", "datasets")]
    asked = {normal(one) for listed in (PROJECT["dependencies"], *extras) for one in listed}
    assert imported - PARTS == asked


def test_a_missing_extra_is_asked_for_in_the_versions_that_the_project_allows():
    source = "".join(file.read_text(encoding="utf-8") for p in PACKAGES for file in p.rglob("*.py"))
    extras = [listed for name, listed in PROJECT["optional-dependencies"].items() if name != "dev"]
    assert not [one for listed in extras for one in listed if one not in source]
