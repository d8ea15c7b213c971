"""The posterior's panels: maps over two parameters, or curves over one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from contourpy import contour_generator

from bo_service.core.statistics import Array
from bo_service.plots.chart import (
    COLOURS,
    INK,
    RED,
    Band,
    Cells,
    Chart,
    Limits,
    Line,
    Mark,
    Markers,
    Panel,
    Scale,
    Symbol,
)
from bo_service.plots.limits import full_limits, padded, usual_limits
from bo_service.plots.posterior_data import PosteriorData, TrialPoint
from bo_service.plots.posterior_text import captions, describe, title
from bo_service.plots.ruler import Ruler, Trace

IMPROVEMENT, CHANCE = "Expected Improvement", "Chance of meeting the constraints"
# In the order of drawing. Each differs from the others in more than its colour.
_SYMBOLS = {
    "stopped or paused": Symbol("circle", None, "#f28e1c", 6.5),
    "running": Symbol("square", "#9aa0a6", INK, 6),
    "observed": Symbol("circle", "white", INK, 6.5),
    "failed": Symbol("x", INK, "white", 9),
    "leader": Symbol("star", "white", INK, 17),
    "next": Symbol("diamond", RED, "white", 8),
}
_ROLES = {"complete": "observed", "stopped": "stopped or paused", "paused": "stopped or paused"}


def posterior_chart(data: PosteriorData) -> Chart:
    rulers = [Ruler(axis) for axis in data.axes]
    trials = [trial for trial in (*data.trials, data.next) if trial]
    inside = [t for t in trials if all(ruler.place(t.params) is not None for ruler in rulers)]
    lines = list(captions(data))
    if outside := len(trials) - len(inside):
        lines.append(f"Trials outside these ranges inform the GP but are not drawn: {outside}.")
    if len(rulers) == 1:
        panels = list(_curves(data, rulers[0], inside))
        lines.append("Trials without a score, or with one off the scale, lie on the panel's edge.")
        return Chart(title(data), lines, panels)
    panels = list(_maps(data, rulers[0], rulers[1], inside))
    if any(map(_saturates, panels)):
        lines.append("Extreme values are drawn in the colour at the end of their scale.")
    return Chart(title(data), lines, panels, columns=3 if len(panels) == 3 else 2)


def _saturates(panel: Panel) -> bool:
    low, high = panel.colours or (-np.inf, np.inf)
    cells = (mark.values for mark in panel.marks if isinstance(mark, Cells))
    return any(((values < low) | (values > high)).any() for values in cells)


def _mean_title(data: PosteriorData) -> str:
    better = "higher" if data.direction == "maximize" else "lower"
    return f"Mean of {data.objective} ({better} is better)"


def _maps(data: PosteriorData, x: Ruler, y: Ruler, trials: Sequence[TrialPoint]) -> Iterator[Panel]:
    on_top: list[Mark] = [
        *_boundary(data, x, [strip.trace() for strip in y.strips]),
        *_markers(data, trials, x, lambda trial: y.place(trial.params) or 0.0),
    ]
    layers = [
        (_mean_title(data), data.mean, usual_limits),
        ("Uncertainty (standard deviation)", data.sd, usual_limits),
        (IMPROVEMENT, data.improvement, full_limits),
        (CHANCE, data.feasible, lambda _: (0.0, 1.0)),
    ]
    for name, grid, limits in layers if data.feasible else layers[:-1]:
        values = np.array(grid, dtype=float)
        cells = [
            Cells(a.edges, b.edges, values[b.entries, a.entries], x.names(a), y.names(b))
            for a, b in product(x.strips, y.strips)
        ]
        yield Panel(name, x.scale, y.scale, [*cells, *on_top], limits(values))


def _curves(data: PosteriorData, x: Ruler, trials: Sequence[TrialPoint]) -> Iterator[Panel]:
    def panel(name: str, y: str, values: Array, limits: Limits, *marks: Mark) -> Panel:
        ends = np.array(limits)
        coming = x.place(data.next.params) if data.next else None
        guide = [] if coming is None else [Line("", np.full(2, coming), ends, RED)]
        curves = [Line("", at, values[i], COLOURS[0]) for at, i in traces]
        boundary = _boundary(data, x, [(ends, np.zeros(2, dtype=int))])
        return Panel(name, x.scale, Scale(y, limits), [*curves, *boundary, *guide, *marks])

    traces = [strip.trace() for strip in x.strips]
    mean, sd, gain = (np.array(g[0], dtype=float) for g in (data.mean, data.sd, data.improvement))
    lower, upper = mean - 2 * sd, mean + 2 * sd
    scores = np.array([trial.score for trial in trials], dtype=float)
    low, high = padded(usual_limits(np.concatenate([lower, upper, scores])))
    bands = [
        Band("± 2 standard deviations", at, lower[i], upper[i], COLOURS[0]) for at, i in traces
    ]
    markers = _markers(
        data, trials, x, lambda t: low if t.score is None else min(max(t.score, low), high)
    )
    yield panel(_mean_title(data), data.objective, mean, (low, high), *bands, *markers)
    yield panel(IMPROVEMENT, "", gain, padded(full_limits(gain)))
    if data.feasible:
        yield panel(CHANCE, "", np.array(data.feasible[0], dtype=float), padded((0, 1)))


def _markers(
    data: PosteriorData,
    trials: Sequence[TrialPoint],
    x: Ruler,
    height: Callable[[TrialPoint], float],
) -> Iterator[Markers]:
    roles = ["leader" if t.number == data.leader else _ROLES.get(t.state, t.state) for t in trials]
    for role, symbol in _SYMBOLS.items():
        if group := [trial for trial, own in zip(trials, roles, strict=True) if own == role]:
            name = f"{role}: trial {group[0].number}" if role in ("leader", "next") else role
            across = [x.place(trial.params) or 0.0 for trial in group]
            yield Markers(name, across, [*map(height, group)], symbol, [*map(describe, group)])


def _boundary(data: PosteriorData, x: Ruler, heights: Sequence[Trace]) -> Iterator[Line]:
    """Where the constraints are as likely to be met as not."""
    if data.feasible is None:
        return
    chance = np.array(data.feasible, dtype=float)
    for strip, (up, rows) in product(x.strips, heights):
        across, columns = strip.trace()
        block = np.ma.masked_invalid(chance[np.ix_(rows, columns)])
        for line in contour_generator(across, up, block, line_type="Separate").lines(0.5):
            points = np.asarray(line)
            yield Line("feasible boundary", points[:, 0], points[:, 1], INK, dashed=True)
