"""The files and servers that cases work on. Files are made once, on first use."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from private_postgres import Postgres

from bo_service import Study
from bo_service.exchange.copying import copy_study
from bo_service.location import open_store
from speed import optuna_side, problem
from speed.curl import fetch
from speed.meter import apart

GP_TRIALS = 8


class AbsentError(Exception):
    """A peer or a program is not installed."""


def installed(name: str) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return found
    raise AbsentError(f"{name} is not installed")


@contextmanager
def serving(*command: object) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


class Inputs(ExitStack):
    """One side of one case has its own. Leaving it ends the servers that it started."""

    def __init__(self, folder: Path, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self._kept = folder / f"seed-{seed}"
        self._kept.mkdir(parents=True, exist_ok=True)
        self._scratch = self.enter_context(tempfile.TemporaryDirectory(dir=folder))

    def new(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), name)

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (self._kept / name).exists():
            draft = self.new(name)
            apart(lambda: make(draft) and None)
            draft.rename(self._kept / name)
        return self._kept / name

    def copy(self, file: Path) -> Path:
        return shutil.copy(file, self.new(file.name))

    def study(self, trials: int) -> Path:
        """A store with a finished study: random trials, then a few of the GP's, and a verdict."""

        def make(path: Path) -> None:
            study = Study.open(problem.definition(self.seed, trials), path)
            for _ in range(trials - GP_TRIALS):
                job = study.ask()
                study.tell(job, list(problem.curve(job.params, job.seed)))
            written = problem.definition(self.seed, trials, "botorch")
            written["budget"]["confirm"], written["search"]["screen"] = 5, False
            Study.open(written, path).run(problem.curve)

        return self.made(f"study-{trials}.db", make)

    def open(self, trials: int) -> Study:
        return Study.open("study", self.study(trials))

    def optuna(self, trials: int) -> Path:
        """The trials of `study`, in Optuna's store."""

        def make(path: Path) -> None:
            history = self.open(trials).history
            runs = [run for run in history.runs if run.purpose == "search"]
            rows = ((history.trials[run.trial].params, run.reports) for run in runs)
            optuna_side.write_store(path, self.seed, rows)

        return self.made(f"optuna-{trials}.db", make)

    def optuna_history(self, trials: int) -> Path:
        """For sizes that would take too long to run."""
        drawn = (problem.draw(self.seed, number) for number in range(trials))
        rows = (
            (params, list(problem.curve(params | {"problem": self.seed}, number)))
            for number, params in enumerate(drawn)
        )
        name = f"optuna-history-{trials}.db"
        return self.made(name, lambda path: optuna_side.write_store(path, self.seed, rows))

    def history(self, trials: int) -> Path:
        """`optuna_history`, imported."""
        source = self.optuna_history(trials)
        return self.made(
            f"history-{trials}.db", lambda path: Study.import_file(source, "study", path)
        )

    def serve(self, store: Path) -> str:
        return self.enter_context(
            serving(sys.executable, "-m", "bo_service", "--store", store, "serve")
        )

    @cached_property
    def _server(self) -> tuple[Path, str]:
        store = self.new("served.db")
        return store, self.serve(store)

    def served(self, store: Path) -> str:
        """The address of a server that holds only that store's studies. It is the same server at
        each size, so that it stays warm."""
        (path, url), source = self._server, open_store(store)
        target = open_store(path)
        for name in target.names():
            target.delete(target.load(name))
        for name in source.names():
            copy_study(source, target, name)
        return url

    def optuna_served(self, store: Path) -> str:
        """It has answered one request, which warms it up."""
        url = self.enter_context(serving(installed("optuna-dashboard"), f"sqlite:///{store}"))
        fetch(f"{url}/api/studies")
        return url

    @cached_property
    def postgres(self) -> Postgres:
        if not Postgres.programs():
            raise AbsentError("PostgreSQL's server is not installed")
        return self.enter_context(Postgres(fsync=True))
