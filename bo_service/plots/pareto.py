"""One metric against another, such as reward against cost, with the Pareto front."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.statistics import Array
from bo_service.plots.chart import (
    BREAKS,
    COLOURS,
    INK,
    OBSERVED,
    STAR,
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
from bo_service.plots.guides import OFF_SCALE, Levels, Spot, trial_markers
from bo_service.plots.limits import any_beyond, limits_around
from bo_service.plots.metrics import (
    checked,
    complete_runs,
    direction,
    is_aside,
    limits_on,
    meets_constraints,
    reported,
    usable,
)
from bo_service.plots.wording import better
from bo_service.wording import number

ON_FRONT = Symbol("diamond", COLOURS[0], INK, 6.5)


@dataclass(frozen=True)
class TrialMeans:
    number: int
    x: float
    y: float
    runs: int
    feasible: bool


@dataclass(frozen=True)
class ParetoData:
    """A sign is 1 where higher is better. `front` lists trials, from the best `x` to the worst."""

    study: str
    x: str
    y: str
    x_sign: int
    y_sign: int
    trials: list[TrialMeans]
    front: list[int]
    chosen: int | None


def pareto_front(gains: Array) -> NDArray[np.intp]:
    """The rows of `points x 2` that no other beats, best first by column 0. Higher is better."""
    order = np.lexsort((-gains[:, 1], -gains[:, 0]))
    ranked = gains[order]
    record = np.concatenate([[True], ranked[1:, 1] > np.maximum.accumulate(ranked[:-1, 1])])
    # Equal points do not beat each other.
    holder = np.maximum.accumulate(np.where(record, np.arange(len(order)), 0))
    return order[(ranked == ranked[holder]).all(1)]


def pareto_choices(history: History) -> dict[str, list[str]]:
    names = reported(history, (run.result for run in complete_runs(history)))
    return {"x": names[1:] + names[:1], "y": names}


def why_no_pareto(history: History) -> str | None:
    names = pareto_choices(history)["y"]
    if not names:
        return "No run is complete yet."
    # An improvement is the reward again, less its baseline.
    if any(
        not is_aside(history, n) and {n, names[0]} != {"improvement", "reward"} for n in names[1:]
    ):
        return None
    return f"The runs report no cost, nor any other metric to trade against {names[0]}."


def pareto_view(history: History, x: str | None = None, y: str | None = None) -> Figure:
    names, objective = pareto_choices(history)["y"], history.definition.objective
    y = checked(history, y or next(name for name in names if name != x), names)
    x = checked(history, x or next(name for name in names if name != y), names)
    trials = list(_means(history, x, y))
    if not trials:
        raise InputError(f"{history.name}: no run reports both {x} and {y}. Choose other metrics.")
    signs = direction(objective, x), direction(objective, y)
    points = np.array([(trial.x, trial.y) for trial in trials])
    rows, choice = pareto_front(points * signs), history.frozen_choice
    front = [trials[row].number for row in rows]
    chosen = choice.trial if choice and choice.feasible else None
    data = ParetoData(history.name, x, y, *signs, trials, front, chosen)

    x_levels, y_levels = (Levels(limits_on(objective, name), None) for name in (x, y))
    across = limits_around(points[:, 0], x_levels.values)
    up = limits_around(points[:, 1], y_levels.values)
    # Between two trials of the front, nothing better than their corner has been seen.
    stairs = points[rows, 0].repeat(2)[1:], points[rows, 1].repeat(2)[:-1]
    marks: list[Mark] = [
        Line("Pareto front", *stairs, COLOURS[0]),
        *x_levels.lines(up, upright=True),
        *y_levels.lines(across),
        *_markers(history, data, across, up),
    ]
    x_scale, y_scale = (f"{name} ({better(s)})" for name, s in zip((x, y), signs, strict=True))
    captions = [
        "Each point is the mean of a trial's complete runs. No trial beats one on the front in "
        "both, though with few seeds a trial can be there by luck."
    ]
    if any_beyond(points[:, 0], across) or any_beyond(points[:, 1], up):
        captions.append(OFF_SCALE)
    panel = Panel("", Scale(x_scale, across), Scale(y_scale, up), marks)
    return Figure(data, Chart(f"{history.name}: {y} against {x}", captions, [panel]))


def _means(history: History, x: str, y: str) -> Iterator[TrialMeans]:
    for trial, runs in sorted(history.by_trial.items()):
        results = (run.result for run in runs if run.state == "complete")
        if pairs := [(row[x], row[y]) for row in results if usable(row, x) and usable(row, y)]:
            across, up = (sum(values) / len(pairs) for values in zip(*pairs, strict=True))
            yield TrialMeans(trial, across, up, len(pairs), meets_constraints(history, trial))


def _markers(history: History, data: ParetoData, x: Limits, y: Limits) -> Iterator[Markers]:
    def spot(trial: TrialMeans) -> Spot:
        means = f"{data.y} {number(trial.y)}; {data.x} {number(trial.x)}"
        return trial.number, trial.x, trial.y, means

    front, trials = set(data.front), data.trials
    feasible = [trial for trial in trials if trial.feasible]
    groups = [
        ("a trial", OBSERVED, [spot(t) for t in feasible if t.number not in front]),
        ("breaks a constraint", BREAKS, [spot(t) for t in trials if not t.feasible]),
        (
            f"winner: trial {data.chosen}",
            STAR,
            [spot(t) for t in trials if t.number == data.chosen],
        ),
        ("on the front", ON_FRONT, [spot(t) for t in feasible if t.number in front]),
    ]
    sized = [(label, symbol.among(len(spots)), spots) for label, symbol, spots in groups]
    return trial_markers(history, sized, x, y)
