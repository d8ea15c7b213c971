"""Learning the world model from replayed sequences."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss

from bo_agents.graphs import Graphs
from bo_agents.lambda_ import rssm
from bo_agents.lambda_.layers import Parameters, size_of
from bo_agents.lambda_.replay import Moments
from bo_agents.lambda_.rssm import Gaussian
from bo_agents.lambda_.senses import Embedding, Senses
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.lambda_.soap import Soap
from bo_agents.lambda_.swag import Swag

# The divergence pulls the prior towards the posterior harder than the other way round.
PRIOR_WEIGHT, POSTERIOR_WEIGHT, OUTCOME_WEIGHT = 0.5, 0.1, 12.0


class States(NamedTuple):
    h: Tensor
    z: Tensor


class WorldModel:
    saved = ("senses", "parameters", "optimiser", "swag")

    def __init__(
        self, settings: LambdaSettings, senses: Senses, actions: int, rng: torch.Generator
    ) -> None:
        self.settings, self.senses, self.rng = settings, senses, rng
        self.transition_shapes = rssm.transition_shapes(settings, actions)
        shapes = {
            **self.transition_shapes,
            **rssm.inference_shapes(settings),
            **senses.shapes(settings),
        }
        self.parameters = Parameters(shapes, rng, zeroed=("prior", "posterior", "outcome"))
        self.optimiser = Soap(self.parameters, settings.model_rate)
        self._transition = self.parameters.flat[: size_of(self.transition_shapes)]
        self.swag = Swag(self._transition, settings.swag_rank, settings.swag_decay)
        self._graphs = Graphs(self._transition.device)

    def learn(self, batch: Moments, share: float) -> States:
        """One update on `length x sequences` moments. Gives their posterior states."""
        length, count = batch.first.shape
        noise = torch.randn(length, 2, count, self.settings.stochastic, generator=self.rng)
        states = self._graphs.call(self._differentiate, noise, *batch)
        self.optimiser.step(share)
        if self.optimiser.steps % self.settings.swag_period == 0:
            self.swag.observe(self._transition)
        return states

    def sample_transitions(self) -> Tensor:
        """The flat weights of plausible dynamics, `samples x size`; without SWAG, the model's."""
        count, scale = self.settings.swag_samples, self.settings.swag_scale
        sampled = count and self.swag.snapshots
        return self.swag.sample(count, scale, self.rng) if sampled else self._transition[None]

    def _differentiate(self, noise: Tensor, *batch: Tensor) -> States:
        loss, states = self.loss(Moments(*batch), noise)
        loss.backward()
        return States(states.h.detach(), states.z.detach())

    def loss(self, batch: Moments, noise: Tensor) -> tuple[Tensor, States]:
        """The negative evidence lower bound, with the heads also trained on open-loop roll-outs."""
        layers, (length, count) = self.parameters.layers, batch.first.shape
        features = self.senses.features(batch.observation.flatten(0, 1))
        states, blind, posteriors, priors = self._filter(
            batch, self.senses.encode(layers, features), noise
        )

        decoded = self.senses.decode(layers, states.z.flatten(0, 1))
        reconstruction = 0.5 * mse_loss(decoded, features, reduction="sum") / (length * count)
        # A few features would weigh little beside the divergence, and leave the state mostly noise.
        reconstruction = reconstruction * max(1, self.settings.stochastic / features[0].numel())

        follows = 1 - batch.first[1:]
        divergence = rssm.divergence(
            _weigh_gradient(posteriors, POSTERIOR_WEIGHT), _weigh_gradient(priors, PRIOR_WEIGHT)
        )

        both = (
            torch.stack([seen[1:], guessed]) for seen, guessed in zip(states, blind, strict=True)
        )
        reward, cost, end = rssm.outcome(layers, *both)
        errors = (
            (reward - batch.reward[1:]).square()
            + cross_entropy(cost, batch.cost[1:].expand_as(cost), reduction="none")
            + cross_entropy(end, batch.terminal[1:].expand_as(end), reduction="none")
        )
        outcomes = (errors * torch.stack([follows, follows.cumprod(0)])).mean() * 2
        return reconstruction + (divergence * follows).mean() + OUTCOME_WEIGHT * outcomes, states

    def _filter(
        self, batch: Moments, seen: Embedding, noise: Tensor
    ) -> tuple[States, States, Gaussian, Gaussian]:
        """The posterior states; then, from the second moment on, the states of a roll-out that saw
        only the first, the posteriors and the priors.

        Both chains go through the transition as one batch.
        """
        layers, (length, count) = self.parameters.layers, batch.first.shape
        views = list(map(Embedding, seen.hidden.split(count), seen.direct.split(count)))
        actions, follows = batch.action.repeat(1, 2, 1), 1 - batch.first[..., None]

        h = batch.recurrent[0]
        states = [States(h, rssm.posterior(layers, h, views[0]).at(noise[0, 0]))]
        blind, posteriors, priors = [states[0]], [], []
        for t in range(1, length):
            h, z = map(torch.cat, zip(states[-1], blind[-1], strict=True))
            h, prior = rssm.transition(layers, h, z, actions[t])
            (h, blind_h), means, deviations = (x.chunk(2) for x in (h, *prior))
            prior, blind_prior = map(Gaussian, means, deviations)
            h = h * follows[t]
            posteriors.append(rssm.posterior(layers, h, views[t]))
            priors.append(prior)
            states.append(States(h, posteriors[-1].at(noise[t, 0])))
            blind.append(States(blind_h, blind_prior.at(noise[t, 1])))
        return (
            States(*_stacked(states)),
            States(*_stacked(blind[1:])),
            Gaussian(*_stacked(posteriors)),
            Gaussian(*_stacked(priors)),
        )


def _stacked(pairs: list[States] | list[Gaussian]) -> list[Tensor]:
    return [torch.stack(field) for field in zip(*pairs, strict=True)]


def _weigh_gradient(gaussian: Gaussian, weight: float) -> Gaussian:
    """The same values, through which `weight` of the gradient passes."""
    return Gaussian(*(torch.lerp(part.detach(), part, weight) for part in gaussian))
