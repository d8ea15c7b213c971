"""The acquisition function."""

import torch
from botorch.acquisition.analytic import LogExpectedImprovement, _log_ei_helper
from torch import Tensor

# This share of a point's uncertainty is added to its Expected Improvement, so that a search that
# has nothing left to gain at one peak looks elsewhere.
CURIOSITY = 0.001


class CuriousImprovement(LogExpectedImprovement):  # type: ignore[misc]
    """log(EI + CURIOSITY σ), where EI = σ (u Φ(u) + φ(u)) and u = (μ - best) / σ.

    The log form (Ament et al. 2023) keeps its gradient where EI itself rounds to zero.
    """

    def forward(self, X: Tensor) -> Tensor:
        """`points x 1 x features` to `points`."""
        posterior = self.model.posterior(X)
        mean, sd = posterior.mean.flatten(), posterior.stddev.flatten()
        per_sd = _log_ei_helper((mean - self.best_f) / sd)
        return sd.log() + torch.logaddexp(per_sd, sd.new_tensor(CURIOSITY).log())
