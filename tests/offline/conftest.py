import numpy as np
import pandas as pd
import pytest
import torch
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def one_thread():
    """As in training. On a busy machine, threads that wait for each other are far slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1, "blas"):
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def make_log():
    def make(episodes=300, seed=0, probabilities=False):
        """Five steps, then a time-out. Heat is redrawn at each; "cool" earns 1 above 20 degrees and
        "warm" below. The baseline cools 70% of the time, so it earns 2.5, and the best policy 5.
        """
        rng, rows = np.random.default_rng(seed), 5 * episodes
        states = rng.normal([20, 3000], [5, 400], (episodes, 6, 2))
        now, then = states[:, :-1].reshape(rows, 2), states[:, 1:].reshape(rows, 2)
        cools = rng.random(rows) < 0.7
        log = pd.DataFrame(
            {
                "episode": np.arange(rows) // 5,
                "obs_0": now[:, 0],
                "obs_1": now[:, 1],
                "action": np.where(cools, "cool", "warm"),
                "reward": (cools == (now[:, 0] > 20)) + rng.normal(0, 0.3, rows),
                "next_obs_0": then[:, 0],
                "next_obs_1": then[:, 1],
                "terminated": False,
                "truncated": np.arange(rows) % 5 == 4,
            }
        )
        return log.assign(prob_cool=0.7, prob_warm=0.3) if probabilities else log

    return make


@pytest.fixture
def saved(tmp_path):
    def save(log, name="log.csv", **settings):
        log.to_csv(tmp_path / name, index=False)
        return {"dataset": str(tmp_path / name), "updates": 100, "n_wedge": 1} | settings

    return save
