"""What every reader is told, and what it answers with."""

import shlex
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bo_service.core.errors import InputError
from bo_service.core.records import Purpose, Report, State

SQLITE_START = b"SQLite format 3\0"
# The words with which other tools say how a run ended. None: it never started.
STATES: dict[str, State | None] = {
    **dict.fromkeys(
        ("complete", "completed", "finished", "terminated", "done", "ok", "success", "succeeded"),
        "complete",
    ),
    **dict.fromkeys(("fail", "failed", "error", "errored", "crashed", "stale"), "failed"),
    **dict.fromkeys(("stopped", "pruned", "early_stopped", "killed", "abandoned"), "stopped"),
    **dict.fromkeys(("cancelled", "canceled", "preempted", "running", "paused"), "stopped"),
    **dict.fromkeys(("waiting", "pending", "queued", "candidate", "staged", "dispatched")),
    "excused": "excused",
}


@dataclass(frozen=True)
class Options:
    """The flags of `import`, which settle what a file leaves open."""

    maximize: str | None = None
    minimize: str | None = None
    subject_to: Sequence[str] = ()
    param: Sequence[str] = ()
    metric: Sequence[str] = ()
    study: str | None = None
    decimal: str | None = None

    def flags(self) -> list[str]:
        """The options as they are typed."""
        words = []
        for key, given in vars(self).items():
            for value in [given] if isinstance(given, str) else given or ():
                words += [f"--{key.replace('_', '-')}", value]
        return words

    def refuse(self, kind: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key):
                raise InputError(f"--{key.replace('_', '-')} does not apply to {kind}. Remove it.")


class UnsettledError(InputError):
    """The file can be read in several ways. Each of `answers` is a list of flags that picks one."""

    def __init__(self, question: str, answers: Sequence[Sequence[str]]) -> None:
        super().__init__(question + "".join(f"\n  {shlex.join(flags)}" for flags in answers))
        self.question, self.answers = question, answers


@dataclass(slots=True)
class Entry:
    """One run, as its file has it.

    `status` is a key of `STATES`, or None where the file does not say. Entries that share a
    `group` are runs of one trial.
    """

    params: dict[str, Any]
    reports: tuple[Report, ...]
    status: str | None = None
    seed: int | None = None
    group: Hashable | None = None
    purpose: Purpose = "search"
    error: str | None = None
    started: float | None = None
    finished: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Findings:
    """A file's runs, and as much of a study file as it holds, in that file's shape.

    `goals` holds a direction and a formula for each objective. `notes` tells the user about each
    choice that the reader made. `value_is_reward` says that Optuna's unnamed value has that name.
    """

    kind: str
    entries: list[Entry]
    name: str | None = None
    space: dict[str, dict[str, Any]] = field(default_factory=dict)
    goals: Sequence[tuple[str, str]] = ()
    constraints: Sequence[str] = ()
    notes: Sequence[str] = ()
    value_is_reward: bool = False


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
