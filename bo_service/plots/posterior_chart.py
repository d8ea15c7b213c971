"""The posterior's panels: maps over two parameters, or curves over one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from contourpy import contour_generator

from bo_service.core.errors import InputError, suggest
from bo_service.plots.chart import (
    COLOURS,
    FAILED,
    INK,
    OBSERVED,
    RED,
    STAR,
    Band,
    Cells,
    Chart,
    Line,
    Mark,
    Markers,
    Panel,
    Scale,
    Symbol,
)
from bo_service.plots.layers import Scales, layer_titles, own_scales, values_of
from bo_service.plots.limits import padded
from bo_service.plots.posterior_data import PosteriorData, TrialPoint
from bo_service.plots.posterior_text import captions, title
from bo_service.plots.ruler import Ruler, Trace
from bo_service.plots.wording import outcome_text, trial_text

# In the order of drawing. Each differs from the others in more than its colour.
_SYMBOLS = {
    "stopped or paused": Symbol("circle", None, "#f28e1c", 6.5),
    "observed": OBSERVED,
    "failed": FAILED,
    "leader": STAR,
    "running": Symbol("square", RED, "white", 7),
    "next": Symbol("diamond", RED, "white", 8),
}
_ROLES = {"complete": "observed", "stopped": "stopped or paused", "paused": "stopped or paused"}
Placed = tuple[TrialPoint, Sequence[float]]


class PosteriorCharts:
    """One step's panels, laid out once. Without `scales`, each is scaled to its own values."""

    def __init__(self, data: PosteriorData, scales: Scales | None = None) -> None:
        self.data = data
        titles = layer_titles(data.objective, data.direction == "maximize", bool(data.constraints))
        rulers, scales = [Ruler(axis) for axis in data.axes], scales or own_scales(data)
        trials = [trial for trial in (*data.trials, data.next) if trial]
        places = ((trial, [ruler.place(trial.params) for ruler in rulers]) for trial in trials)
        inside = [(trial, [p or 0.0 for p in at]) for trial, at in places if None not in at]
        self._outside = len(trials) - len(inside)
        panels = (_curves if len(rulers) == 1 else _maps)(data, rulers, inside, titles, scales)
        self._panels = dict(zip(titles, panels, strict=True))

    def chart(self, layer: str | None = None) -> Chart:
        """Every layer, unless one is named."""
        data, layers = self.data, self._panels
        if layer is not None and layer not in layers:
            raise InputError(f"{data.study}: there is no layer {layer}. {suggest(layer, layers)}")
        lines = list(captions(data))
        if outside := self._outside:
            lines.append(f"Trials outside these ranges inform the GP but are not drawn: {outside}.")
        if len(data.axes) == 1:
            lines.append(
                "Trials without a score, and values off the scale, lie on the panel's edge."
            )
            # A curve's band shows its uncertainty.
            usual = [panel for name, panel in layers.items() if name != "sd"]
            return Chart(title(data), lines, [layers[layer]] if layer else usual)
        panels = [layers[layer]] if layer else list(layers.values())
        if any(map(_saturates, panels)):
            lines.append("Extreme values are drawn in the colour at the end of their scale.")
        return Chart(title(data), lines, panels, columns=2 if len(panels) == 4 else len(panels))


def _saturates(panel: Panel) -> bool:
    assert panel.colours and panel.colours.limits
    low, high = panel.colours.limits
    low = -np.inf if panel.colours.log else low
    cells = (mark.values for mark in panel.marks if isinstance(mark, Cells))
    return any(((values < low) | (values > high)).any() for values in cells)


def _maps(
    data: PosteriorData,
    rulers: Sequence[Ruler],
    trials: Sequence[Placed],
    titles: Mapping[str, str],
    scales: Scales,
) -> Iterator[Panel]:
    x, y = rulers
    on_top: list[Mark] = [
        *_boundary(data, x, [strip.trace() for strip in y.strips]),
        *_markers(data, trials, lambda _, at: at[1]),
    ]
    for layer, name in titles.items():
        values = values_of(data, layer)
        cells = [
            Cells(a.edges, b.edges, values[b.entries, a.entries])
            for a, b in product(x.strips, y.strips)
        ]
        yield Panel(name, x.scale, y.scale, [*cells, *on_top], scales[layer])


def _curves(
    data: PosteriorData,
    rulers: Sequence[Ruler],
    trials: Sequence[Placed],
    titles: Mapping[str, str],
    scales: Scales,
) -> Iterator[Panel]:
    (x,) = rulers
    traces = [strip.trace() for strip in x.strips]
    coming = x.place(data.next.params) if data.next else None
    for layer, name in titles.items():
        (values,), scale = values_of(data, layer), scales[layer]
        assert scale.limits
        low, high = scale.limits
        low, high = (low / 1.5, high * 1.5) if scale.log else padded(scale.limits)
        ends = np.array([low, high])
        values = values.clip(low, high)
        marks: list[Mark] = [Line("", at, values[i], COLOURS[0]) for at, i in traces]
        marks += _boundary(data, x, [(ends, np.zeros(2, dtype=int))])
        marks += [] if coming is None else [Line("", np.full(2, coming), ends, RED)]
        if layer == "mean":
            marks += _around_mean(data, traces, trials, low, high)
        y = Scale(data.objective if layer == "mean" else "", (low, high), log=scale.log)
        yield Panel(name, x.curve_scale, y, marks)


def _around_mean(
    data: PosteriorData, traces: Sequence[Trace], trials: Sequence[Placed], low: float, high: float
) -> Iterator[Mark]:
    (mean,), (sd,) = values_of(data, "mean"), values_of(data, "sd")
    for at, i in traces:
        yield Band(
            "± 2 standard deviations", at, mean[i] - 2 * sd[i], mean[i] + 2 * sd[i], COLOURS[0]
        )
    yield from _markers(
        data, trials, lambda t, _: low if t.score is None else min(max(t.score, low), high)
    )


def _markers(
    data: PosteriorData,
    trials: Sequence[Placed],
    height: Callable[[TrialPoint, Sequence[float]], float],
) -> Iterator[Markers]:
    groups: dict[str, list[Placed]] = {role: [] for role in _SYMBOLS}
    for trial, at in trials:
        role = "leader" if trial.number == data.leader else _ROLES.get(trial.state, trial.state)
        groups[role].append((trial, at))
    for role, group in groups.items():
        if not group:
            continue
        symbol, single = _SYMBOLS[role], role in ("leader", "next")
        yield Markers(
            f"{role}: trial {group[0][0].number}" if single else role,
            [at[0] for _, at in group],
            [height(trial, at) for trial, at in group],
            symbol if single or role == "running" else symbol.among(len(trials)),
            [trial_text(t.number, outcome_text(t.state, t.score), t.params) for t, _ in group],
            [trial.number for trial, _ in group],
        )


def _boundary(data: PosteriorData, x: Ruler, heights: Sequence[Trace]) -> Iterator[Line]:
    """Where the constraints are as likely to be met as not."""
    if data.feasible is None:
        return
    chance = np.array(data.feasible, dtype=float)
    for strip, (up, rows) in product(x.strips, heights):
        across, columns = strip.trace()
        if min(len(across), len(up)) < 2:
            continue
        block = np.ma.masked_invalid(chance[np.ix_(rows, columns)])
        for line in contour_generator(across, up, block, line_type="Separate").lines(0.5):
            points = np.asarray(line)
            yield Line("feasible boundary", points[:, 0], points[:, 1], INK, dashed=True)
