"""What a seed brings to every trial: its dataset, its counts and the baseline's score."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from bo_agents.arrays import Floats
from bo_agents.baseline import find_baseline
from bo_agents.datasets.cache import Cache, Value
from bo_agents.datasets.counts import Counts, PseudoCounts, VisitCounts
from bo_agents.datasets.evidence import Evidence
from bo_agents.datasets.transitions import Transitions, collect
from bo_agents.envs import SIMULATORS
from bo_agents.envs.episodes import Policy, mean_return
from bo_agents.envs.spaces import Spaces
from bo_agents.offline.counts import scaled_counts
from bo_agents.offline.scale import Scale, Scaled, Unscaled
from bo_agents.policies.actor import Actor
from bo_agents.task import DataSettings, TaskSettings

Report = dict[str, float]

CACHE = Cache(max_bytes=256 * 2**20)
STREAMS = ("dataset", "training", "evaluation")
# The paper's similarity is max(0, 1 − 5 d).
PAPER_RADIUS = 0.2
# Keeps a network's activations in the core's cache.
ROWS_AT_ONCE = 1024


def random_stream(
    seed: int, use: Literal["dataset", "training", "evaluation"], dataset_seed: int | None = None
) -> np.random.Generator:
    """Each use has its own stream, so skipping one on a cache hit cannot disturb another.

    `dataset_seed` makes one seed's runs on different datasets independent.
    """
    shared = [] if dataset_seed is None else [dataset_seed + 1]
    return np.random.default_rng([seed, STREAMS.index(use), *shared])


def counts_for(
    settings: DataSettings, spaces: Spaces, data: Transitions, baseline: Policy
) -> Counts:
    """True counts for discrete observations, and the paper's formula on the built-in tasks.

    Any other environment's units are unknown, so its states are scaled first.
    """
    if spaces.cells:
        return VisitCounts.of(data.states, data.actions, spaces.actions)
    if settings.env in SIMULATORS and settings.counts == "auto":
        radius = PAPER_RADIUS * settings.radius_scale
        return PseudoCounts(data.states, data.actions, spaces.actions, radius)
    scale = Scale.of(data.states)
    scaled, shares = replace(data, states=scale(data.states)), Unscaled(scale, baseline)
    return Scaled(scale, scaled_counts(scaled, shares, settings.counts, settings.radius_scale))


class Experience:
    def __init__(self, settings: TaskSettings, seed: int) -> None:
        self.settings, self.seed, self.env = settings, seed, settings.environment()
        self.spaces = self.env.spaces
        self.baseline, version = find_baseline(settings.env, settings.baseline)
        dataset = seed if settings.dataset_seed is None else settings.dataset_seed
        self._key = (settings.env, settings.noise_factor, version, settings.dataset_size, dataset)
        rng = random_stream(dataset, "dataset")
        self.data = self._cached(
            "data", lambda: collect(self.env, self.baseline, settings.dataset_size, rng)
        )

    @cached_property
    def counts(self) -> Counts:
        assert isinstance(self.settings, DataSettings)
        return counts_for(self.settings, self.spaces, self.data, self.baseline)

    def evidence(self, next_counts: bool, taken_counts: bool) -> Evidence:
        """Counts are slow, so only those asked for are made."""
        assert isinstance(self.settings, DataSettings)
        after, kind = self.data.next_states, (self.settings.counts, self.settings.radius_scale)
        return Evidence(
            self.data,
            self._cached("next baseline", self._next_baseline),
            self._cached(("next", kind), lambda: self.counts(after)) if next_counts else None,
            self._cached(("taken", kind), self._taken_counts) if taken_counts else None,
        )

    def report(self, policy: Policy) -> Report:
        run = (self.seed, self.settings.dataset_seed, self.settings.evaluation_episodes)
        baseline = float(self._cached(run, lambda: np.float64(self._evaluate(self.baseline))))
        try:
            reward = self._evaluate(policy)
        except FloatingPointError:
            reward = math.nan
        return {"reward": reward, "baseline_reward": baseline, "improvement": reward - baseline}

    def actor(self, policy: Policy) -> Actor:
        return Actor(policy, self.spaces)

    def _next_baseline(self) -> Floats:
        after = self.data.next_states
        parts = np.split(after, range(ROWS_AT_ONCE, len(after), ROWS_AT_ONCE))
        return np.concatenate([self.baseline(part) for part in parts])

    def _taken_counts(self) -> Floats:
        return self.counts(self.data.states)[np.arange(len(self.data)), self.data.actions]

    def _evaluate(self, policy: Policy) -> float:
        """Every policy of this seed meets the same starts and the same noise."""
        rng = random_stream(self.seed, "evaluation", self.settings.dataset_seed)
        return mean_return(self.env, policy, self.settings.evaluation_episodes, rng)

    def _cached(self, what: Hashable, make: Callable[[], Value]) -> Value:
        return CACHE.get((self._key, what), make)
