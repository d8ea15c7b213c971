"""A new virtual environment, into which pip has installed the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))
from manual import ROOT
from readers import Terminal

# pip reads 0 as "no isolation". With these it needs no network, and leaves our environment alone.
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
    "PIP_NO_DEPS": "1",
    "PIP_IGNORE_INSTALLED": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """It borrows the libraries as a plain path, which leaves the editable install out of sight."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    pip = folder / "bin" / "pip"
    pip.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -m pip "$@"\n')
    pip.chmod(0o755)
    subprocess.run([pip, "install", "."], cwd=ROOT, env=os.environ | OFFLINE, check=True)
    return folder


@pytest.fixture
def terminal(environment, tmp_path):
    with closing(Terminal(tmp_path, environment, OFFLINE | {"OMP_NUM_THREADS": "1"})) as opened:
        yield opened
