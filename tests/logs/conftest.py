from pathlib import Path

import numpy as np
import pandas as pd
import pytest

LENGTHS = (3, 5, 2, 5, 4, 5)
TIMED_OUT = (False, True, False, True, False, True)


@pytest.fixture
def table():
    """Six episodes in the standard columns. The three that reach 5 steps time out."""
    rng, rows = np.random.default_rng(0), []
    for episode, (length, cut) in enumerate(zip(LENGTHS, TIMED_OUT, strict=True)):
        states = rng.normal(size=(length + 1, 2)).round(4)
        for step in range(length):
            last, share = step == length - 1, rng.integers(1, 8) / 8
            move = [*states[step], rng.integers(2), round(rng.normal(), 2), *states[step + 1]]
            rows.append([episode, *move, last and not cut, last and cut, share, 1 - share])
    names = "episode obs_0 obs_1 action reward next_obs_0 next_obs_1 terminated truncated"
    return pd.DataFrame(rows, columns=[*names.split(), "prob_0", "prob_1"])


@pytest.fixture
def assert_is_table(table):
    def check(log):
        np.testing.assert_allclose(log.states, table[["obs_0", "obs_1"]])
        np.testing.assert_allclose(log.next_states, table[["next_obs_0", "next_obs_1"]])
        np.testing.assert_allclose(log.rewards, table.reward)
        assert log.actions.tolist() == table.action.tolist()
        assert log.terminated.tolist() == table.terminated.tolist()
        assert tuple(log.lengths) == LENGTHS

    return check


@pytest.fixture
def user_file():
    def find(name):
        path = Path(__file__).parents[3] / "shared" / "user-files" / name
        if not path.exists():
            pytest.skip(f"{name} is someone else's file, and is kept outside the repository")
        return path

    return find
