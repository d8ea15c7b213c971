"""Time and memory to read, train on and score a CSV of 20 state columns, and the time of `act`.

The log is helicopter's, with 16 more columns of noise. Each size runs in a process of its own.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from offline_logs import simulated_log, true_reward

from bo_agents import load_policy
from bo_agents.spibb import SPIBB_DQN

ENV, OWN_COLUMNS = "helicopter", 4


def write(path: Path, rows: int, columns: int) -> None:
    log, rng = simulated_log(ENV, rows, seed=0), np.random.default_rng(0)
    for column in range(OWN_COLUMNS, columns):
        noise = rng.standard_normal(rows + 1, np.float32)
        log[f"obs_{column}"], log[f"next_obs_{column}"] = noise[:-1], noise[1:]
    log.to_csv(path, index=False)


def measure(path: Path, rows: int, columns: int) -> None:
    params, rng = {"dataset": str(path)}, np.random.default_rng(1)
    started = time.process_time()
    [[report]] = SPIBB_DQN.train(params, [0], confirming=True)
    seconds = time.process_time() - started
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    SPIBB_DQN.save_policy(params, 0, path.parent)
    policy = load_policy(path.parent)

    def observe(states: np.ndarray) -> np.ndarray:
        return np.column_stack([states, rng.standard_normal((len(states), columns - OWN_COLUMNS))])

    observations = observe(rng.uniform(0, 0.5, (1000, OWN_COLUMNS)))
    started = time.process_time()
    for observation in observations:
        policy.act(observation)
    act = 1000 * (time.process_time() - started) / len(observations)
    reward = true_reward(ENV, lambda states: policy.probabilities(observe(states)), 5000)
    estimate = f"{report['reward']:.2f} ± {report['reward_error']:.2f}"
    print(
        f"| {rows:,} | {columns} | {seconds:.1f} | {gigabytes:.2f} | {act:.2f} | {estimate} "
        f"| {reward:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sizes", nargs="+", default=["10000x4", "60000x4", "10000x20", "100000x20", "1000000x20"]
    )
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        step = {"write": write, "measure": measure}[args.step[0]]
        step(Path(args.step[1]), *map(int, args.sizes[0].split("x")))
        return
    print("| Rows | State columns | CPU seconds | Peak GB | ms an `act` | Estimate | Simulator |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name in ("write", "measure"):
                words = ["--sizes", size, "--step", name, f"{folder}/log.csv"]
                subprocess.run([sys.executable, __file__, *words], check=True)


if __name__ == "__main__":
    main()
