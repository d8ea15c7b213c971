"""A fitted GP, arranged to be looked at: asked about many points, and checked against its runs."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from bo_service.search.gp import BATCH, RunGP, as_results


class InspectedGP(RunGP):
    """The same posterior, up to rounding.

    A trial's runs share one column of covariances, so a prediction costs by the trial and not by
    the run. The last prediction is kept, since each layer of a plot asks for the same points.
    """

    def __init__(self, gp: RunGP) -> None:
        # The factors are shared. Torch's table of submodules is not, since this adds to it.
        self.__dict__.update(vars(gp), _modules=dict(gp._modules))
        self._fitted = gp
        self._last: tuple[Tensor, tuple[Tensor, Tensor]] | None = None
        self._merge: Tensor | None = None
        self._basis = gp._basis
        if gp.sparse:
            return
        places = torch.nn.functional.pad(gp.inputs[:, :-1], (0, 1))
        distinct, columns = places.unique(dim=0, return_inverse=True)
        if len(distinct) < len(places):
            # With S copying each distinct column to its runs, L⁻¹ S = Q R, and |Q R k| = |R k|.
            copies = torch.eye(len(distinct), dtype=places.dtype)[columns]
            q, self._merge = torch.linalg.qr(solve_triangular(gp._factor, copies, upper=False))
            self._basis, self._weights = distinct, gp._weights @ q

    def _whiten(self, x: Tensor) -> Tensor:
        if self._merge is None:
            return super()._whiten(x)
        return self._merge @ self.kernel.forward(x, self._basis).T

    def marginals(self, features: Tensor) -> tuple[Tensor, Tensor]:
        last = self._last
        if last is None or not torch.equal(last[0], features):
            last = self._last = features, super().marginals(features)
        return last[1]

    def means(self, features: Tensor) -> Tensor:
        """Without the deviations, which cost more."""
        if self._merge is None:
            alpha = solve_triangular(self._factor.T, self._weights[:, None], upper=True)[:, 0]
        else:
            alpha = self._weights @ self._merge
        kernel, blocks = self.kernel, as_results(features).split(BATCH)
        return torch.cat([kernel.trend(x) + kernel.forward(x, self._basis) @ alpha for x in blocks])

    def held_out(self, groups: Sequence[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
        """For each group of rows: their residuals and covariance under the GP of all other rows.

        With P the inverse of the rows' covariance, these are P_gg⁻¹ (P y)_g and P_gg⁻¹ (Rasmussen
        and Williams 2006, equation 5.12, for blocks).
        """
        gp, kernel = self._fitted, self.kernel
        residuals = gp.targets - kernel.trend(gp.inputs)
        if gp._inner is None:
            precision = torch.cholesky_inverse(gp._factor)
            pulls = precision @ residuals
            for rows in groups:
                covariance = torch.linalg.inv(precision[rows][:, rows])
                yield covariance @ pulls[rows], covariance
            return
        # The sparse GP's covariance is ΦᵀΦ + noise, which Woodbury's identity inverts.
        for rows in groups:
            x = gp.inputs[rows]
            basis, noise = gp._whiten(x), kernel.noise(x, diag=True)
            scaled = solve_triangular(gp._inner, basis / noise, upper=False)
            covariance = torch.linalg.inv((1 / noise).diag() - scaled.T @ scaled)
            pull = (residuals[rows] - gp._weights @ basis) / noise
            yield covariance @ pull, covariance + kernel.forward(x, x) - basis.T @ basis
