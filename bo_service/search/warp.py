"""A monotone map from scores to the GP's scale, which keeps outliers of any size harmless."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bo_service.core.statistics import Array
from bo_service.search.knobs import K

_LARGEST = 1e150


@dataclass(frozen=True)
class Warp:
    """Linear from `floor` to `ceiling`, and doubly logarithmic beyond them."""

    floor: float
    ceiling: float
    below: float
    above: float
    centre: float = 0.0
    scale: float = 1.0

    def __call__(self, values: ArrayLike) -> Array:
        values = np.clip(values, -_LARGEST, _LARGEST)
        inner = values.clip(self.floor, self.ceiling)
        beyond = values - inner
        soft = np.where(beyond < 0, -self.below, self.above)
        outer = soft * np.log1p(np.log1p(np.minimum(beyond / soft, _LARGEST)))
        return np.asarray((inner - self.centre + outer) / self.scale)

    def undo(self, warped: ArrayLike) -> Array:
        values = np.asarray(warped) * self.scale + self.centre
        inner = values.clip(self.floor, self.ceiling)
        beyond = values - inner
        soft = np.where(beyond < 0, -self.below, self.above)
        return np.asarray(inner + soft * np.expm1(np.expm1(np.minimum(beyond / soft, 5.8))))


def fit_warp(values: Array, keep_means: bool) -> Warp:
    """For finite values, of which higher is better.

    An objective's poor scores are pressed together, since it matters little how bad a bad setting
    is. With `keep_means`, as a constraint needs, only values far from all the others are.
    """
    values = values.clip(-_LARGEST, _LARGEST)
    low, floor, median, high = np.quantile(
        values, [0.1, K("floor", 0.2), 0.5, 0.9], method="nearest"
    )
    gaps = np.abs(values - median)
    spread = high - floor or (np.median(gaps[gaps > 0]) if gaps.any() else abs(median) or 1.0)
    if keep_means:
        spread = max(spread, high - low)
        warp = Warp(low - 10 * spread, high + 10 * spread, spread, spread)
    else:
        warp = Warp(floor, high + K("ceil", 3) * spread, K("below", 0.1) * spread, spread)
    warped = replace(warp, centre=median, scale=spread)(values)
    return replace(
        warp, centre=median + spread * warped.mean(), scale=spread * (warped.std() or 1.0)
    )
