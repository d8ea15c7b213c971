"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each layer's gradient covariances."""

import torch
from torch import Tensor

from bo_agents.graphs import Graphs
from bo_agents.lambda_.layers import Parameters, matrices

MOMENTUM, SECOND_MOMENT, COVARIANCE_DECAY, EPSILON = 0.9, 0.99, 0.9, 1e-8
COVARIANCE_EVERY, BASIS_EVERY = 4, 40
# A gradient this many times as long as the recent ones is an accident, and is cut back to it.
LONGEST = 3.0


class Basis:
    """One side's running covariance G Gᵀ, and an estimate of its eigenvectors."""

    saved = ("covariance", "vectors")

    def __init__(self, size: int) -> None:
        self.covariance = torch.zeros(size, size, dtype=torch.float32)
        self.vectors = torch.eye(size, dtype=torch.float32)

    def observe(self, gradient: Tensor) -> None:
        self.covariance.addmm_(gradient, gradient.T, beta=COVARIANCE_DECAY)

    def refresh(self) -> Tensor:
        """One step of orthogonal iteration. Gives the new order of the old vectors."""
        # The ridge keeps the vectors of a direction that has seen no gradient where they are.
        scale = self.covariance.trace() + 1e-30
        image = (self.covariance / scale) @ self.vectors + 1e-7 * self.vectors
        order = (self.vectors * image).sum(0).argsort(descending=True, stable=True)
        self.vectors.copy_(torch.linalg.qr(image[:, order]).Q)
        return order


class Soap:
    """The moments are kept in the rotated space. A layer's bias is one more row of its matrix."""

    saved = ("steps", "usual_length", "first", "second", "lefts", "rights")

    def __init__(self, parameters: Parameters, rate: float) -> None:
        self.parameters, self.rate = parameters, rate
        flat, shapes = parameters.flat, parameters.shapes
        self.steps, self.usual_length = 0, flat.new_zeros(())
        self._graphs = Graphs(flat.device)
        self.first, self.second, self._work = (torch.zeros_like(flat) for _ in range(3))
        self.lefts = [Basis(inputs + 1) for inputs, _ in shapes.values()]
        self.rights = [Basis(outputs) for _, outputs in shapes.values()]
        self._weights, self._gradients, self._firsts, self._seconds, self._works = (
            matrices(whole, shapes)
            for whole in (flat, parameters.gradient, self.first, self.second, self._work)
        )

    def step(self, share: float = 1.0) -> None:
        """Take `share` of a full step, and clear the gradient."""
        self._clip()
        early = self.steps < BASIS_EVERY
        if early or self.steps % COVARIANCE_EVERY == 0:
            self._observe()
        if self.steps % (COVARIANCE_EVERY if early else BASIS_EVERY) == 0:
            self._turn()
        self.steps += 1
        unbiased = (1 - SECOND_MOMENT**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        size = torch.tensor(self.rate * share * unbiased, dtype=torch.float32)
        self._graphs.call(self._descend, size)

    def _descend(self, size: Tensor) -> None:
        sides = [(a.vectors, b.vectors) for a, b in zip(self.lefts, self.rights, strict=True)]
        for gradient, rotated, (left, right) in zip(
            self._gradients, self._works, sides, strict=True
        ):
            torch.mm(left.T @ gradient, right, out=rotated)
        self.first.lerp_(self._work, 1 - MOMENTUM)
        self.second.lerp_(self._work.square_(), 1 - SECOND_MOMENT)
        torch.add(self.second, EPSILON**2, out=self._work).rsqrt_().mul_(self.first).mul_(size)
        for weight, rotated, (left, right) in zip(self._weights, self._works, sides, strict=True):
            weight.addmm_(left @ rotated, right.T, alpha=-1)
        self.parameters.gradient.zero_()

    def _clip(self) -> None:
        gradient, usual = self.parameters.gradient, self.usual_length
        length = allowed = (gradient @ gradient).sqrt()
        if self.steps > BASIS_EVERY:
            allowed = length.minimum(LONGEST * usual).where(usual > 0, length)
            gradient *= (allowed / length).nan_to_num(1.0)
        usual.lerp_(allowed, 0.05)

    def _observe(self) -> None:
        for gradient, left, right in zip(self._gradients, self.lefts, self.rights, strict=True):
            left.observe(gradient)
            right.observe(gradient.T)

    def _turn(self) -> None:
        parts = zip(self._firsts, self._seconds, self.lefts, self.rights, strict=True)
        for first, second, left, right in parts:
            unrotated = left.vectors @ first @ right.vectors.T
            second.copy_(second[left.refresh()][:, right.refresh()])
            first.copy_(left.vectors.T @ unrotated @ right.vectors)
