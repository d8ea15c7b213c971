"""The default engine: which run would tell most.

After the opening, Expected Improvement weighs a new point against carrying on a paused run, and the
knowledge gradient weighs both against another seed for a contender.
"""

import math
from dataclasses import replace

from bo_service.core.budget import Spending
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.search.belief import Belief
from bo_service.search.choice import winner
from bo_service.search.contenders import best_contender
from bo_service.search.decide import EXHAUSTED
from bo_service.search.design import generator
from bo_service.search.opening import half_way, opening_run, sobol
from bo_service.search.outliers import twins
from bo_service.search.plan import Plan
from bo_service.search.proposal import beside, propose
from bo_service.search.threads import one_thread

# The last share of the budget goes to the contenders, while their seeds can change the winner.
RACE_SHARE = 0.2
# A gain below this share of the scores' deviation is not worth a run.
NEGLIGIBLE = 1e-3
# Where early reports go with results this well, proposed points are screened too.
VERY_PREDICTIVE = 0.85
# On a log scale. A paused run is partly paid for, and less a matter of hope than a new point.
PAUSED_BONUS = 1.5
# At each of the two rounds. A paused run may hold a process and its memory.
MAX_PAUSED = 4


def allocate(history: History, spent: Spending, can_pause: bool) -> Decision:
    with one_thread():
        plan = Plan(history, spent, can_pause)
        decision = opening_run(plan)
        opening = decision is not None
        if decision is None and plan.belief:
            decision = _check_outlier(plan, plan.belief) or _improve(plan, plan.belief)
        elif decision is None:
            decision = sobol(plan)
        if decision is None:
            return Decision("end", reason=_reason(plan))
        decision = replace(decision, stops=_hopeless(plan, decision, opening))
        if not plan.is_fitted or plan.belief is None:
            return decision
        belief = plan.belief
        return replace(decision, gp=belief.stored(), choice=winner(belief), notes=belief.notes)


def _reason(plan: Plan) -> str:
    return EXHAUSTED if plan.can_start else plan.spent.limit


def _hopeless(plan: Plan, decision: Decision, opening: bool) -> tuple[int, ...]:
    """The paused runs to stop: those beyond the best few, and the second round's losers."""
    older = half_way(plan)
    young = [run for run in plan.paused if run not in older and run.number != decision.resumes]
    older = [run for run in older if run.number != decision.resumes]
    losers = older[MAX_PAUSED - 1 :] if opening else older
    if len(young) > MAX_PAUSED:
        losers += [run for run, _ in plan.by_promise(young)[MAX_PAUSED - 1 :]]
    return tuple(run.number for run in losers)


def _may_seed(plan: Plan) -> bool:
    """Without a budget of runs, each trial that is still to come keeps a run for itself."""
    spent, budget = plan.spent, plan.history.definition.budget
    kept = spent.trials_left if budget.trials and not budget.runs else 0
    return not plan.seeds and spent.runs_left >= 1 + kept


def _check_outlier(plan: Plan, belief: Belief) -> Decision | None:
    """A result that was set aside may be a narrow peak, so its settings are run once more."""
    history = plan.history
    for number in () if history.running else belief.objective.set_aside:
        trial = history.runs[number].trial
        if len(twins(belief.objective, number)[1]) or len(history.by_trial[trial]) > 1:
            continue
        if not history.inside(history.trials[trial]):
            continue
        if _may_seed(plan):
            return Decision("seed", trial, runs=1)
        if plan.can_start and (params := beside(belief, trial)):
            return plan.start("propose", params)
    return None


def _improve(plan: Plan, belief: Belief) -> Decision | None:
    spent = plan.spent
    trial, gain = (best_contender(belief) if _may_seed(plan) else None) or (None, 0.0)
    seed = Decision("seed", trial, runs=1) if gain > NEGLIGIBLE else None
    before_race = spent.horizon - RACE_SHARE * spent.planned - spent.runs
    if seed and before_race <= 0 and (plan.can_start or spent.runs < spent.horizon):
        return seed

    proposal = propose(belief.for_proposals(), generator(plan.history)) if plan.can_start else None
    older = half_way(plan)
    for run, value in plan.by_promise([run for run in plan.paused if run not in older])[:1]:
        rival = proposal[1] if proposal else -math.inf
        if value + PAUSED_BONUS > rival and (decision := plan.carry_on(run)):
            return decision
    if proposal is None:
        return seed if plan.can_start or spent.runs < spent.horizon else None
    # Where the trials would run out first, the runs that are to spare are cheap.
    price = 0.2 if before_race > 2 * spent.trials_left else 1.0
    if seed and gain > price * math.exp(proposal[1]):
        return seed
    trusted = (plan.early_correlation or 0) >= VERY_PREDICTIVE
    screened = trusted and spent.runs_left >= 2 * plan.runs_per_trial
    return plan.start(
        "propose", belief.encoding.params(proposal[0]), plan.step if screened else None
    )
