"""Steering the search away from settings at which runs fail."""

import torch
from torch import Tensor
from torch.special import log_ndtr

from bo_service.core.history import History
from bo_service.search.surface import Surface

SHUNNED_RADIUS = 0.015
MAX_NEIGHBOURS = 500


class Failures:
    """`surface` is a GP of the share of runs that finish."""

    def __init__(self, history: History, surface: Surface) -> None:
        self.surface = surface
        states = {trial: history.state(trial) for trial in history.by_trial}
        failed = [trial for trial, state in states.items() if state == "failed"]
        fine = [trial for trial, state in states.items() if state not in ("failed", "running")]
        # Distances count most along the parameters that the GP finds to decide failure.
        lengths = surface.gp.kernel.inverse_lengths
        self._weights = lengths / lengths.max()
        tried = torch.from_numpy(surface.quantity.features) * self._weights
        self._failed, self._fine = tried[failed[-MAX_NEIGHBOURS:]], tried[fine[-MAX_NEIGHBOURS:]]
        # Each proposal that fails makes the search warier of the next.
        proposed = {decision.trial for decision in history.decisions if decision.kind == "propose"}
        self._wariness = 4.0 ** min(3, 1 + len(proposed.intersection(failed)))

    def log_weight(self, features: Tensor) -> Tensor:
        """The log chance that most runs finish, made stricter.

        A GP blurs the sharp edge at which training starts to diverge. So a point is also shunned
        if it is right beside a failed trial, or nearer to one than to any trial that ran.
        """
        weight = self._wariness * log_ndtr(torch.div(*self.surface.margins(features)))
        if not len(self._failed) or not len(self._fine):
            return weight
        x = features * self._weights
        to_failed, to_fine = (
            torch.cdist(x, trials).amin(-1) + 1e-9 for trials in (self._failed, self._fine)
        )
        beside = torch.log1p(1e-12 - (-((to_failed / SHUNNED_RADIUS) ** 2)).exp())
        return (
            weight
            + self._wariness * beside
            - torch.nn.functional.softplus(16 * (to_fine / to_failed).log())
        )
