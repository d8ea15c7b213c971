"""Score a policy on held-out episodes. Only its probabilities are used, never its critic."""

import math
from typing import NamedTuple, Self

import numpy as np

from bo_agents.arrays import Doubles, Floats
from bo_agents.envs.episodes import Policy
from bo_agents.offline import estimators
from bo_agents.offline.estimators import Sums, jackknife_error, replicates
from bo_agents.offline.features import Features
from bo_agents.offline.split import Episodes
from bo_agents.threads import raise_if_cancelled

GROUPS = 30
STATE_RIDGE, ACTION_RIDGE = 1.0, 10.0
# A log says next to nothing about taking an action more than this many times as often as it did.
SUPPORT = 100
# Importance weights average 1. Far from that, the episodes that matter most were never logged, and
# importance sampling is too biased to check anything.
FEWEST_EFFECTIVE_EPISODES, WEIGHT_TOLERANCE = 10, 0.1


class Capacity(NamedTuple):
    """Q = V(x) + A(x, a). The errors measure noise and not bias, so as more rows shrink the noise,
    a richer fit has to shrink the bias too.
    """

    components: int
    action_features: int
    """Each action has few rows, so A has fewer features than V, and a stronger ridge."""
    heaviest: float
    """Rows count as the policy would act, from 1 / this to this, so that a few cannot decide."""

    @classmethod
    def of(cls, rows: int, actions: int) -> Self:
        components = min(max(16, rows // 250), 60)
        action_features = min(max(5, min(rows // 64, 200) // actions), components)
        return cls(components, action_features, min(max(10, rows / 200), SUPPORT))


class Evaluator:
    """Where the policy leaves the log's support, it is given the worst outcome that the log holds.

    Extrapolating there would flatter the very policies that exploit gaps in the data.
    """

    def __init__(
        self, training: Episodes, held_out: Episodes, baseline: Policy, horizon: int
    ) -> None:
        self._held_out, self._horizon, data = held_out, horizon, held_out.data
        self._baseline = baseline(data.states), baseline(data.next_states)
        self._capacity = Capacity.of(*self._baseline[0].shape)
        features = Features.learn(training, self._capacity.components)
        self._now, self._next = features(data.states), features(data.next_states)
        self._taken = np.arange(len(data)), data.actions
        logged = held_out.propensities
        self._propensities = self._baseline[0][self._taken] + 1e-12 if logged is None else logged

        both = (training, held_out)
        to_go = np.concatenate([e.remaining(e.data.rewards.astype(np.float64), 1) for e in both])
        returns = to_go[np.concatenate([e.first for e in both])]
        self._worst, self._range = to_go.min(), (returns.min(), returns.max())
        self._returns = returns[training.first.sum() :]
        self._groups = np.arange(len(self._returns)) % GROUPS
        row_groups = self._groups[held_out.numbers]
        self._rows = [np.flatnonzero(row_groups == group) for group in np.unique(self._groups)]
        self._baseline_reward = self._fit(*self._baseline, np.ones(len(data)), action_features=0)

    def report(self, policy: Policy) -> dict[str, float]:
        data, first = self._held_out.data, self._held_out.first
        onward = policy(data.next_states)
        # Inside an episode, a row's state is the next state of the row before.
        now = np.roll(onward, 1, axis=0)
        now[first] = policy(data.states[first])
        ratios = now[self._taken] / self._propensities
        now, onward = (
            np.minimum(wanted, SUPPORT * logged)
            for wanted, logged in zip((now, onward), self._baseline, strict=True)
        )
        heaviest = self._capacity.heaviest
        weights = ratios.astype(np.float64).clip(1 / heaviest, heaviest)
        reward = self._fit(now, onward, weights, self._capacity.action_features)

        log_ratios = np.bincount(self._held_out.numbers, np.log(ratios + 1e-30)).astype(np.float64)
        left_out = self._groups == np.arange(-1, len(self._rows))[:, None]
        sampled = estimators.weighted_importance_sampling(
            np.where(left_out, -np.inf, log_ratios), self._returns
        )
        effective, doubt = estimators.effective_episodes(log_ratios), 0.0
        mean_weight = float(np.exp(log_ratios.clip(max=100)).mean())
        if effective >= FEWEST_EFFECTIVE_EPISODES and abs(mean_weight - 1) <= WEIGHT_TOLERANCE:
            # What chance cannot explain of the two estimates' difference is bias in one of them.
            doubt = max(0, abs(reward[0] - sampled[0]) - 2 * jackknife_error(reward - sampled))
        baseline = self._baseline_reward
        return {
            "reward": float(reward[0]),
            "baseline_reward": float(baseline[0]),
            "improvement": float(reward[0] - baseline[0]),
            "reward_error": math.hypot(jackknife_error(reward), doubt),
            "baseline_reward_error": jackknife_error(baseline),
            "improvement_error": math.hypot(jackknife_error(reward - baseline), doubt),
            "importance_reward": float(sampled[0]),
            "importance_weight": mean_weight,
            "effective_episodes": effective,
            "unsupported": max(0.0, 1 - float(now.sum(axis=1, dtype=np.float64).mean())),
        }

    def _fit(self, now: Floats, onward: Floats, weights: Doubles, action_features: int) -> Doubles:
        """The mean return in each replicate. `now` and `onward` are the policy at x and at x′,
        `rows x actions`; what they lack of 1 earns the worst outcome and ends the episode.
        """
        data, first = self._held_out.data, self._held_out.first
        going, taken = ~data.terminated, np.eye(now.shape[1], dtype=np.float32)
        rewards = data.rewards + going * (1 - onward.sum(axis=1)) * self._worst
        groups, lost = [], []
        for rows in self._rows:
            raise_if_cancelled()
            starts = rows[first[rows]]
            phi = _q_features(self._now[rows], taken[data.actions[rows]], action_features)
            after = _q_features(self._next[rows], onward[rows] * going[rows, None], action_features)
            begun = _q_features(self._now[starts], now[starts], action_features).sum(axis=0)
            weighted = phi.T * weights[rows]
            groups.append(Sums(weighted @ phi, weighted @ after, weighted @ rewards[rows], begun))
            lost.append((len(starts) - begun[0]) * self._worst)

        sums = Sums(*map(replicates, zip(*groups, strict=True)))
        ridge = np.full(sums.starts.shape[1], ACTION_RIDGE)
        ridge[: self._now.shape[1]] = STATE_RIDGE
        ridge[0] = 1e-9
        totals = estimators.fitted_q(sums, ridge, self._horizon) + replicates(lost)
        values = totals / replicates(np.bincount(self._groups).astype(np.float64))
        # A fit far above every logged return has diverged, and must not win the search for it.
        low, high = self._range
        return np.where(values <= high + (high - low) / 2, values.clip(low, high), low)


def _q_features(states: Doubles, policy: Floats, action_features: int) -> Doubles:
    """Σₐ π(a) φ(x, a), `n x d`, from state features `n x k` and probabilities `n x actions`."""
    own = policy[:, :, None] * states[:, None, :action_features]
    return np.column_stack([states * policy.sum(axis=1, keepdims=True), own.reshape(len(own), -1)])
