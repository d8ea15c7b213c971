import numpy as np
import pytest
from scipy import stats

from bo_agents.logs import read_log
from bo_agents.offline import estimators
from bo_agents.offline.evaluation import Evaluator
from bo_agents.offline.scale import Scale
from bo_agents.offline.split import Episodes, split_rows


def constant(*probabilities):
    return lambda states: np.tile(np.float32(probabilities), (len(states), 1))


def best(states):
    return np.eye(2, dtype=np.float32)[(states[:, 0] < 0).astype(int)]


@pytest.fixture
def evaluator(make_log, saved):
    def make(baseline=(0.7, 0.3), edit=lambda log: log, **options):
        log = read_log(saved(edit(make_log(**options)))["dataset"])
        scale = Scale(np.array([20.0, 3000]), np.array([5.0, 400]))
        parts = (Episodes.of(log, rows, scale) for rows in split_rows(log.episodes, False))
        return Evaluator(*parts, constant(*baseline), horizon=5)

    return make


def test_fitted_q_with_one_hot_features_is_backward_induction_on_the_counted_model():
    rng, horizon = np.random.default_rng(0), 13
    states, after = rng.integers(3, size=(2, 400))
    actions, rewards, going = rng.integers(2, size=400), rng.random(400), rng.random(400) < 0.9
    policy, q = rng.dirichlet([1, 1], 3), np.zeros((3, 2))
    for _ in range(horizon):
        targets = rewards + going * (policy * q).sum(1)[after]
        q = np.array(
            [[targets[(states == x) & (actions == a)].mean() for a in (0, 1)] for x in range(3)]
        )

    under_policy = (np.eye(3)[:, :, None] * policy).reshape(3, 6)
    phi, onward = np.eye(6)[2 * states + actions], under_policy[after] * going[:, None]
    sums = estimators.Sums(phi.T @ phi, phi.T @ onward, phi.T @ rewards, under_policy[0])
    assert estimators.fitted_q(sums, np.zeros(6), horizon) == pytest.approx(policy[0] @ q[0])


@pytest.mark.parametrize("horizon", [1, 4, 5, 6, 64, 201])
def test_fitted_q_is_one_regression_for_each_step(horizon):
    rng, ridge = np.random.default_rng(0), np.full(40, 3.0)
    phi, rewards, theta = rng.random((300, 40)), rng.random(300), np.zeros(40)
    onward = rng.permutation(phi)
    for _ in range(horizon):
        targets = rewards + onward @ theta
        theta = np.linalg.solve(phi.T @ phi + np.diag(ridge), phi.T @ targets)
    sums = estimators.Sums(phi.T @ phi, phi.T @ onward, phi.T @ rewards, phi[0])
    assert estimators.fitted_q(sums, ridge, horizon) == pytest.approx(phi[0] @ theta)


def test_importance_sampling_is_a_weighted_mean_even_where_the_weights_overflow():
    weights, returns = np.array([1.0, 2, 5]), np.array([3.0, -1, 4])
    found = estimators.weighted_importance_sampling(np.log(weights) + 5000, returns)
    assert found == pytest.approx(np.average(returns, weights=weights))
    assert estimators.effective_episodes(np.log(weights)) == pytest.approx(64 / 30)


def test_the_jackknife_of_a_mean_gives_students_interval():
    values = np.random.default_rng(0).normal(size=8)
    means = estimators.replicates(values) / estimators.replicates(np.ones(8))
    _, high = stats.t.interval(0.95, 7, scale=stats.sem(values))
    assert 1.96 * estimators.jackknife_error(means) == pytest.approx(high)


def test_remaining_sums_stop_at_each_episodes_end():
    first = np.isin(np.arange(12), [0, 1, 8])
    values, expected = np.arange(12.0), np.arange(12.0)
    for row in reversed(range(11)):
        expected[row] += 0 if first[row + 1] else 0.5 * expected[row + 1]
    np.testing.assert_allclose(Episodes(None, first, None).remaining(values, 0.5), expected)


def test_estimates_are_undiscounted_returns_over_the_horizon(evaluator):
    report = evaluator(episodes=3000).report(best)
    assert report["baseline_reward"] == pytest.approx(2.5, abs=0.15)
    assert report["reward"] == pytest.approx(5, abs=0.4)
    assert report["importance_reward"] == pytest.approx(5, abs=0.5)


def test_the_errors_match_the_spread_over_fresh_logs(evaluator):
    def leaning(states):
        return 0.5 * best(states) + 0.5 * constant(0.7, 0.3)(states)

    reports = [evaluator(episodes=200, seed=seed).report(leaning) for seed in range(24)]
    for name, truth in (("reward", 3.75), ("baseline_reward", 2.5), ("improvement", 1.25)):
        misses = [(report[name] - truth) / report[f"{name}_error"] for report in reports]
        assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.4


def test_an_action_that_the_log_never_took_earns_the_worst_outcome(evaluator):
    def only_cooling(log):
        return log.assign(action=np.where(log.index == 0, "warm", "cool"))

    report = evaluator(baseline=(1, 0), edit=only_cooling).report(constant(0, 1))
    assert report["unsupported"] == 1
    assert report["improvement"] < -2


def test_the_error_widens_where_importance_sampling_disagrees(evaluator):
    def paid_for_the_first_action(log):
        """No state shows the first action, so no Q of the state can see what it earns later."""
        cooled = (log.action == "cool").groupby(log.episode).transform("first")
        return log.assign(reward=cooled * log.truncated * 1.0)

    report = evaluator(edit=paid_for_the_first_action, episodes=10_000).report(constant(0.85, 0.15))
    assert report["importance_reward"] == pytest.approx(0.85, abs=0.03)
    assert report["reward"] < 0.78
    assert report["reward"] + 1.96 * report["reward_error"] > 0.85
