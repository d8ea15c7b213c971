"""How a study opens: a Sobol design, of short runs where their curves can be trusted.

Short runs are weeded in two rounds, as in successive halving. The GP picks those that go on to half
their length, and their own curves pick those that go on to the end.
"""

import math

from bo_service.core.records import Decision, Run
from bo_service.search.design import sobol_point
from bo_service.search.observations import projected, screen_length
from bo_service.search.plan import Plan

# The share of the budget that a design may take: of whole runs, and of short ones.
WHOLE_SHARE, SHORT_SHARE = 0.55, 0.42
# The shares of the short runs that reach half way, and the end; and by how many short runs each
# round stays behind the design, so that it has some to choose from.
HALF_WAY, HALF_WAY_LAG = 0.36, 7
TO_THE_END, TO_THE_END_LAG = 0.16, 12
# Screening stops once early reports have gone with results less well than this.
PREDICTIVE = 0.4


def opening_run(plan: Plan) -> Decision | None:
    """The next run of the opening; None once it is over."""
    history, size = plan.history, _design_size(plan)
    if any(decision.kind in ("propose", "seed") for decision in history.decisions):
        return None
    # One whole run says nothing of the correlation, so the GP is not yet fitted for it.
    whole = sum(runs[0].pause_after is None for runs in history.by_trial.values())
    if plan.step and (whole < 2 or (plan.early_correlation or 1) >= PREDICTIVE):
        return _screen(plan, plan.step, size, whole)
    return sobol(plan) if whole < size else None


def sobol(plan: Plan, pause_after: int | None = None) -> Decision | None:
    params = sobol_point(plan.history) if plan.can_start else None
    return None if params is None else plan.start("design", params, pause_after)


def _design_size(plan: Plan) -> int:
    definition = plan.history.definition
    size = min(20, max(5, round(1.6 * len(definition.space))))
    if definition.budget.trials and plan.seeds:
        return size
    trials = min(plan.spent.horizon / plan.runs_per_trial, definition.budget.trials or math.inf)
    return math.ceil(min(size, max(3, WHOLE_SHARE * trials)))


def _screen(plan: Plan, step: int, size: int, whole: int) -> Decision | None:
    history = plan.history
    full = history.full_length
    affordable = SHORT_SHARE * plan.spent.horizon / plan.runs_per_trial * full / step
    started = len(history.by_trial)
    another = sobol(plan, step) if started < min(3 * size, affordable) else None

    def due(share: float, lag: int) -> float:
        return 1 + share * (started - (lag if another else 0))

    young = [run for run in plan.paused if run.pause_after == step]
    middle = history.first_curve[full // 2 - 1]
    scored = history.definition.objective.formula.term.metrics <= middle.keys()
    half = full // 2 if scored and full // 2 > step else None
    advanced = sum(runs[0].pause_after != step for runs in history.by_trial.values())
    wanted = due(HALF_WAY, HALF_WAY_LAG) if half else due(TO_THE_END, HALF_WAY_LAG)
    if young and advanced < wanted:
        return plan.carry_on(plan.by_promise(young)[0][0], half) or another
    if (older := half_way(plan)) and whole < due(TO_THE_END, TO_THE_END_LAG):
        return plan.carry_on(older[0]) or another
    return another


def half_way(plan: Plan) -> list[Run]:
    """The runs that are paused half way, the best first: by the constraints, then the objective."""
    history = plan.history
    objective, first = history.definition.objective, screen_length(history)
    runs = [run for run in plan.paused if run.pause_after != first]

    def rank(run: Run) -> tuple[bool, int, float]:
        broken = sum(
            not limit.formula.covers(run.result) or limit.margin(limit.formula([run.result])) < 0
            for limit in objective.constraints
        )
        (value,) = projected(objective.formula, [run], len(run.reports))
        shortfall = -objective.formula.sign * value if math.isfinite(value) else math.inf
        return not history.inside(history.trials[run.trial]), broken, shortfall

    return sorted(runs, key=rank)
