"""Everything that the search believes: a GP for the objective, each constraint, and failure."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.special import log_ndtr

from bo_service.core.history import History
from bo_service.search.encoding import Encoding, Points
from bo_service.search.failures import Failures
from bo_service.search.improvement import CuriousImprovement
from bo_service.search.observations import has_failed
from bo_service.search.surface import Surface

# A winner must meet the constraints with this chance.
VERY_PROBABLY = 0.9
# A point that is only just feasible can never be shown to be, so its chance counts for more.
FEASIBLE_POWER = 1.5


@dataclass(frozen=True)
class Belief:
    """`xi` is the improvement, in the objective's units, below which none is counted."""

    history: History
    encoding: Encoding
    objective: Surface
    constraints: tuple[Surface, ...]
    failure: Failures | None
    xi: float
    notes: tuple[str, ...]

    def features(self, points: Points) -> Tensor:
        return torch.from_numpy(self.encoding.features(points))

    @property
    def tried(self) -> Tensor:
        """`trials x features`."""
        return torch.from_numpy(self.objective.quantity.features)

    @cached_property
    def finishers(self) -> list[int]:
        """The trials that may win: inside today's space, scored, and mostly without failure."""
        history, formula = self.history, self.history.definition.objective.formula
        scored = set(history.by_trial)
        for quantity in (surface.quantity for surface in (self.objective, *self.constraints)):
            rows = quantity.rows[quantity.rows.results]
            scored &= set(rows.trials.tolist())
            if quantity.is_share:
                scored = scored - set(rows.trials[rows.values == 0].tolist()) or scored
        inside = [n for n in sorted(scored) if history.inside(history.trials[n])]
        failures = {n: [has_failed(run, formula) for run in history.by_trial[n]] for n in inside}
        return [n for n, failed in failures.items() if 2 * sum(failed) < len(failed)] or inside

    @cached_property
    def standings(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each finisher: the objective's mean and deviation, and `log_feasible`."""
        features = self.tried[self.finishers]
        return *self.objective.gp.marginals(features), _log_chance(self.margins, features)

    @cached_property
    def margins(self) -> list[tuple[Tensor, Tensor]]:
        """The finishers' margins under each constraint."""
        return [surface.margins(self.tried[self.finishers]) for surface in self.constraints]

    def log_feasible(self, features: Tensor) -> Tensor:
        """The log of the chance that every constraint is truly met."""
        return _log_chance([surface.margins(features) for surface in self.constraints], features)

    @cached_property
    def incumbent(self) -> float | None:
        """The best posterior mean among the trials that probably meet the constraints."""
        if not self.finishers:
            # An edit has left every trial outside the space: an average score is the one to beat.
            return 0.0
        mean, _, log_chance = self.standings
        feasible = mean[log_chance >= math.log(0.5)]
        return float(feasible.max()) if len(feasible) else None

    def log_acquisition(self, features: Tensor) -> Tensor:
        """Log Expected Improvement, weighted by the chances of being feasible and of finishing.

        Until some trial is probably feasible, the chances alone guide the search.
        """
        value = FEASIBLE_POWER * self.log_feasible(features)
        if self.failure:
            value = value + self.failure.log_weight(features)
        return value if self._improvement is None else value + self._improvement(features[:, None])

    @cached_property
    def _improvement(self) -> CuriousImprovement | None:
        if self.incumbent is None:
            return None
        warp = self.objective.warp
        target = float(warp(warp.undo(self.incumbent) + self.xi)) if self.xi else self.incumbent
        return CuriousImprovement(self.objective.gp, torch.tensor(target, dtype=torch.float64))

    def for_proposals(self) -> "Belief":
        """With nothing left to learn at the trials that are running, or that only fail."""
        history = self.history
        known = [n for n in history.by_trial if history.state(n) in ("running", "failed")]
        if not known:
            return self
        gp = self.objective.gp.assuming(self.tried[known])
        return replace(self, objective=replace(self.objective, gp=gp))

    def stored(self) -> dict[str, Any]:
        """With the history that it saw, all that is needed to build this belief again."""
        surfaces = [
            self.objective,
            *self.constraints,
            *([self.failure.surface] if self.failure else []),
        ]
        return {
            "inputs": self.encoding.labels,
            "xi": self.xi,
            "surfaces": {surface.quantity.name: surface.stored() for surface in surfaces},
        }


def _log_chance(margins: list[tuple[Tensor, Tensor]], features: Tensor) -> Tensor:
    return sum((log_ndtr(mean / sd) for mean, sd in margins), features.new_zeros(len(features)))
