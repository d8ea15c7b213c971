"""Mean and CVaR against a parameter, with the baseline, as in the SPIBB papers' figures."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.plots.chart import (
    COLOURS,
    GREY,
    INK,
    Chart,
    Limits,
    Line,
    Mark,
    Markers,
    Panel,
    Scale,
    Symbol,
)
from bo_service.plots.figure import Figure
from bo_service.plots.guides import OFF_SCALE
from bo_service.plots.limits import any_beyond, limits_around, within
from bo_service.plots.metrics import complete_runs
from bo_service.plots.risk_data import Pool, RiskData, risk_choices, risk_data, runs_needed
from bo_service.plots.ruler import UNUSED, Ruler
from bo_service.plots.slicing import MAP_POINTS, sweep
from bo_service.plots.wording import better, label
from bo_service.wording import count, number

MAX_DOTS = 2000


def why_no_risk(history: History) -> str | None:
    return None if risk_choices(history)["metric"] else "No run is complete yet."


def risk_view(
    history: History,
    param: str | None = None,
    metric: str | None = None,
    share: float | None = None,
) -> Figure:
    data = risk_data(history, param, metric, share)
    pools = [*data.listed, *data.ranged]
    if not pools:
        raise InputError(
            f"{history.name}: no complete run has {data.param} inside today's range. "
            "Choose another parameter."
        )
    ruler = Ruler(sweep(data.param, history.definition.space[data.param], MAP_POINTS))
    runs = [history.runs[run] for pool in pools for run in pool.runs]
    places = {run.number: ruler.place(history.trials[run.trial].values) or 0.0 for run in runs}
    values = [run.result[data.metric] for run in runs]
    up = limits_around(values, data.levels.values)
    dots = runs[:: -(-len(runs) // MAX_DOTS)]
    assert ruler.scale.limits
    marks: list[Mark] = [
        Markers(
            "a run",
            [places[run.number] for run in dots],
            within([run.result[data.metric] for run in dots], up),
            Symbol("circle", GREY, GREY, 3).among(len(dots)),
            [f"trial {r.trial} (run {r.number}): {number(r.result[data.metric])}" for r in dots],
            [run.trial for run in dots],
        ),
        *data.levels.lines(ruler.scale.limits),
        *_statistics(data, places, up),
    ]
    captions = list(_captions(history, data))
    captions += [OFF_SCALE] if any_beyond(values, up) else []
    y = Scale(f"{data.metric} ({better(data.sign)})", up)
    title = f"{history.name}: mean and CVaR of {data.metric} against {data.param}"
    return Figure(data, Chart(title, captions, [Panel("", ruler.scale, y, marks)]))


def _statistics(data: RiskData, places: Mapping[int, float], up: Limits) -> Iterator[Mark]:
    def across(pools: Sequence[Pool]) -> list[float]:
        return [float(np.mean([places[run] for run in pool.runs])) for pool in pools]

    for field, name, symbol in (
        ("mean", "mean", Symbol("circle", COLOURS[0], INK, 7)),
        ("cvar", f"{100 * data.share:g}% CVaR", Symbol("diamond", COLOURS[1], INK, 6.5)),
    ):
        line = np.array([getattr(pool, field) for pool in data.ranged], dtype=float)
        yield Line("", np.array(across(data.ranged)), line, symbol.fill or INK)
        if pools := [p for p in (*data.listed, *data.ranged) if getattr(p, field) is not None]:
            names = [f"{name} {number(getattr(p, field))}, {_describe(data, p)}" for p in pools]
            heights = within([getattr(pool, field) for pool in pools], up)
            yield Markers(name, across(pools), heights, symbol, names)


def _describe(data: RiskData, pool: Pool) -> str:
    ends = dict.fromkeys(map(label, pool.values[:1] + pool.values[-1:]))
    return f"{count(len(pool.runs), 'run')} at {data.param} = {' to '.join(ends) or UNUSED}"


def _captions(history: History, data: RiskData) -> Iterator[str]:
    pools, needed = [*data.listed, *data.ranged], runs_needed(data.share)
    short = any(pool.cvar is None for pool in pools)
    yield (
        f"The CVaR is the mean of the worst {100 * data.share:g}% of the runs."
        + (f" It is drawn only where there are {needed:,} or more." if short else "")
    )
    if any(len(pool.values) > 1 for pool in pools):
        yield "Neighbouring values are pooled, to have enough runs."
    if len(history.definition.space) > 1:
        yield "The other parameters vary too, so a poor tail may be their doing."
    if failed := sum(run.state == "failed" for run in history.search_runs):
        yield f"Failed runs have no result and are left out: {failed:,}."
    if rest := len(complete_runs(history)) - sum(len(pool.runs) for pool in pools):
        yield f"Runs outside this range, or without {data.metric}, are left out: {rest:,}."
