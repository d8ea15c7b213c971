"""The numbers behind a posterior plot. They come only from the study as the decision saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bo_service.core.history import History
from bo_service.core.space import Params
from bo_service.plots.slicing import (
    CURVE_POINTS,
    MAP_POINTS,
    Sweep,
    grid,
    held_values,
    shown_names,
    sweep,
)
from bo_service.search.posterior import Posterior, posterior_after

# A prediction's memory grows with its points times the study's runs.
POINTS_AT_ONCE = 1024
Grid = list[list[float | None]]


@dataclass(frozen=True)
class TrialPoint:
    number: int
    state: str
    params: dict[str, Any]
    score: float | None


@dataclass(frozen=True)
class PosteriorData:
    """Each grid has a column for each entry of the first axis and a row for each of the second, or
    one row. It holds None where `when` rules a point out.

    `proposed` says whether this GP chose `next`, and `origin` what did: "gp", "design",
    "try_first" or another engine's name. The slice passes through the trial `through`, with the
    parameters that have no axis at `held`.
    """

    study: str
    after: int
    objective: str
    direction: str
    constraints: list[str]
    proposed: bool
    origin: str | None
    xi: float
    notes: list[str]
    trials: list[TrialPoint]
    next: TrialPoint | None
    leader: int | None
    leader_chance: float | None
    through: int
    held: dict[str, Any]
    axes: list[Sweep]
    mean: Grid
    sd: Grid
    improvement: Grid
    feasible: Grid | None


def posterior_data(
    history: History, after: int | None = None, params: Sequence[str] | None = None
) -> PosteriorData:
    posterior = posterior_after(history, after)
    then, decision, leader = posterior.history, posterior.decision, posterior.leader
    definition = then.definition
    objective = definition.objective
    trials = [
        TrialPoint(
            t.number, then.state(t.number), definition.params_of(t.values), then.score(t.number)
        )
        for t in then.trials
    ]
    coming = None
    if decision and decision.params is not None:
        coming = TrialPoint(posterior.after, "next", definition.params_of(decision.params), None)

    names = shown_names(definition, params)
    count = CURVE_POINTS if len(names) == 1 else MAP_POINTS
    axes = [sweep(name, definition.space[name], count) for name in names]
    through = trials[leader] if leader is not None else coming or trials[-1]
    held = held_values(definition, names, through.params)
    points = grid(definition, axes, held)
    used = {name for point in points for name in point or ()}
    mean, sd, improvement, feasible = _grids(posterior, points, len(axes[0].entries))
    chance = None if leader is None else posterior.predict([through.params]).feasible
    return PosteriorData(
        study=then.name,
        after=posterior.after,
        objective=objective.formula.text,
        direction="maximize" if objective.maximize else "minimize",
        constraints=objective.subject_to,
        proposed=posterior.proposed,
        origin=_origin(posterior),
        xi=float(posterior.belief.xi),
        notes=list(posterior.belief.notes),
        trials=trials,
        next=coming,
        leader=leader,
        leader_chance=None if chance is None else float(chance[0]),
        through=through.number,
        held={name: value for name, value in held.items() if name in used},
        axes=axes,
        mean=mean,
        sd=sd,
        improvement=improvement,
        feasible=feasible if objective.subject_to else None,
    )


def _origin(posterior: Posterior) -> str | None:
    if posterior.decision is None:
        return None
    if posterior.proposed:
        return "gp"
    if posterior.decision.kind == "first":
        return "try_first"
    engine = posterior.history.definition.search.engine
    return "design" if engine == "botorch" else engine


def _grids(posterior: Posterior, points: Sequence[Params | None], columns: int) -> list[Grid]:
    """The mean, its standard deviation, the improvement and the chance of being feasible."""
    values = np.full((4, len(points)), np.nan)
    possible = [(index, point) for index, point in enumerate(points) if point is not None]
    for start in range(0, len(possible), POINTS_AT_ONCE):
        indices, rows = zip(*possible[start : start + POINTS_AT_ONCE], strict=True)
        found = posterior.predict(rows)
        values[:3, indices] = found.mean, found.sd, found.improvement
        if found.feasible is not None:
            values[3, indices] = found.feasible
    plain = values.astype(object)
    plain[~np.isfinite(values)] = None
    return plain.reshape(4, -1, columns).tolist()
