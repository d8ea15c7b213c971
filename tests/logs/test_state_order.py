"""The order of a state's columns is the order in which users call their policy."""

import numpy as np
import pandas as pd
import pytest

import bo_agents
from bo_agents.logs import read_log
from bo_agents.spibb import SPIBB_DQN


def test_named_state_columns_keep_the_files_order_and_pair_up_by_name(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"episode": np.arange(120), "action": np.arange(120) % 2, "terminated": 1})
    for name in ("obs_x", "obs_angle", "next_obs_angle", "next_obs_x", "reward"):
        table[name] = rng.normal(size=120)
    table.to_csv(tmp_path / "log.csv", index=False)

    log = read_log(tmp_path / "log.csv")
    np.testing.assert_allclose(log.states, table[["obs_x", "obs_angle"]])
    np.testing.assert_allclose(log.next_states, table[["next_obs_x", "next_obs_angle"]])

    SPIBB_DQN.save_policy({"dataset": str(tmp_path / "log.csv"), "updates": 5}, 0, tmp_path / "p")
    assert bo_agents.load_policy(tmp_path / "p").state_names == ("obs_x", "obs_angle")


def test_a_wildcard_leaves_other_roles_their_columns(tmp_path, table):
    names = {"obs_0": "east", "obs_1": "elevation", "reward": "earned"}
    table.rename(columns=names).filter(regex="^(?!next)").to_csv(tmp_path / "log.csv", index=False)
    log = read_log(tmp_path / "log.csv", {"obs": "e*", "reward": "earned"})
    assert log.state_names == ("east", "elevation")
    # The three episodes of 5 steps lose their last rows, which have no next state.
    assert (log.lengths.max(), log.horizon) == (4, 5)


@pytest.mark.parametrize(
    ("renamed", "columns"),
    [
        ({}, {"obs": "*"}),
        ({}, {"obs": "*obs*", "next_obs": "next*"}),
        ({"episode": "run_id"}, {"obs": "*", "episode": "run*"}),
        ({"obs_0": "x", "obs_1": "y", "next_obs_0": "x_next", "next_obs_1": "y_next"}, "obs=*"),
        (
            {"obs_0": "s1", "obs_1": "s2", "next_obs_0": "s1n", "next_obs_1": "s2n"},
            "obs=s*, next_obs=s*n",
        ),
    ],
)
def test_a_wildcard_never_makes_a_state_of_the_episode_or_of_the_future(
    tmp_path, table, assert_is_table, renamed, columns
):
    table.rename(columns=renamed).to_csv(tmp_path / "log.csv", index=False)
    assert_is_table(read_log(tmp_path / "log.csv", columns))
