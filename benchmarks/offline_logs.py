"""Write a simulator's episodes as a user's CSV: no probabilities, and nothing of the simulator."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from bo_agents.baseline import load_baseline
from bo_agents.datasets.experience import random_stream
from bo_agents.datasets.transitions import collect
from bo_agents.envs import find_environment
from bo_agents.envs.episodes import Policy, mean_return

OWN_COLUMNS = 4


def simulated_log(env: str, rows: int, seed: int) -> pd.DataFrame:
    """The dataset that `env` with `dataset_seed = seed` trains on."""
    data = collect(find_environment(env), load_baseline(env), rows, random_stream(seed, "dataset"))
    last = data.terminated | np.append((data.next_states[:-1] != data.states[1:]).any(axis=1), True)
    return pd.DataFrame(
        {
            "episode": last.cumsum() - last,
            **{f"obs_{i}": column for i, column in enumerate(data.states.T)},
            "action": data.actions,
            "reward": data.rewards,
            **{f"next_obs_{i}": column for i, column in enumerate(data.next_states.T)},
            "terminated": data.terminated,
            "truncated": last & ~data.terminated,
        }
    )


def noisy_log(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Helicopter's, with columns of noise beside its own state columns."""
    log, rng = simulated_log("helicopter", rows, seed), np.random.default_rng(seed)
    for column in range(OWN_COLUMNS, columns):
        noise = rng.standard_normal(rows + 1, np.float32)
        log[f"obs_{column}"], log[f"next_obs_{column}"] = noise[:-1], noise[1:]
    return log


def true_reward(env: str, policy: Policy, episodes: int) -> float:
    """Every policy meets the same starts and noise, which no log has seen."""
    return mean_return(find_environment(env), policy, episodes, np.random.default_rng(2**40))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--env", default="helicopter")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    simulated_log(args.env, args.rows, args.seed).to_csv(args.file, index=False)


if __name__ == "__main__":
    main()
