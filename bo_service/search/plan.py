"""What is known, and what the budget allows, at one decision of the default engine."""

import math
from collections.abc import Sequence
from functools import cached_property

from bo_service.core.budget import Spending, charge
from bo_service.core.history import History
from bo_service.core.records import Decision, Kind, Run
from bo_service.core.space import Params
from bo_service.search.belief import Belief
from bo_service.search.believing import believe
from bo_service.search.observations import screen_length


def xi_now(history: History, spent: Spending) -> float:
    xi = history.definition.search.xi
    return xi.start + (xi.end - xi.start) * spent.progress if xi else 0.0


class Plan:
    """`step` is the report at which a new run may be paused; None where runs go to their end."""

    def __init__(self, history: History, spent: Spending, can_pause: bool) -> None:
        self.history, self.spent = history, spent
        self.seeds = history.definition.seeds
        self.runs_per_trial = self.seeds or 1
        self.paused = [run for run in history.search_runs if run.state == "paused"]
        self.can_start = spent.trials_left > 0 and spent.runs_left >= self.runs_per_trial
        # Where trials run out before runs do, cutting runs short saves nothing.
        plenty = spent.trials_left * self.runs_per_trial > spent.horizon - spent.runs
        self.step = screen_length(history) if can_pause and plenty else None

    @cached_property
    def belief(self) -> Belief | None:
        return believe(self.history, xi_now(self.history, self.spent))

    @property
    def is_fitted(self) -> bool:
        """Whether this decision has needed the GP."""
        return vars(self).get("belief") is not None

    @cached_property
    def early_correlation(self) -> float | None:
        """How well early reports go with results; None until a run has been cut short."""
        if not any(run.pause_after for run in self.history.search_runs) or self.belief is None:
            return None
        return float(self.belief.objective.gp.kernel.early_correlation)

    def by_promise(self, runs: Sequence[Run]) -> list[tuple[Run, float]]:
        """Paused runs, the most promising first, with their log acquisition values."""
        history, values = self.history, [0.0] * len(runs)
        if runs and self.belief:
            features = self.belief.tried[[run.trial for run in runs]]
            values = self.belief.log_acquisition(features).tolist()
        pairs = [
            (run, value if history.inside(history.trials[run.trial]) else -math.inf)
            for run, value in zip(runs, values, strict=True)
        ]
        return sorted(pairs, key=lambda pair: -pair[1])

    def start(self, kind: Kind, params: Params, pause_after: int | None = None) -> Decision:
        """A trial that is screened gets the rest of its seeds when it is carried to the end."""
        runs = 1 if pause_after else self.runs_per_trial
        return Decision(kind, params=params, runs=runs, pause_after=pause_after)

    def carry_on(self, run: Run, pause_after: int | None = None) -> Decision | None:
        """None if the budget could not see the trial to its end, or an edit has ruled it out."""
        history = self.history
        cost = self.runs_per_trial - charge(run, history)
        if cost > self.spent.runs_left + 1e-6 or not history.inside(history.trials[run.trial]):
            return None
        more = 0 if pause_after else self.runs_per_trial - 1
        return Decision(
            "continue", run.trial, runs=more, pause_after=pause_after, resumes=run.number
        )
