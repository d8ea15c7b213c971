import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bo_agents.datasets.experience import counts_for
from bo_agents.datasets.transitions import Transitions
from bo_agents.envs.spaces import Spaces
from bo_agents.offline.counts import DistanceCounts, LearnedCounts, scaled_counts, typical_count
from bo_agents.spibb import SPIBB_DQN


def shares(states):
    """Action 2 is never taken, and action 1 only where the first column is positive."""
    one = np.where(states[:, 0] > 0, 0.5, 0)
    return np.column_stack([1 - one, one, 0 * one]).astype(np.float32)


def logged(features, rows=4000):
    rng = np.random.default_rng(0)
    states = rng.standard_normal((rows, features), np.float32)
    actions = (rng.random(rows) < shares(states)[:, 1]).astype(np.int64)
    return Transitions(states, actions, np.zeros(rows, np.float32), states, np.zeros(rows, bool))


@pytest.mark.parametrize(("features", "kind"), [(3, DistanceCounts), (20, LearnedCounts)])
def test_counts_are_typical_on_the_log_and_vanish_off_it(features, kind):
    data = logged(features)
    counts = scaled_counts(data, shares, "auto", 1)
    assert isinstance(counts, kind)
    table = counts(data.states)
    taken = table[np.arange(len(data)), data.actions]
    assert np.median(taken) == pytest.approx(typical_count(len(data)), rel=0.2)
    assert table[:, 2].max() < 0.5
    assert np.median(table[data.states[:, 0] < -0.5, 1]) < 0.5
    assert np.quantile(counts(data.states * 2 + 3).max(axis=1), 0.9) < 0.5


def test_distance_counts_are_the_papers_similarity_shared_out_by_the_baseline():
    data = logged(3, rows=500)
    counts = scaled_counts(data, shares, "distance", 2)
    radius = counts.neighbours.radius
    assert radius == 2 * scaled_counts(data, shares, "distance", 1).neighbours.radius
    near = np.maximum(0, 1 - cdist(data.states, data.states) / radius).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(counts(data.states), near * shares(data.states), rtol=1e-4)


def test_a_gymnasium_environments_counts_do_not_depend_on_its_units():
    settings, data = SPIBB_DQN.settings(env="CartPole-v1"), logged(3, rows=500)
    stretched = Transitions(**vars(data) | {"states": data.states * np.float32([1, 1e3, 1e-3])})
    tables = [counts_for(settings, Spaces((3,), 3), d, shares)(d.states) for d in (data, stretched)]
    np.testing.assert_allclose(*tables, rtol=1e-3)
