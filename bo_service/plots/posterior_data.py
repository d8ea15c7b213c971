"""The numbers behind a posterior plot. They come only from the study as the decision saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bo_service.plots.chart import with_gaps
from bo_service.plots.slicing import Sweep, held_values, points_along, shown_names, sweep

if TYPE_CHECKING:
    from bo_service.search.posterior import Posterior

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
    "try_first" or another engine's name. With `rescored`, the objective is not the one that the
    search served. The slice passes through the trial `through`, with the parameters that have no
    axis at `held`.
    """

    study: str
    after: int
    objective: str
    direction: str
    constraints: list[str]
    proposed: bool
    rescored: bool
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


def posterior_data(posterior: "Posterior", params: Sequence[str] | None = None) -> PosteriorData:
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
    count = points_along(names, len(trials))
    axes = [sweep(name, definition.space[name], count) for name in names]
    through = trials[leader] if leader is not None else coming or trials[-1]
    held = held_values(definition, names, through.params)
    found, used = posterior.over_grid(held, {axis.name: axis.entries for axis in axes})
    columns = len(axes[0].entries)
    chance = None if leader is None else posterior.predict([through.params]).feasible
    return PosteriorData(
        study=then.name,
        after=posterior.after,
        objective=objective.formula.text,
        direction="maximize" if objective.maximize else "minimize",
        constraints=objective.subject_to,
        proposed=posterior.proposed,
        rescored=posterior.rescored,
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
        mean=with_gaps(found.mean.reshape(-1, columns)),
        sd=with_gaps(found.sd.reshape(-1, columns)),
        improvement=with_gaps(found.improvement.reshape(-1, columns)),
        feasible=None if found.feasible is None else with_gaps(found.feasible.reshape(-1, columns)),
    )


def _origin(posterior: "Posterior") -> str | None:
    if posterior.decision is None:
        return None
    if posterior.decision.kind == "propose" and posterior.decision.gp:
        return "gp"
    if posterior.decision.kind == "first":
        return "try_first"
    engine = posterior.history.definition.search.engine
    return "design" if engine == "botorch" else engine
