"""What the runs say about one formula, as rows for a GP."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_service.core.formula import Formula
from bo_service.core.history import History
from bo_service.core.records import Report, Run
from bo_service.core.statistics import Array

SCREEN_SHARE = 0.3
MAX_WINDOW = 10
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Observations:
    """A row for each run's result and, in a study that screens, one for its early report.

    Values are signed so that higher is better. A run that failed has the value -inf.
    """

    trials: NDArray[np.int64]
    runs: NDArray[np.int64]
    early: Mask
    values: Array

    @classmethod
    def of(cls, runs: Sequence[Run], values: Array, early: bool = False) -> "Observations":
        return cls(
            np.array([run.trial for run in runs], dtype=np.int64),
            np.array([run.number for run in runs], dtype=np.int64),
            np.full(len(runs), early),
            np.where(np.isfinite(values), values, -np.inf),
        )

    def __getitem__(self, rows: Any) -> "Observations":
        return Observations(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "Observations") -> "Observations":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Observations(*map(np.concatenate, pairs))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def results(self) -> Mask:
        """The rows that hold a complete run's score."""
        return ~self.early & np.isfinite(self.values)


def screen_length(history: History) -> int | None:
    """After how many reports a run is first judged, or None in a study that cannot screen."""
    definition, full = history.definition, history.full_length
    budget, search = definition.budget, definition.search
    fixed_count = budget.trials and definition.seeds
    if full < 2 or not (budget.runs or budget.minutes) or fixed_count or not search.screen:
        return None
    step = max(1, round(SCREEN_SHARE * full))
    scored = definition.objective.formula.term.metrics <= history.first_curve[step - 1].keys()
    return step if scored else None


def has_failed(run: Run, formula: Formula) -> bool:
    """A complete run can fail an objective that was set after it ran."""
    if run.state != "complete":
        return run.state == "failed"
    return not all(math.isfinite(run.result.get(name, 0.0)) for name in formula.term.metrics)


def observe(history: History, formula: Formula, is_objective: bool) -> Observations:
    """Only the objective is smoothed along its curve and charged for failures: a constraint is
    about the results themselves."""
    runs = [r for r in history.search_runs if r.state == "complete" and formula.covers(r.result)]
    step = screen_length(history)
    window = min(MAX_WINDOW, round(SCREEN_SHARE * history.full_length))
    window = window if is_objective and window >= 3 else 1
    if formula.term.linear:
        values = without_jitter(_curves(formula, [run.reports for run in runs], window, window))
    else:
        groups: dict[int, list[Run]] = {}
        for run in runs:
            groups.setdefault(run.trial, []).append(run)
        whole = [group for group in groups.values() if len(group) >= formula.term.runs_needed]
        runs = [run for group in whole for run in group]
        values = np.concatenate([[], *(formula.per_run([r.result for r in g]) for g in whole)])
    rows = Observations.of(runs, formula.sign * values)

    if is_objective:
        # Where no run of a trial finished, the GP of failures alone steers the search away.
        scored = {run.trial for run in runs}
        failed = [r for r in history.search_runs if r.trial in scored and has_failed(r, formula)]
        rows += Observations.of(failed, np.full(len(failed), np.nan))
    if step and any(run.pause_after for run in history.search_runs):
        reached = [
            run
            for run, *_ in history.by_trial.values()
            if run.state != "running"
            and len(run.reports) >= step
            and formula.term.metrics <= run.reports[step - 1].keys()
        ]
        values = projected(formula, reached, step)
        rows += Observations.of(reached, formula.sign * values, early=True)
    return rows


def projected(formula: Formula, runs: Sequence[Run], step: int) -> Array:
    """Where each run stands after `step` reports, with some credit for still rising.

    Of the means a, b and c over the thirds of its curve so far, this is c + (b - a) / 2.
    """
    values = _curves(formula, [run.reports[:step] for run in runs], min(step, 3 * MAX_WINDOW), step)
    if step < 3 or not formula.term.linear:
        return values[:, -1]
    with np.errstate(all="ignore"):
        a, b, c = (third.mean(1) for third in np.array_split(values, 3, axis=1))
        ahead = c + (b - a) / 2
    return np.where(np.isfinite(ahead), ahead, values[:, -1])


def _curves(formula: Formula, curves: Sequence[Sequence[Report]], count: int, span: int) -> Array:
    """`runs x count`: the formula at evenly spaced reports among each curve's last `span`."""
    back = np.linspace(span, 1, count).round().astype(int).tolist() if count > 1 else [1]
    columns = {
        name: np.array(
            [
                [curve[-i].get(name, np.nan) if i <= len(curve) else np.nan for i in back]
                for curve in curves
            ]
        ).reshape(-1, count, 1)
        for name in formula.term.metrics
    }
    return formula.batch(columns)


def without_jitter(tails: Array) -> Array:
    """`runs x reports` to `runs`: the last report, moved towards the mean of all of them.

    It moves only as far as the gap between the two is jitter, which second differences measure,
    and the typical gap is kept. Curves that are still rising smoothly are left alone.
    """
    values, window = tails[:, -1].copy(), tails.shape[1]
    usable = (np.abs(tails) < 1e100).all(1)
    tails = tails[usable]
    if window < 3 or len(tails) < 3:
        return values
    last, before = tails[:, -1], tails[:, :-1].mean(1)
    gaps = last - tails.mean(1)
    # Medians of squares, so that one wild run does not decide for all the others.
    scatter = np.median((gaps - np.median(gaps)) ** 2)
    bends = np.diff(tails, 2)
    jitter = np.median((bends - np.median(bends, axis=0)) ** 2) / 6
    if not (scatter and last.std() and before.std()) or np.corrcoef(last, before)[0, 1] < 0.5:
        return values
    values[usable] -= min(1.0, 2 * jitter / scatter) * (gaps - np.median(gaps))
    return values
