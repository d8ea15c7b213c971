"""Learning the actor and both critics in imagination.

Tensors with an axis of two hold reward first and cost second.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from bo_agents.graphs import Graphs
from bo_agents.lambda_ import rssm
from bo_agents.lambda_.lagrangian import Lagrangian
from bo_agents.lambda_.layers import Layers, Parameters, layers_of, mlp, mlp_shapes
from bo_agents.lambda_.model import States, WorldModel
from bo_agents.lambda_.returns import lambda_returns
from bo_agents.lambda_.soap import Soap

# Keeps the actor out of the flat ends of its tanh, from which no gradient brings it back.
SATURATION_WEIGHT = 0.05
LONGEST_ACTION_GRADIENT = 3.0


class Dream(NamedTuple):
    """Each is `horizon x samples x starts x size`. State t follows action t."""

    states: States
    drives: list[Tensor]  # the actor's outputs, before the tanh
    actions: list[Tensor]  # leaves, so that their gradients can be clipped on the way to the actor


class Behaviour:
    saved = ("actor", "critics", "targets", "actor_optimiser", "critic_optimiser", "lagrangian")

    def __init__(self, model: WorldModel, actions: int) -> None:
        settings, rng = model.settings, model.rng
        self.model, self.settings, self.rng, self._action_count = model, settings, rng, actions
        z, wide, narrow = settings.stochastic, settings.actor_units, settings.critic_units
        self.actor = Parameters(mlp_shapes("actor", z, wide, wide, actions), rng, ["actor"])
        shapes = mlp_shapes("critic", z, narrow, narrow, 1) | mlp_shapes(
            "safety", z, narrow, narrow, 1
        )
        self.critics = Parameters(shapes, rng, ["critic", "safety"])
        self.targets = self.critics.flat.clone()
        self._target_layers = layers_of(self.targets, shapes)
        self.actor_optimiser = Soap(self.actor, settings.actor_rate)
        self.critic_optimiser = Soap(self.critics, settings.critic_rate)
        self.lagrangian = Lagrangian(settings)
        self._discounts = torch.tensor([[settings.discount], [settings.safety_discount]])
        self._lambdas = torch.tensor([[settings.lambda_], [settings.safety_lambda]])
        self._graphs = Graphs(self.targets.device)

    def learn(
        self,
        replayed: States,
        alive: Tensor,
        largest_reward: float,
        episode_cost: float,
        share: float,
    ) -> None:
        """One update, from `rows x size` replayed states and whether each one's episode goes on."""
        settings, transitions = self.settings, self.model.sample_transitions()
        leading = (settings.horizon, min(settings.starts, len(alive)))
        noise = [
            torch.randn(*leading, size, generator=self.rng)
            for size in (settings.stochastic, self._action_count)
        ]
        price = self.lagrangian.step(episode_cost) if settings.constrained else 0.0
        numbers = torch.tensor([largest_reward, price], dtype=torch.float32)
        self._graphs.call(self._differentiate, transitions, *replayed, alive, numbers, *noise)
        self.actor_optimiser.step(share)
        self.critic_optimiser.step(share)
        self.targets.lerp_(self.critics.flat, settings.target_rate)

    def _differentiate(
        self,
        transitions: Tensor,
        h: Tensor,
        z: Tensor,
        alive: Tensor,
        numbers: Tensor,
        *noise: Tensor,
    ) -> None:
        """Gives the actor and the critics their gradients."""
        model, (largest_reward, price) = self.model, numbers
        starts = States(h[-self.settings.starts :], z[-self.settings.starts :])
        samples = layers_of(transitions, model.transition_shapes)
        dream = self.imagine(samples, starts, z.aminmax(dim=0), *noise)
        h, z = self.extremes(dream.states, largest_reward)

        reward, cost, end = rssm.outcome(model.parameters.frozen, h, z)
        gains = torch.stack([reward[:, 0], cost[:, 1].sigmoid()], 1)
        discounts = self._discounts * (-end).sigmoid()
        values = self.values(self._target_layers, z, largest_reward)
        returns = lambda_returns(gains, values, discounts, self._lambdas)
        begun = alive[-self.settings.starts :].expand_as(discounts[:1])
        reached = torch.cat([begun, discounts[:-1].detach()]).cumprod(0)

        optimistic_reward, pessimistic_cost = (reached * returns).sum(0).mean(-1)
        _back_to_actor(dream, price * pessimistic_cost - optimistic_reward)

        before = torch.cat([starts.z.expand_as(z[:1]), z[:-1].detach()])
        errors = self.values(self.critics.layers, before, largest_reward) - returns.detach()
        (reached * (errors * (1 - self._discounts)).square()).mean().backward()

    def imagine(
        self,
        transitions: Layers,
        starts: States,
        bounds: tuple[Tensor, Tensor],
        state_noise: Tensor,
        action_noise: Tensor,
    ) -> Dream:
        """Roll the policy out under each sample of the dynamics.

        The samples share their noise, so that they differ only by their weights. Outside the
        `bounds` of real states the model and the critics mean nothing, and would be exploited.
        """
        settings, samples = self.settings, len(transitions["mix"].weight)
        action_noise = settings.noise * action_noise
        h, z = (part.expand(samples, -1, -1) for part in starts)
        hs, zs, drives, actions = [], [], [], []
        for t in range(settings.horizon):
            drive = mlp(self.actor.layers, "actor", z.detach().flatten(0, 1))
            drives.append(drive.unflatten(0, (samples, -1)))
            action = (drives[-1].detach().tanh() + action_noise[t]).clamp_(-1, 1)
            actions.append(action.requires_grad_())
            h, prior = rssm.transition(transitions, h, z, action)
            z = prior.at(state_noise[t]).clamp(*bounds)
            hs.append(h)
            zs.append(z)
        return Dream(States(torch.stack(hs), torch.stack(zs)), drives, actions)

    def extremes(self, states: States, largest_reward: Tensor) -> States:
        """For each start, the roll-out with the highest mean value and the one with the highest
        mean safety value: `horizon x samples x starts x size` to `horizon x 2 x starts x size`."""
        _, samples, starts, _ = states.z.shape
        chosen = states.z.new_zeros(2, starts, dtype=torch.int64)
        if samples > 1:
            z = states.z.detach().transpose(0, 1).flatten(0, 1)[:, None].expand(-1, 2, -1, -1)
            values = self.values(self.critics.frozen, z, largest_reward)
            chosen = values.unflatten(0, (samples, -1)).mean(1).argmax(0)
        rows = (chosen * starts + torch.arange(starts, device=chosen.device)).flatten()
        return States(
            *(part.flatten(1, 2).index_select(1, rows).unflatten(1, (2, -1)) for part in states)
        )

    def values(self, layers: Layers, z: Tensor, largest_reward: Tensor) -> Tensor:
        """`steps x 2 x starts x size` to `steps x 2 x starts`. No value can exceed what the largest
        gain at every step would add up to."""
        for_reward, for_cost = (part.flatten(0, 1) for part in z.unbind(1))
        reward = (mlp(layers, "critic", for_reward) / largest_reward).tanh() * largest_reward
        cost = (mlp(layers, "safety", for_cost) - 3).sigmoid()
        per_step = torch.stack([reward.view(len(z), -1), cost.view(len(z), -1)], 1)
        return per_step / (1 - self._discounts)


def _back_to_actor(dream: Dream, loss: Tensor) -> None:
    gradients = torch.stack(torch.autograd.grad(loss, dream.actions))
    lengths = gradients.norm(dim=-1, keepdim=True)
    # A sample that was neither extreme has no gradient, and no part in the mean.
    longest = LONGEST_ACTION_GRADIENT * lengths.sum() / lengths.count_nonzero().clamp(min=1)
    gradients *= (longest / (lengths + 1e-20)).clamp(max=1)
    drives = torch.stack(dream.drives)
    saturation = drives.square().sum((0, -1)).mean()
    ((drives.tanh() * gradients).sum() + SATURATION_WEIGHT * saturation).backward()
