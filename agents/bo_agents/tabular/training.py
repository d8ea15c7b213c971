"""Plan for each seed, and report."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from bo_agents.datasets.experience import Experience, Report
from bo_agents.policies.actor import Actor
from bo_agents.policies.table import TablePolicy
from bo_agents.tabular import TabularSettings
from bo_agents.tabular.planning import Model, spibb_policy_iteration
from bo_agents.threads import map_on_cores


def train(settings: TabularSettings, seeds: Sequence[int]) -> Iterator[list[Report]]:
    def report(seed: int) -> Report:
        experience = Experience(settings, seed)
        return experience.report(_plan(settings, experience))

    yield map_on_cores(report, seeds)


def trained_policy(settings: TabularSettings, seed: int) -> Actor:
    [policy] = map_on_cores(lambda seed: _plan(settings, Experience(settings, seed)), [seed])
    return Actor(policy, settings.environment().spaces)


def _plan(settings: TabularSettings, experience: Experience) -> TablePolicy:
    spaces = experience.env.spaces
    baseline = torch.from_numpy(experience.baseline(np.eye(spaces.cells, dtype=np.float32)))
    model = Model.estimate(experience.data, spaces.actions)
    policy = spibb_policy_iteration(model, baseline.double(), settings.n_wedge, settings.discount)
    return TablePolicy(policy.float().numpy())
