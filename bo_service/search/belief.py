"""Everything that the search believes: a GP for the objective, each constraint, and failure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.utils.probability.utils import log_ndtr
from torch import Tensor

from bo_service.core.history import History
from bo_service.search.encoding import Encoding, Points
from bo_service.search.knobs import K
from bo_service.search.observations import has_failed
from bo_service.search.surface import Surface, fit_surfaces


@dataclass(frozen=True)
class Belief:
    """`xi` is the improvement, in the objective's units, below which none is counted."""

    history: History
    encoding: Encoding
    objective: Surface
    constraints: tuple[Surface, ...]
    failure: Surface | None
    xi: float
    notes: tuple[str, ...]

    def features(self, points: Points) -> Tensor:
        return torch.from_numpy(self.encoding.features(points))

    @cached_property
    def tried(self) -> Tensor:
        """`trials x features`."""
        return self.features(self.encoding.tried)

    @cached_property
    def finishers(self) -> list[int]:
        """The trials that may win: inside today's space, scored, and mostly without failure."""
        history, objective = self.history, self.history.definition.objective
        scored = set(history.by_trial)
        for surface in (self.objective, *self.constraints):
            scored &= surface.scored
        inside = [n for n in sorted(scored) if history.inside(history.trials[n])]
        sound = [
            n
            for n in inside
            if 2 * sum(has_failed(run, objective.formula) for run in history.by_trial[n])
            < len(history.by_trial[n])
        ]
        return sound or inside

    def log_feasible(self, features: Tensor) -> Tensor:
        """The log of the chance that every constraint is truly met."""
        total = features.new_zeros(len(features))
        limits = self.history.definition.objective.constraints
        for surface, constraint in zip(self.constraints, limits, strict=True):
            mean, sd = surface.gp.marginals(features)
            total = total + log_ndtr((mean - surface.warped(constraint.limit)) / sd)
        return total

    def log_finishes(self, features: Tensor) -> Tensor:
        """The log of the chance that most runs finish."""
        if self.failure is None:
            return features.new_zeros(len(features))
        mean, sd = self.failure.gp.marginals(features)
        result: Tensor = log_ndtr((mean - self.failure.warped(0.5)) / sd)
        return result

    @cached_property
    def incumbent(self) -> float | None:
        """The best posterior mean among the trials that probably meet the constraints."""
        features = self.tried[self.finishers]
        features = (
            features[self.log_feasible(features) > np.log(0.5)] if len(features) else features
        )
        return float(self.objective.gp.marginals(features)[0].max()) if len(features) else None

    @cached_property
    def _improvement(self) -> LogExpectedImprovement | None:
        if self.incumbent is None:
            return None
        warp = self.objective.warp
        target = float(warp(warp.undo(self.incumbent) + self.xi)) if self.xi else self.incumbent
        return LogExpectedImprovement(self.objective.gp, torch.tensor(target, dtype=torch.float64))

    def log_acquisition(self, features: Tensor) -> Tensor:
        """Log Expected Improvement, weighted by the chances of being feasible and of finishing.

        Until some trial is probably feasible, the chances alone guide the search.
        """
        chances = self.log_feasible(features) + self._caution * self.log_finishes(features)
        if self._improvement is None:
            return chances
        result: Tensor = chances + self._improvement(features[:, None])
        return result

    @cached_property
    def _caution(self) -> float:
        """Each proposal that fails makes the search warier of the next."""
        history = self.history
        proposed = (
            d.trial for d in history.decisions if d.kind == "propose" and d.trial is not None
        )
        return float(
            K("caution", 4.0)
            ** min(4, 1 + sum(history.state(trial) == "failed" for trial in proposed))
        )

    def expecting(self, trials: list[int]) -> "Belief":
        """With no uncertainty left to gain at these trials: they are running, or cannot be run."""
        if not trials:
            return self
        gp = self.objective.gp.assuming(self.tried[trials])
        return replace(self, objective=replace(self.objective, gp=gp))

    def stored(self) -> dict[str, Any]:
        """With the history that it saw, all that is needed to build this belief again."""
        surfaces = [self.objective, *self.constraints, *filter(None, [self.failure])]
        return {
            "inputs": self.encoding.labels,
            "xi": self.xi,
            "surfaces": {surface.name: surface.stored() for surface in surfaces},
        }


def believe(
    history: History, xi: float = 0.0, stored: Mapping[str, Any] | None = None
) -> Belief | None:
    """Fit the GPs, or rebuild them from what a decision stored. None until some run has a score."""
    encoding = Encoding(history)
    fitted = fit_surfaces(history, encoding, stored)
    if fitted is None:
        return None
    objective, constraints, failure, notes = fitted
    return Belief(
        history, encoding, objective, constraints, failure, stored["xi"] if stored else xi, notes
    )


def for_proposals(belief: Belief) -> Belief:
    """The belief under which new points are weighed."""
    history = belief.history
    unknown = [n for n in history.by_trial if history.state(n) in ("running", "failed")]
    return belief.expecting(unknown)
