"""What a log brings to every trial and seed: its training part, baseline, counts and evaluator."""

import math
import threading
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bo_agents.arrays import Floats
from bo_agents.baseline.supplied import read_baseline
from bo_agents.datasets.counts import Counts
from bo_agents.datasets.evidence import Evidence
from bo_agents.datasets.experience import CACHE, Report
from bo_agents.envs.episodes import Policy
from bo_agents.envs.spaces import Spaces
from bo_agents.logs import LogError
from bo_agents.offline.cloning import clone
from bo_agents.offline.counts import scaled_counts
from bo_agents.offline.evaluation import Evaluator
from bo_agents.offline.files import Source, open_log
from bo_agents.offline.scale import Scale, Scaled, Unscaled
from bo_agents.offline.split import Episodes, split_rows
from bo_agents.policies.actor import Actor
from bo_agents.task import DataSettings

# In nats a row: how much worse than a mere estimate a supplied baseline may predict the log.
MISFIT = 0.2
# Stacks start together, and one of them is enough to prepare the log.
_PREPARING = threading.RLock()


class Stage:
    """One split of a log, and all that is fitted to it whatever the trial. States are scaled."""

    def __init__(self, source: Source, confirming: bool) -> None:
        log = open_log(source)
        training, held_out = split_rows(log.episodes, confirming)
        self.horizon, self.scale = log.horizon, Scale.of(log.states[training])
        self.training = Episodes.of(log, training, self.scale)
        self.held_out = Episodes.of(log, held_out, self.scale)
        names = log.action_names
        self.spaces = Spaces(
            (log.states.shape[1],),
            len(names),
            action_names=names,
            double=True,
            state_names=log.state_names,
        )
        if log.probabilities is None:
            targets = np.eye(len(names), dtype=np.float32)[log.actions[training]]
        else:
            targets = log.probabilities[training].astype(np.float32)
        self.shares: Policy = clone(self.training.data.states, targets)
        self.baseline = self._supplied(source.baseline) if source.baseline else self.shares

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.training, self.held_out, self.baseline, self.horizon)

    def surprise(self, policy: Policy) -> float:
        """The mean of −log π(a | x) over the held-out rows."""
        data = self.held_out.data
        return float(-np.log(policy(data.states)[np.arange(len(data)), data.actions] + 1e-6).mean())

    def _supplied(self, path: str) -> Policy:
        policy = Unscaled(self.scale, read_baseline(Path(path), self.spaces))
        if self.surprise(policy) > self.surprise(self.shares) + MISFIT:
            raise LogError(
                f"baseline: {path} predicts the logged actions much worse than an estimate from "
                "the log does. Check the order of its inputs and actions, or remove the setting."
            )
        return policy


class _Counting(NamedTuple):
    source: Source
    confirming: bool
    kind: str
    radius_scale: float


_stage = lru_cache(maxsize=2)(Stage)


@lru_cache(maxsize=4)
def _counts(key: _Counting) -> Counts:
    stage = _stage(key.source, key.confirming)
    return scaled_counts(stage.training.data, stage.shares, key.kind, key.radius_scale)


class LogExperience:
    """Stands in for `Experience`, with no environment."""

    def __init__(self, settings: DataSettings, confirming: bool) -> None:
        self._key = _Counting(
            Source.of(settings), confirming, settings.counts, settings.radius_scale
        )
        with _PREPARING:
            self.stage = _stage(self._key.source, confirming)
        self.data, self.baseline = self.stage.training.data, self.stage.baseline
        self.spaces = self.stage.spaces

    @property
    def counts(self) -> Counts:
        with _PREPARING:
            return _counts(self._key)

    def evidence(self, next_counts: bool, taken_counts: bool) -> Evidence:
        key, after = self._key, self.data.next_states
        with _PREPARING:
            return Evidence(
                self.data,
                CACHE.get((key[:2], "next baseline"), lambda: self.baseline(after)),
                CACHE.get((key, "next"), lambda: self.counts(after)) if next_counts else None,
                CACHE.get((key, "taken"), self._taken_counts) if taken_counts else None,
            )

    def _taken_counts(self) -> Floats:
        return self.counts(self.data.states)[np.arange(len(self.data)), self.data.actions]

    def report(self, policy: Policy) -> Report:
        try:
            # These matrices are small, and BLAS threads that spin on a busy machine slow them
            # many times over. The limit is process-wide, hence the lock.
            with _PREPARING, threadpool_limits(1, "blas"):
                return self.stage.evaluator.report(policy)
        except FloatingPointError:
            return dict.fromkeys(("reward", "improvement"), math.nan)

    def actor(self, policy: Policy) -> Actor:
        return Actor(Scaled(self.stage.scale, policy), self.spaces)
