"""What the search believed after a number of trials, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.core.space import Params
from bo_service.core.statistics import Array
from bo_service.search.belief import Belief
from bo_service.search.believing import believe
from bo_service.search.choice import winner
from bo_service.search.threads import one_thread


@dataclass(frozen=True)
class Prediction:
    """One entry a point. `improvement` is the Expected Improvement that the search maximises,
    weighted by the chances of meeting the constraints and of finishing."""

    mean: Array
    sd: Array
    improvement: Array
    feasible: Array | None


@dataclass(frozen=True)
class Posterior:
    """`history` is the study as it then was. `decision` is the one that made the next trial, if
    any has; `proposed` says whether this GP made that decision, or was fitted only to be shown."""

    after: int
    history: History
    decision: Decision | None
    proposed: bool
    belief: Belief
    leader: int | None

    def predict(self, rows: Sequence[Params]) -> Prediction:
        belief = self.belief
        with one_thread():
            features = belief.features(belief.encoding.settle(belief.encoding.locate(rows)))
            mean, sd = belief.objective.estimate(features)
            unit = 1.0 if belief.incumbent is None else belief.objective.warp.scale
            improvement = unit * np.exp(belief.log_acquisition(features).numpy())
            feasible = belief.log_feasible(features).exp().numpy() if belief.constraints else None
        return Prediction(mean, sd, improvement, feasible)


def posterior_after(history: History, after: int | None = None) -> Posterior:
    count = len(history.trials)
    after = count if after is None else after
    if not 1 <= after <= count:
        remedy = f"Choose a number from 1 to {count}." if count else "Run it first."
        raise InputError(
            f"{history.name} has {count} trials, so there is no posterior after {after}. {remedy}"
        )
    decision = next(
        (d for d in history.decisions if d.trial == after and d.params is not None), None
    )
    if decision:
        then = history.as_of(decision.seen)
    else:
        then = (
            history if after == count else history.as_of(_imported_at(history, after)).first(after)
        )
    stored = decision.gp if decision else None
    with one_thread():
        belief = believe(then, stored=stored)
        if belief is None:
            raise InputError(
                f"none of the first {after} trials of {history.name} has a score yet. "
                "Choose a later one."
            )
        choice = winner(belief)
        return Posterior(
            after,
            then,
            decision,
            stored is not None and decision is not None and decision.kind == "propose",
            belief.for_proposals(),
            choice.trial if choice else None,
        )


def _imported_at(history: History, after: int) -> int:
    """The revision at which an imported trial came in."""
    return next(run.marks[0][0] for run in history.runs if run.trial >= after)
