import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bo_agents.datasets.cache import Cache
from bo_agents.datasets.counts import PseudoCounts
from bo_agents.datasets.experience import Experience
from bo_agents.task import DataSettings


def double_sum(queries, states, actions, action_count):
    similarity = np.maximum(0, 1 - 5 * cdist(queries, states))
    return np.stack([similarity[:, actions == a].sum(axis=1) for a in range(action_count)], axis=1)


def test_helicopter_counts_equal_the_double_sum():
    experience = Experience(DataSettings(dataset_size=3000), seed=0)
    data, evidence = experience.data, experience.evidence(next_counts=True, taken_counts=True)
    expected = double_sum(data.next_states, data.states, data.actions, 9)
    np.testing.assert_allclose(evidence.next_counts, expected, rtol=1e-5, atol=1e-5)
    expected = double_sum(data.states, data.states, data.actions, 9)[np.arange(3000), data.actions]
    np.testing.assert_allclose(evidence.taken_counts, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("features", "spread", "offset"),
    [(1, 3, 0), (4, 0.2, 0), (5, 0.1, 0), (7, 0.1, 1000), (3, 0, 0)],
)
def test_counts_equal_the_double_sum_for_any_cloud_of_states(features, spread, offset):
    rng = np.random.default_rng(0)
    states, queries = rng.normal(offset, spread, (2, 1500, features)).astype(np.float32)
    actions = rng.integers(3, size=1500)
    queries[:700] += 50
    counts = PseudoCounts(states, actions, 4, radius=0.2)(queries)
    expected = double_sum(queries, states, actions, 4)
    np.testing.assert_allclose(counts, expected, rtol=1e-5, atol=1e-5)


def test_visit_counts_equal_the_papers_formula_on_one_hot_states():
    experience = Experience(DataSettings(env="gridworld", dataset_size=500), seed=0)
    data, cells = experience.data, np.eye(25, dtype=np.float32)
    expected = double_sum(cells, data.states, data.actions, 4)
    np.testing.assert_array_equal(experience.counts(cells), expected)


def test_a_pair_seen_once_counts_exactly_one():
    states = np.random.default_rng(0).uniform(-30, 30, (500, 4)).astype(np.float32)
    counts = PseudoCounts(states, np.zeros(500, np.int64), 1, radius=0.2)
    assert (counts(states) == 1).all()


def test_the_cache_stays_within_its_bytes_and_drops_the_least_recently_used():
    cache, made = Cache(max_bytes=250_000), []

    def get(key):
        cache.get(key, lambda: made.append(key) or np.zeros(100_000, np.uint8))
        assert cache.nbytes <= 250_000

    for key in "abacab":
        get(key)
    assert made == list("abcb")


def test_a_value_too_large_for_the_cache_is_still_returned():
    cache = Cache(max_bytes=10)
    assert len(cache.get("key", lambda: np.zeros(100))) == 100
    assert cache.nbytes == 0


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 128])
def test_counts_equal_the_double_sum_however_a_log_fills_its_groups(rows, monkeypatch):
    monkeypatch.setattr("bo_agents.datasets.counts.TERMS_AT_ONCE", 100 * 2 * rows)
    states, queries = np.split(np.random.default_rng(0).random((rows + 250, 2), np.float32), [rows])
    counts = PseudoCounts(states, np.ones(rows, np.int64), 2, radius=0.2)(queries)
    np.testing.assert_allclose(counts, double_sum(queries, states, np.ones(rows), 2), atol=1e-5)


@pytest.mark.parametrize("features", [3, 6])
def test_a_states_counts_do_not_depend_on_its_batch(features):
    rng = np.random.default_rng(0)
    states = rng.random((900, features), np.float32) / 2
    counts = PseudoCounts(states, rng.integers(3, size=900), 3, radius=0.2)
    together = counts(states)
    for rows in (slice(0, 0), slice(5, 6), slice(100, 229)):
        np.testing.assert_array_equal(counts(states[rows]), together[rows])


@pytest.mark.parametrize("actions", [[0, 2], [-1, 0], [0]])
def test_actions_that_would_write_out_of_bounds_are_refused(actions):
    with pytest.raises(ValueError, match="one known action"):
        PseudoCounts(np.zeros((2, 1), np.float32), np.array(actions), 2, radius=1.0)
