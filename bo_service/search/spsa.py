"""The gradient-based baseline: Spall's simultaneous perturbation stochastic approximation.

Each pair of trials lies on either side of a point θ in the unit cube, at θ ± c_k Δ_k for random
signs Δ_k. Their difference is a noisy slope along Δ_k, which θ then climbs.
"""

from bisect import insort
from collections import defaultdict
from statistics import fmean, median_low

import numpy as np

from bo_service.core.budget import Spending
from bo_service.core.formula import Formula
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.core.statistics import Array
from bo_service.search.encoding import Encoding

# The usual exponents for a finite budget. No gain depends on the budget, so it can be raised.
ALPHA, GAMMA, STABILITY = 0.602, 0.101, 5
# As shares of each range.
FIRST_STEP, FIRST_PERTURBATION = 0.15, 0.15
# A step is at most this many typical ones, so that an outlier cannot throw θ across the space.
LONGEST_STEP = 2.0
Differences = dict[str, list[float]]


def spsa_search(history: History, spent: Spending, can_pause: bool) -> Decision:
    definition, trials = history.definition, _own_trials(history)
    pair, second = divmod(len(trials), 2)
    # At least half a cell, so that a pair straddles two values of a discrete parameter.
    half_cells = np.array([0.5 / entry.size for entry in definition.space.values()])
    perturbation = np.maximum(FIRST_PERTURBATION / (pair + 1) ** GAMMA, half_cells)
    signs, _ = _draws(history, pair)
    units = _centre(history, trials) + (-1 if second else 1) * perturbation * signs
    encoding = Encoding(History(history.uid, history.editions[-1:]))
    point = encoding.settle(encoding.spread(units.clip(0, np.nextafter(1, 0))[None]))
    return Decision(
        "propose" if pair else "design", params=encoding.params(point), runs=definition.seeds or 1
    )


def _own_trials(history: History) -> list[int]:
    """The trials that SPSA chose since the engine or the space last changed."""
    space = list(history.definition.space.items())
    since = 0
    for edition, following in zip(history.editions, history.editions[1:], strict=False):
        if (
            edition.definition.search.engine != "spsa"
            or [*edition.definition.space.items()] != space
        ):
            since = following.revision
    return [
        d.trial
        for d in history.decisions
        if d.kind in ("design", "propose") and d.revision > since and d.trial is not None
    ]


def _draws(history: History, pair: int) -> tuple[Array, Array]:
    """A pair's signs Δ, and the point from which to start afresh should it show no slope."""
    rng = np.random.default_rng([history.definition.seed, pair])
    count = len(history.definition.space)
    return rng.choice([-1.0, 1.0], count), rng.random(count)


def _centre(history: History, trials: list[int]) -> Array:
    """θ, replayed from the middle of the space through every pair that has ended."""
    theta = np.full(len(history.definition.space), 0.5)
    differences: Differences = defaultdict(list)
    for k, (plus, minus) in enumerate(zip(trials[::2], trials[1::2], strict=False)):
        if "running" in (history.state(plus), history.state(minus)):
            continue
        signs, elsewhere = _draws(history, k)
        slope = _slope(history, plus, minus, differences)
        gain = FIRST_STEP * ((1 + STABILITY) / (k + 1 + STABILITY)) ** ALPHA
        theta = (theta + gain * slope * signs).clip(0, 1) if slope else elsewhere
    return theta


def _slope(history: History, plus: int, minus: int, differences: Differences) -> float:
    """How much better `plus` is, in typical differences; 0 where the pair shows nothing.

    Fewer failures come first, then the constraints that either trial breaks, then the objective.
    """
    if fewer_failures := _failed_share(history, minus) - _failed_share(history, plus):
        return float(np.sign(fewer_failures))

    def relative(formula: Formula) -> float:
        first, second = history.score(plus, formula), history.score(minus, formula)
        if first is None or second is None or first == second:
            return 0.0
        # Halved first, so that the difference of two finite scores is finite.
        difference = formula.sign * (first / 2 - second / 2)
        seen = differences[formula.text]
        insort(seen, abs(difference))
        return min(max(difference / median_low(seen), -LONGEST_STEP), LONGEST_STEP)

    objective = history.definition.objective
    broken = [
        limit.formula
        for limit in objective.constraints
        if any(
            (value := history.score(trial, limit.formula)) is not None and limit.margin(value) < 0
            for trial in (plus, minus)
        )
    ]
    return fmean(map(relative, broken or [objective.formula]))


def _failed_share(history: History, trial: int) -> float:
    if history.score(trial) is None:
        return 1.0
    return fmean([run.state == "failed" for run in history.by_trial[trial]])
