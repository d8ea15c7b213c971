"""What a seed brings to every trial: its dataset, its counts and the baseline's score."""

from collections.abc import Callable, Hashable
from typing import Literal

import numpy as np

from bo_agents.baseline import load_baseline
from bo_agents.datasets.cache import Cache, Value
from bo_agents.datasets.counts import PseudoCounts
from bo_agents.datasets.transitions import collect
from bo_agents.envs import SIMULATORS
from bo_agents.envs.episodes import Policy, mean_return
from bo_agents.envs.simulator import Floats

CACHE = Cache(max_bytes=256 * 2**20)
STREAMS = ("dataset", "training", "evaluation")


def random_stream(
    seed: int, use: Literal["dataset", "training", "evaluation"]
) -> np.random.Generator:
    """Each use has its own stream, so skipping one on a cache hit cannot disturb another."""
    return np.random.default_rng([seed, STREAMS.index(use)])


class Experience:
    def __init__(self, env: str, size: int, seed: int) -> None:
        self._key = (env, size, seed)
        self.seed, self.env, self.baseline = seed, SIMULATORS[env], load_baseline(env)
        rng = random_stream(seed, "dataset")
        self.data = self._cached("data", lambda: collect(self.env, self.baseline, size, rng))
        self.counts = PseudoCounts(
            self.data.states, self.data.actions, self.env.actions, self.env.count_radius
        )

    def taken_counts(self) -> Floats:
        """Ñ(x, a) of each logged pair."""
        pairs = (np.arange(len(self.data)), self.data.actions)
        return self._cached("taken counts", lambda: self.counts(self.data.states)[pairs])

    def next_counts(self) -> Floats:
        """Ñ(x′, ·), `rows x actions`."""
        return self._cached("next counts", lambda: self.counts(self.data.next_states))

    def next_baseline(self) -> Floats:
        """π_b(· | x′), `rows x actions`."""
        return self._cached("next baseline", lambda: self.baseline(self.data.next_states))

    def evaluate(self, policy: Policy, episodes: int) -> float:
        """Every policy of this seed meets the same starts and the same noise."""
        return mean_return(self.env, policy, episodes, random_stream(self.seed, "evaluation"))

    def baseline_reward(self, episodes: int) -> float:
        key = ("baseline reward", episodes)
        return float(self._cached(key, lambda: np.float64(self.evaluate(self.baseline, episodes))))

    def _cached(self, what: Hashable, make: Callable[[], Value]) -> Value:
        return CACHE.get((self._key, what), make)
