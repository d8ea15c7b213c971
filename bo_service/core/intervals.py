"""Confidence intervals that hold up on few runs and on skewed metrics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bo_service.core.formula import Formula
from bo_service.core.records import Report

RESAMPLES = 400
# Student's 95% interval covers about 85% of the time on log-normal costs, because a small sample
# seldom holds the long tail. These two widen it, less and less as runs are added, and were set by
# simulation (benchmarks/verdicts.py).
_HALF_TAIL_RUNS = 10
_SKEW_GAIN = 4.0
_SHARED_QUANTILE = 1.96


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval, whose ends are None with fewer than two runs."""

    mean: float
    low: float | None
    high: float | None


def interval(formula: Formula, results: Sequence[Report], estimated: bool = False) -> Interval:
    """Student's interval on the runs' values, stretched on the side to which they are skewed.

    Offline estimates also share the error of their held-out episodes, which no number of seeds
    averages away. Runs report it as `NAME_error`.
    """
    # Deferred: SciPy would be a quarter of the time of a command that shows no verdict.
    from scipy.special import stdtrit

    count, centre = len(results), formula(results)
    if count < 2 or not math.isfinite(centre):
        return Interval(centre, None, None)
    deviations = formula.per_run(results) - centre
    unit = float(np.abs(deviations).max()) or 1.0
    deviations /= unit
    spread = float(deviations.std(ddof=1))
    skew = float((deviations**3).mean()) / spread**3 if spread else 0.0
    error = unit * spread / math.sqrt(count)
    if not formula.term.linear:
        # The jackknife can miss the noise of order statistics such as the median.
        picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
        again = formula.batch({name: v[picks] for name, v in formula.columns(results).items()})
        error = max(error, float(again[np.isfinite(again)].std()))
    tail = 0.025 * count / (count + _HALF_TAIL_RUNS)
    half = float(stdtrit(count - 1, 1 - tail)) * error
    stretch = _SKEW_GAIN * skew / math.sqrt(count)
    shared = _SHARED_QUANTILE * _shared_error(formula, results) if estimated else 0.0
    below, above = (math.hypot(half * (1 + max(0, side * stretch)), shared) for side in (-1, 1))
    return Interval(centre, centre - below, centre + above)


def _shared_error(formula: Formula, results: Sequence[Report]) -> float:
    """How far the formula moves when each metric moves by its error, all the same way."""
    columns, centre, total = formula.columns(results), formula(results), 0.0
    for name, values in columns.items():
        errors = np.array([result.get(f"{name}_error", 0.0) for result in results])
        total += abs(float(formula.batch({**columns, name: values + errors})) - centre)
    return total if math.isfinite(total) else math.inf
