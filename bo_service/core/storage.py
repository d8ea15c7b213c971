"""What the rest of the tuner needs from a store, be it a database or a server."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bo_service.core.errors import InputError, suggest
from bo_service.core.history import Change, History
from bo_service.core.records import Run

Changes = Callable[[History], Change | None]
CHECKPOINTS = "checkpoint-*.safetensors"


@dataclass(frozen=True)
class Summary:
    """One line about a study. `state` is running, stopped, finished or unfinished."""

    name: str
    objective: str
    finished: bool
    trials: int
    runs: int
    estimate: float | None
    updated: float
    state: str = "unfinished"


def study_state(finished: bool, stopped: bool, busy: bool) -> str:
    if finished:
        return "finished"
    return "stopped" if stopped else "running" if busy else "unfinished"


class Storage(Protocol):
    """A store inherits the methods that have a body. Each may be called from any thread, and
    raises `StoreAwayError` for trouble that may pass."""

    @property
    def label(self) -> str:
        """Where the store is, for messages. It holds no secret."""

    @property
    def location(self) -> str:
        """What opens this store in another process. It may hold a secret."""

    def names(self) -> list[str]: ...

    def summaries(self) -> list[Summary]: ...

    def find(self, name: str) -> History | None: ...

    def refresh(self, history: History) -> History:
        """The study as it is now. Only what has changed is read."""

    def add(self, history: History) -> History | None:
        """Store a whole study under a new uid; None where its name is taken."""

    def update(
        self, history: History, changes: Changes, working_since: float | None = None
    ) -> History:
        """Store what `changes` makes of the current study, with no other write in between.

        It may be called more than once, and the last call counts. A worker passes the time at which
        it began, so that idle time is not charged to the study.
        """

    def delete(self, history: History) -> None: ...

    def take_name(self, history: History, name: str, stopped: bool) -> None:
        """Rename the study, and in the same step delete any other of that name."""

    def folder(self, history: History) -> Path:
        """Where, on this machine, the study's runs keep their files."""

    def load(self, name: str) -> History:
        if history := self.find(name):
            return history
        names = self.names()
        if name.endswith(".toml"):
            raise InputError(f"{name} is a file. Give the study's name, as `list` shows it.")
        hint = suggest(name, names) if names else "It holds none: check --store, or `run` a file."
        raise InputError(f"{self.label} has no study named {name}. {hint}")

    def now(self) -> float:
        """The time by the store's own clock, on which all its workers agree."""
        return time.time()

    def run_folder(self, history: History, run: Run) -> Path:
        # SQLite lets text into any column, and text could name any folder.
        seed = run.seed and int(run.seed)
        return self.folder(history) / f"trial-{int(run.trial)}" / f"seed-{seed}"

    def remove_checkpoints(self, history: History, change: Change) -> None:
        """Those of an agent's runs that will never go on. A user's trainer owns its own files."""
        for run in change.runs if history.definition.agent else ():
            if run.state in ("stopped", "failed", "excused"):
                with suppress(OSError):
                    for path in self.run_folder(history, run).glob(CHECKPOINTS):
                        path.unlink()

    def fetch_files(self, history: History, run: Run, folder: Path) -> None:
        """Bring the run's folder on this machine up to date. A shared disk needs nothing."""
        return

    def send_files(self, history: History, run: Run, folder: Path) -> None:
        """Give the store the run's folder, unless `run.attempt` is stale."""
        return
