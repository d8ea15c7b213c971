"""How far a study has got."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bo_service.core.budget import spending
from bo_service.core.history import History
from bo_service.core.leases import is_free
from bo_service.core.storage import study_state
from bo_service.results.best import Best, answer_json


@dataclass(frozen=True)
class Status:
    """A study's progress. `runs` is what the budget has been charged, short runs in part."""

    name: str
    state: str
    reason: str | None
    trials: int
    runs: float
    seconds: float
    run_states: Mapping[str, int]
    machines: list[Mapping[str, str]]
    edits: list[tuple[float, str]]
    notes: list[str]
    errors: list[str]


def status_of(history: History, now: float | None = None) -> Status:
    """`now` is by the store's clock."""
    busy = any(not is_free(run.lease, now or time.time()) for run in history.running)
    finished = history.ending is not None and not history.running
    machines = {tuple(run.machine.items()): run.machine for run in history.runs if run.machine}
    return Status(
        history.name,
        study_state(finished, history.control.stopped, busy),
        history.ending.reason if history.ending else None,
        len(history.by_trial),
        spending(history).runs,
        history.seconds,
        Counter(
            "for the verdict" if run.purpose == "confirm" else run.state for run in history.runs
        ),
        list(machines.values()),
        [(edition.created, change) for edition in history.editions for change in edition.changes],
        list(dict.fromkeys(note for decision in history.decisions for note in decision.notes)),
        [run.error.splitlines()[-1] for run in history.runs if run.error],
    )


def show_json(history: History, best: Best | None, now: float | None = None) -> dict[str, Any]:
    written = history.definition.written()
    return {**vars(status_of(history, now)), "definition": written, "best": answer_json(best)}
