from itertools import product

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from bo_agents.datasets.transitions import Transitions
from bo_agents.tabular import SPIBB_TABULAR
from bo_agents.tabular.planning import Model, spibb_policy_iteration


def values_by_iteration(model, policy, discount):
    values = np.zeros(len(policy))
    for _ in range(200):
        values = (policy * (model.rewards.numpy() + discount * model.moves.numpy() @ values)).sum(1)
    return values


@pytest.mark.parametrize("n_wedge", [0, 3, 6, 100])
def test_policy_iteration_finds_the_best_of_all_allowed_policies(n_wedge):
    rng = np.random.default_rng(n_wedge)
    counts, baseline = rng.integers(10, size=(4, 3)), rng.dirichlet(np.ones(3), 4)
    moves = rng.dirichlet(np.full(5, 0.3), (4, 3))[..., :4]
    model = Model(*map(torch.from_numpy, (counts, rng.normal(size=(4, 3)), moves)))

    def corners(probabilities, trusted):
        kept = np.where(trusted, 0, probabilities)
        return [kept + (1 - kept.sum()) * row for row in np.eye(3)[trusted]] or [kept]

    allowed = product(*map(corners, baseline, counts >= n_wedge))
    best = np.max([values_by_iteration(model, np.array(policy), 0.9) for policy in allowed], axis=0)
    found = spibb_policy_iteration(model, torch.from_numpy(baseline), n_wedge, 0.9).numpy()
    np.testing.assert_allclose(values_by_iteration(model, found, 0.9), best, atol=1e-7)


def test_the_model_averages_the_data_and_stops_at_terminations():
    cells, ended = np.eye(2, dtype=np.float32), np.array([False, False, False, True])
    data = Transitions(cells[[0] * 4], np.ones(4, int), np.arange(4.0), cells[[0, 1, 1, 1]], ended)
    model = Model.estimate(data, actions=2)
    assert model.counts.tolist() == [[0, 4], [0, 0]]
    assert model.rewards.tolist() == [[0, 1.5], [0, 0]]
    assert model.moves[0].tolist() == [[0, 0], [0.25, 0.5]]


def test_spibb_improves_on_gridworld_with_a_better_worst_case_than_plain_planning():
    def gains(n_wedge):
        [reports] = SPIBB_TABULAR.train({"dataset_size": 2000, "n_wedge": n_wedge}, range(30))
        return [report["improvement"] for report in reports]

    safe = gains(10)
    assert np.mean(safe) > 0.1
    assert min(safe) > min(gains(0))


def test_continuous_observations_are_refused():
    with pytest.raises(ValidationError, match="Use the agent spibb-dqn"):
        SPIBB_TABULAR.train({"env": "helicopter"}, [0])


def test_a_log_is_refused_with_the_agent_to_use():
    with pytest.raises(ValueError, match=r"takes no log\. Use the agent spibb-dqn"):
        SPIBB_TABULAR.train({"dataset": "log.csv"}, [0])
