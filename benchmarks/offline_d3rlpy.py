"""SPIBB-DQN beside d3rlpy's DQN and discrete CQL, on the same helicopter logs.

d3rlpy pins its own Gymnasium, so install it in a separate environment. All have two hidden
layers of 64 units, batches of 192, standardised states, a discount of 0.9, and one core.
"""

import argparse
import math
import tempfile
import time
from functools import partial
from pathlib import Path

import d3rlpy
import numpy as np
import pandas as pd
import structlog
import torch
from offline_logs import simulated_log, true_reward

from bo_agents import load_policy
from bo_agents.baseline import load_baseline
from bo_agents.spibb import SPIBB_DQN

ENV, ACTIONS, EPISODES = "helicopter", 9, 3000
SHARED = {"width": 64, "depth": 2, "batch_size": 192, "discount": 0.9}


def ours(n_wedge: float, log: pd.DataFrame, seed: int, updates: int) -> tuple[float, float]:
    """The reward with the default number of updates, and updates a CPU second over `updates`.

    The timing is of a second policy from the log, so counts and the baseline are already there.
    """
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(path := Path(folder, "log.csv"), index=False)
        params = SHARED | {"dataset": str(path), "n_wedge": n_wedge}
        SPIBB_DQN.save_policy(params, seed, folder)
        reward = true_reward(ENV, load_policy(folder).probabilities, EPISODES)
        started = time.process_time()
        SPIBB_DQN.save_policy(params | {"updates": updates}, seed, folder)
    return reward, updates / (time.process_time() - started)


def theirs(config: type, log: pd.DataFrame, seed: int, updates: int) -> tuple[float, float]:
    d3rlpy.seed(seed)
    columns = (log.filter(regex="^obs"), log.action, log.reward, log.terminated, log.truncated)
    dataset = d3rlpy.dataset.MDPDataset(*(c.to_numpy() for c in columns), action_size=ACTIONS)
    # Its default rate and target period are for millions of updates, and learn nothing in these.
    algorithm = config(
        batch_size=SHARED["batch_size"],
        gamma=SHARED["discount"],
        learning_rate=1e-3,
        target_update_interval=100,
        encoder_factory=d3rlpy.models.VectorEncoderFactory([SHARED["width"]] * SHARED["depth"]),
        observation_scaler=d3rlpy.preprocessing.StandardObservationScaler(),
    ).create()
    started = time.process_time()
    quiet = d3rlpy.logging.NoopAdapterFactory()
    algorithm.fit(dataset, updates, updates, logger_adapter=quiet, show_progress=False)
    rate = updates / (time.process_time() - started)
    greedy = np.eye(ACTIONS, dtype=np.float32)
    return true_reward(ENV, lambda states: greedy[algorithm.predict(states)], EPISODES), rate


AGENTS = {
    "spibb-5": partial(ours, 5),
    "spibb-2": partial(ours, 2),
    "d3rlpy-dqn": partial(theirs, d3rlpy.algos.DQNConfig),
    "d3rlpy-cql": partial(theirs, d3rlpy.algos.DiscreteCQLConfig),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=20)
    parser.add_argument("--first-log", type=int, default=2000)
    parser.add_argument("--updates", type=int, default=2000)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(40))

    results: dict[str, list] = {name: [] for name in args.agents}
    for seed in range(args.first_log, args.first_log + args.logs):
        log = simulated_log(ENV, 10_000, seed)
        for name, runs in results.items():
            runs.append(AGENTS[name](log, seed, args.updates))
        print(seed, {name: round(runs[-1][0], 2) for name, runs in results.items()}, flush=True)

    print("| Agent | Mean ± standard error | 10% CVaR | Updates a CPU second |\n|---|---|---|---|")
    print(f"| baseline | {true_reward(ENV, load_baseline(ENV), EPISODES):.2f} | | |")
    for name, runs in results.items():
        rewards, rates = (pd.Series(column) for column in zip(*runs, strict=True))
        cvar = rewards.nsmallest(math.ceil(len(runs) / 10)).mean()
        mean = f"{rewards.mean():.2f} ± {rewards.sem():.2f}"
        print(f"| {name} | {mean} | {cvar:.2f} | {rates.median():,.0f} |")


if __name__ == "__main__":
    main()
