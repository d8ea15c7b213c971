"""The ends of a scale. They are never equal, and NaNs are passed over."""

import numpy as np

from bo_service.core.statistics import Array
from bo_service.plots.chart import Limits

# How far a scale reaches beyond the middle 80% of its values, in multiples of their spread.
REACH = 4


def full_limits(values: Array) -> Limits:
    known = values[np.isfinite(values)]
    return _apart(known.min(), known.max()) if len(known) else (0.0, 1.0)


def usual_limits(values: Array) -> Limits:
    """Without the extremes, which would press all the other values into one colour or line."""
    known = values[np.isfinite(values)]
    if not len(known):
        return full_limits(known)
    low, high = np.quantile(known, [0.1, 0.9])
    reach = REACH * (high - low) or np.inf
    return full_limits(known.clip(low - reach, high + reach))


def padded(limits: Limits) -> Limits:
    low, high = limits
    return low - 0.06 * (high - low), high + 0.06 * (high - low)


def _apart(low: float, high: float) -> Limits:
    room = 0.0 if high - low > 1e-12 * abs(high) else abs(high) / 100 or 1.0
    return float(low - room), float(high + room)
