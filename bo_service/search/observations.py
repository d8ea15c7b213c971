"""What the runs say about one formula, as rows for a GP."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_service.core.formula import Formula
from bo_service.core.history import History
from bo_service.core.records import Run
from bo_service.core.statistics import Array
from bo_service.search.knobs import K

SCREEN_SHARE = K("share", 0.3)


@dataclass(frozen=True)
class Observations:
    """A row for each run's result and, in a study that screens, one for its early report.

    Values are signed so that higher is better. A run that failed has the value -inf.
    """

    trials: NDArray[np.int64]
    runs: NDArray[np.int64]
    early: NDArray[np.bool_]
    values: Array

    def __getitem__(self, rows: Any) -> "Observations":
        return Observations(self.trials[rows], self.runs[rows], self.early[rows], self.values[rows])

    def __len__(self) -> int:
        return len(self.values)


def screen_length(history: History) -> int | None:
    """After how many reports a run is judged, or None in a study that does not screen."""
    definition, full = history.definition, history.full_length or 0
    budget, search = definition.budget, definition.search
    fixed_count = budget.trials and definition.seeds
    if full < 2 or not (budget.runs or budget.minutes) or fixed_count or not search.screen:
        return None
    return max(1, round(SCREEN_SHARE * full))


def has_failed(run: Run, formula: Formula) -> bool:
    if run.state != "complete":
        return run.state == "failed"
    return not all(math.isfinite(run.result.get(name, 0.0)) for name in formula.term.metrics)


def observe(history: History, formula: Formula) -> Observations:
    rows: list[tuple[Run, bool, float]] = []
    complete = [
        r for r in history.search_runs if r.state == "complete" and formula.covers(r.result)
    ]
    groups: dict[int, list[Run]] = {}
    for run in complete:
        groups.setdefault(0 if formula.term.linear else run.trial, []).append(run)
    for runs in groups.values():
        values = formula.per_run([run.result for run in runs])
        if (tail := K("tail", 1)) > 1 and len(runs[0].reports) > tail:
            values = np.array(
                [np.nanmean([r["reward"] for r in run.reports[-tail:]]) for run in runs]
            )
        if len(runs) >= formula.term.runs_needed or not screen_length(history):
            rows += zip(runs, [False] * len(runs), values.tolist(), strict=True)
    rows += [(run, False, math.nan) for run in history.search_runs if has_failed(run, formula)]

    if step := screen_length(history):
        firsts = (runs[0] for runs in history.by_trial.values())
        reached = [run for run in firsts if run.state != "running" and len(run.reports) >= step]
        names = formula.term.metrics
        columns = {
            name: np.array([[_early(run, name, step)] for run in reached]).reshape(-1, 1)
            for name in names
        }
        for run, value in zip(reached, formula.batch(columns).tolist(), strict=True):
            if all(name in run.reports[step - 1] for name in names):
                rows.append((run, True, value))

    signed = formula.sign * np.array([value for _, _, value in rows], dtype=float)
    return Observations(
        np.array([run.trial for run, _, _ in rows], dtype=np.int64),
        np.array([run.number for run, _, _ in rows], dtype=np.int64),
        np.array([early for _, early, _ in rows], dtype=bool),
        np.where(np.isfinite(signed), signed, -np.inf),
    )


def _early(run: Run, name: str, step: int) -> float:
    values = [
        report.get(name, math.nan) for report in run.reports[max(0, step - K("etail", 1)) : step]
    ]
    return sum(values) / len(values)
