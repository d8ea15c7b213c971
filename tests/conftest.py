"""A user's folder, in which tests write trainers and start the real command line."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bo_service import Study
from bo_service.trainers.agent import GROUP, find_agent

# The tests share a private PostgreSQL server and the fault harness with the benchmarks.
sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from private_postgres import Postgres

PATIENCE_SECONDS = 120
# A shell's background jobs ignore SIGINT, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


class UserFolder:
    def __init__(self, path):
        self.path = path
        self.store = path / "bo-service.db"
        self.tuners = []
        path.mkdir(exist_ok=True)

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    def define(self, **sections):
        """Write study.toml: a small random search, but for the sections that are given."""
        written = {
            "space": {"x": {"low": 0, "high": 1}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": 3, "seeds": 1, "confirm": 0},
            "search": {"engine": "random"},
        } | sections
        return self.write("study.toml", "\n".join(_entries(written)))

    def open(self, store=None):
        return Study.open(self.path / "study.toml", store=store or self.store)

    def start(self, *words):
        """In a process group of its own, as a shell would start it."""
        with (self.path / "tuner.log").open("w") as log:
            tuner = subprocess.Popen(
                [sys.executable, "-m", "bo_service", *words],
                cwd=self.path,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.tuners.append(tuner)
        return tuner

    def finish(self, *words, status=0):
        assert self.start(*words).wait(PATIENCE_SECONDS) == status, self.printed()
        return self.printed()

    def printed(self):
        return (self.path / "tuner.log").read_text()

    def lines(self, name):
        file = self.path / name
        return file.read_text().splitlines() if file.exists() else []

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "what was waited for never happened"
            time.sleep(0.02)

    def living(self):
        """The processes that wrote their ids to the file `pids`, and have not ended."""
        found = []
        for pid in self.lines("pids"):
            with suppress(psutil.NoSuchProcess):
                if (process := psutil.Process(int(pid))).status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found


def _entries(table):
    return [f"{json.dumps(key)} = {_toml(value)}" for key, value in table.items()]


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(_entries(value)) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.fixture
def user(tmp_path):
    folder = UserFolder(tmp_path / "my project")
    yield folder
    for tuner in folder.tuners:
        tuner.kill()
        tuner.wait()


@pytest.fixture
def store_location(tmp_path):
    """A module that gives `location` in its place runs `open_study` on both databases."""
    return tmp_path / "store.db"


@pytest.fixture
def open_study(store_location):
    """Opens a study of one real parameter, but for the sections that are given."""

    def open_it(name="study", **sections):
        definition = {
            "name": name,
            "space": {"x": {"low": 0, "high": 1}},
            "objective": {"maximize": "reward"},
        } | sections
        definition["budget"] = {"confirm": 0} | sections.get("budget", {"trials": 6, "seeds": 1})
        return Study.open(definition, store=store_location)

    return open_it


@pytest.fixture
def install_agent(tmp_path, monkeypatch):
    """Names an object in the agents' entry-point group, as another package would."""

    def install(name, agent):
        info = tmp_path / "site" / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[{GROUP}]\n{name} = {name}_agent:AGENT\n")
        monkeypatch.setitem(sys.modules, f"{name}_agent", SimpleNamespace(AGENT=agent))
        monkeypatch.syspath_prepend(info.parent)
        return agent

    yield install
    find_agent.cache_clear()


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.programs():
        pytest.skip("PostgreSQL's server is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    monkeypatch.setenv("BO_SERVICE_RUNS", str(tmp_path / "runs"))
    return request.getfixturevalue("postgres").url()


def pytest_configure(config):
    os.environ.pop("BO_SERVICE_STORE", None)
    # Approvals go here, and not to the home of whoever runs the tests.
    state = tempfile.TemporaryDirectory(prefix="bo-service-state-")
    config.add_cleanup(state.cleanup)
    os.environ["XDG_STATE_HOME"] = state.name
