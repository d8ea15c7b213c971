"""Studies that the server trains. Each has a process of its own, so a crash ends nothing else."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from bo_service.core.errors import StudyError
from bo_service.core.history import History
from bo_service.core.storage import Storage
from bo_service.remote.wire import TOKEN_VARIABLE

MAX_LAUNCHED = 16
_PATIENCE_SECONDS = 20
_INTERRUPTED = (130, -signal.SIGTERM)


class Launcher:
    def __init__(self, store: Storage) -> None:
        self._store = store
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()

    def start(self, history: History) -> None:
        """Carry on with the study, unless we already do."""
        environment = {k: v for k, v in os.environ.items() if k != TOKEN_VARIABLE}
        # A URL may hold a password, and any user can read a process's arguments.
        environment["BO_SERVICE_STORE"] = self._store.location
        with self._lock:
            if self.is_running(history):
                return
            if sum(child.poll() is None for child in self._children.values()) >= MAX_LAUNCHED:
                raise StudyError(
                    f"this server trains {MAX_LAUNCHED} studies at most at a time. "
                    f"Stop one, and then resume {history.name}."
                )
            log = self._log(history)
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb") as errors:
                self._children[history.uid] = subprocess.Popen(
                    [sys.executable, "-m", "bo_service", "worker", "--", history.name],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    env=environment,
                    start_new_session=True,
                )

    def is_running(self, history: History) -> bool:
        child = self._children.get(history.uid)
        return child is not None and child.poll() is None

    def failure(self, history: History) -> str | None:
        """The last words of a process that ended badly."""
        child = self._children.get(history.uid)
        if child is None or child.poll() in (None, 0, *_INTERRUPTED):
            return None
        log = self._log(history)
        said = log.read_text(errors="replace")[-2000:].strip() if log.exists() else ""
        return said or f"Its process ended with status {child.returncode}."

    def interrupt(self, history: History) -> None:
        """As by Ctrl-C, which loses nothing. Returns once the process has ended."""
        if child := self._children.get(history.uid):
            _end([child])

    def close(self) -> None:
        _end(list(self._children.values()))

    def _log(self, history: History) -> Path:
        return self._store.folder(history) / "launch.log"


def _end(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        # Not SIGINT, which the children of a server in the background ignore.
        child.terminate()
    for child in children:
        try:
            child.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
