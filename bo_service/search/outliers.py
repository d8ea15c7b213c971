"""Lone results that everything around them contradicts.

One such run would make the GP take real differences for noise, and could make a poor trial win.
A poor result counts as one only if it is absurdly poor: an agent that sometimes collapses is worse.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from bo_service.search.surface import Surface, fit_surface

MIN_RESULTS = 8
MAX_SHARE = 0.25
# Settings this close, on the GP's unit scale, count as the same.
TWIN_DISTANCE = 0.01
SURPRISE = 5.0


def without_outliers(surface: Surface) -> Surface:
    """Take back the runs that later ones have borne out, then set aside any new ones."""
    quantity = surface.quantity
    still = [run for run in surface.set_aside if _contradicted(surface, run, SURPRISE / 2)]
    if len(still) < len(surface.set_aside):
        return fit_surface(quantity, None, still)
    suspects = _far_above(surface) or _hardest_to_predict(surface)
    if not suspects:
        return surface
    without = fit_surface(quantity, None, [*still, *suspects])
    return without if all(_contradicted(without, run, SURPRISE) for run in suspects) else surface


def twins(surface: Surface, run: int) -> tuple[int, NDArray[np.intp]]:
    """The row of a run's result, and the rows of the other results at the same settings."""
    rows, features = surface.quantity.rows, surface.quantity.features
    (row,) = np.flatnonzero(rows.results & (rows.runs == run))
    distances = np.abs(features[rows.trials] - features[rows.trials[row]]).max(1)
    return int(row), np.flatnonzero(rows.results & (distances < TWIN_DISTANCE) & (rows.runs != run))


def _far_above(surface: Surface) -> list[int]:
    """A few results so far above all the rest that they would hide one another from the GP."""
    rows = surface.rows[surface.rows.results]
    order = np.argsort(-rows.values)
    values = rows.values[order].clip(-1e150, 1e150)
    for count in range(min(int(MAX_SHARE * len(rows)), len(rows) - MIN_RESULTS), 1, -1):
        if values[count - 1] - values[count] > 10 * (values[count] - values[-1]) > 0:
            return rows.runs[order[:count]].tolist()
    return []


def _hardest_to_predict(surface: Surface) -> list[int]:
    """The result that is hardest to predict from the others, if it stands well apart."""
    rows, results = surface.rows, surface.rows.results
    count = results.sum()
    if count < MIN_RESULTS or len(surface.set_aside) >= MAX_SHARE * count or surface.gp.sparse:
        return []
    residuals, variances = (part.numpy() for part in surface.gp.left_out())
    z = np.abs(residuals) / np.sqrt(variances)
    among_best = rows.values >= np.sort(rows.values[results])[-3]
    odd = results & np.where(residuals > 0, among_best, surface.warp.is_cut(rows.values))
    odd &= (np.abs(residuals) > 1) & (z > 5 * np.median(z[results]))
    return [int(rows.runs[np.argmax(z * odd)])] if odd.any() else []


def _contradicted(surface: Surface, run: int, surprise: float) -> bool:
    """Whether a GP that has not seen the run is sure enough, and far enough from it."""
    rows, kernel = surface.quantity.rows, surface.gp.kernel
    row, others = twins(surface, run)
    features = torch.from_numpy(surface.quantity.features[rows.trials[[row]]])
    mean, sd = map(float, surface.gp.marginals(features))
    gap = float(surface.warp(rows.values[row])) - mean
    if (
        len(others)
        and np.mean((surface.warp(rows.values[others]) - mean) / (gap or 1) > 0.5) >= 0.5
    ):
        return False
    surrounded = len(others) or sd < 0.3
    return bool(surrounded) and abs(gap) > max(
        0.5, surprise * (sd**2 + float(kernel.final_noise)) ** 0.5
    )
