"""Confidence intervals that hold up on few runs and on skewed metrics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bo_service.core.formula import Formula
from bo_service.core.records import Report

RESAMPLES = 400
# Student's 95% interval covers about 85% of the time on log-normal costs, because a small sample
# seldom holds the long tail. These two were set by simulation (benchmarks/verdicts.py).
_QUANTILE = 0.985
_SKEW_GAIN = 4.0


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval, whose ends are None with fewer than two runs."""

    mean: float
    low: float | None
    high: float | None


def interval(formula: Formula, results: Sequence[Report]) -> Interval:
    """Student's interval on the runs' values, stretched on the side to which they are skewed."""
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
    half = float(stdtrit(count - 1, _QUANTILE)) * error
    stretch = _SKEW_GAIN * skew / math.sqrt(count)
    return Interval(
        centre, centre - half * (1 + max(0, -stretch)), centre + half * (1 + max(0, stretch))
    )
