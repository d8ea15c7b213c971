"""Any Gymnasium environment with discrete actions, as a source of episodes."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from bo_agents.arrays import Bools, Floats, Ints
from bo_agents.envs.simulator import Advance
from bo_agents.envs.spaces import Spaces

Env: TypeAlias = gymnasium.Env[Any, Any]

# For an environment that is registered without a time limit.
DEFAULT_HORIZON = 500
MAX_FEATURES = 2048


@dataclass(frozen=True)
class GymnasiumTask:
    id: str
    spaces: Spaces
    horizon: int
    _idle: list[Env] = field(default_factory=list, repr=False, compare=False)

    def __post_init__(self) -> None:
        atexit.register(self._close)

    @classmethod
    def named(cls, id: str) -> Self:
        """Raises ValueError for an environment that the agents cannot use."""
        with closing(gymnasium.make(id, disable_env_checker=True)) as env:
            limit = env.spec.max_episode_steps if env.spec else None
            return cls(id, _spaces(id, env), limit or DEFAULT_HORIZON)

    @contextmanager
    def begin(self, episodes: int, rng: np.random.Generator) -> Iterator[tuple[Floats, Advance]]:
        """One copy of the environment for each episode, so that a policy sees them as a batch."""
        with self._lend(episodes) as envs:

            def advance(
                going: Ints, _: Floats, actions: Ints
            ) -> tuple[Floats, Floats, Bools, Bools]:
                moves = zip(going, (actions + self.spaces.first_action).tolist(), strict=True)
                steps = [envs[episode].step(action)[:4] for episode, action in moves]
                seen, rewards, terminated, truncated = zip(*steps, strict=True)
                return (
                    self.spaces.states(seen),
                    np.array(rewards, np.float32),
                    np.array(terminated, np.bool_),
                    np.array(truncated, np.bool_),
                )

            first = [env.reset(seed=int(rng.integers(2**31)))[0] for env in envs]
            yield self.spaces.states(first), advance

    @contextmanager
    def _lend(self, count: int) -> Iterator[list[Env]]:
        """Making a copy can cost more than an episode, so copies are kept unless a call fails."""
        with ExitStack() as stack:
            envs = [stack.enter_context(closing(self._copy())) for _ in range(count)]
            yield envs
            stack.pop_all()
        self._idle.extend(envs)

    def _copy(self) -> Env:
        try:
            return self._idle.pop()
        except IndexError:
            return gymnasium.make(self.id, disable_env_checker=True)

    def _close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _spaces(id: str, env: Env) -> Spaces:
    seen, acts = env.observation_space, env.action_space
    if not isinstance(acts, Discrete):
        kind = "continuous" if isinstance(acts, Box) else type(acts).__name__
        raise ValueError(
            f"{id} has {kind} actions, and these agents need one Discrete action. "
            "Register a wrapper that offers a fixed list of actions, or for continuous ones use "
            "the lambda agent."
        )
    if isinstance(seen, Discrete):
        spaces = Spaces((), int(acts.n), int(seen.n), int(seen.start), int(acts.start))
    elif isinstance(seen, Box):
        spaces = Spaces(seen.shape, int(acts.n), first_action=int(acts.start))
    else:
        raise ValueError(
            f"{id} has {type(seen).__name__} observations, and these agents need Box or Discrete. "
            "Register it inside gymnasium.wrappers.FlattenObservation."
        )
    if spaces.features > MAX_FEATURES:
        raise ValueError(
            f"{id} has {spaces.features:,} features, and these agents take up to "
            f"{MAX_FEATURES:,}. Register a wrapper that gives a smaller observation."
        )
    return spaces
