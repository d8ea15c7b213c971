"""A monotone map from scores to the GP's scale, which keeps outliers of any size harmless."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bo_service.core.statistics import Array

# Values are cut off this many spreads beyond the linear part.
REACH = 30.0
_LARGEST = 1e150


@dataclass(frozen=True)
class Warp:
    """Linear from `floor` to `ceiling`, logarithmic beyond them, and then standardised.

    `lowest` and `highest` are the extreme values that were seen.
    """

    floor: float
    ceiling: float
    spread: float
    lowest: float
    highest: float
    centre: float
    scale: float

    def __call__(self, values: ArrayLike) -> Array:
        inner, beyond = self._split(np.clip(values, -_LARGEST, _LARGEST))
        outer = np.sign(beyond) * np.log1p(
            np.minimum(np.abs(beyond), REACH * self.spread) / self.spread
        )
        return (inner - self.centre + self.spread * outer) / self.scale

    def undo(self, warped: ArrayLike) -> Array:
        """Past the values that were seen this is linear again, so that a wide band stays finite."""
        seen = np.clip(warped, self(self.lowest), self(self.highest))
        inner, beyond = self._split(seen * self.scale + self.centre)
        outer = np.sign(beyond) * np.expm1(np.abs(beyond) / self.spread)
        return inner + self.spread * outer + (warped - seen) * self.scale

    def is_cut(self, values: Array) -> NDArray[np.bool_]:
        return np.abs(self._split(values)[1]) > REACH * self.spread

    def _split(self, values: Array) -> tuple[Array, Array]:
        inner = np.clip(values, self.floor, self.ceiling)
        return inner, values - inner


def fit_warp(values: Array, limit: float | None = None) -> Warp:
    """For finite values, of which higher is better.

    An objective's poor scores are pressed together, since it matters little how bad a bad setting
    is. A constraint is about a mean, so there only values far from both the rest and `limit` are.
    """
    ordered = np.sort(values.clip(-_LARGEST, _LARGEST))
    count, median = len(ordered), ordered[len(ordered) // 2]
    # One value at either end never sets the scale.
    skip = 1 if count > 3 else 0
    low = ordered[max(skip, round((0.2 if limit is None else 0.1) * (count - 1)))]
    high = ordered[min(count - 1 - skip, round(0.9 * (count - 1)))]
    gaps = np.abs(ordered - median)
    # Equal values make a small spread more believable as their number grows.
    flat = np.median(gaps[gaps > 0]) if gaps.any() else 0.2 * (abs(median) or 1.0) / count**2
    spread = max(float(high - low or flat), 1e-12 * abs(median), 1 / _LARGEST)
    if limit is None:
        floor, ceiling = low, high + 3 * spread
    else:
        floor, ceiling = min(low, limit) - 10 * spread, max(high, limit) + 10 * spread
    warp = Warp(floor, ceiling, spread, ordered[0], ordered[-1], median, spread)
    warped = warp(ordered)
    deviation = float(warped.std()) if gaps.any() else 1.0
    return replace(warp, centre=median + spread * warped.mean(), scale=spread * (deviation or 1.0))
