"""Statistics over runs. Each takes `... x runs` and gives `... x 1`."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def iqm(values: Array) -> Array:
    """The mean without the lowest and the highest quarter."""
    count = values.shape[-1]
    middle = np.sort(values)[..., count // 4 : count - count // 4]
    return np.asarray(middle.mean(-1, keepdims=True))


def cvar(values: Array, share: float, higher_is_better: bool) -> Array:
    """The mean of the worst `share` of the runs; the run on the edge counts in part."""
    worst_first = np.sort(values) if higher_is_better else -np.sort(-values)
    weights = np.clip(share * values.shape[-1] - np.arange(values.shape[-1]), 0, 1)
    return np.asarray(worst_first @ (weights / weights.sum()))[..., None]


def std(values: Array) -> Array:
    """The sample standard deviation; NaN for one run."""
    squares = ((values - values.mean(-1, keepdims=True)) ** 2).sum(-1, keepdims=True)
    return np.asarray(np.sqrt(squares / (values.shape[-1] - 1)))


STATISTICS = {
    "mean": lambda values: np.add.reduce(values, -1, keepdims=True) / values.shape[-1],
    "median": lambda values: np.median(values, axis=-1, keepdims=True),
    "min": lambda values: values.min(-1, keepdims=True),
    "max": lambda values: values.max(-1, keepdims=True),
    "iqm": iqm,
    "std": std,
}
