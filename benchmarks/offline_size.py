"""A policy's offline estimate beside its true return, as its log grows longer and wider.

python benchmarks/offline_size.py [ROWSxCOLUMNS]...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table
from offline_logs import OWN_COLUMNS, noisy_log, true_reward

from bo_agents import load_policy
from bo_agents.spibb import SPIBB_DQN

SIZES = ["10000x4", "60000x4", "10000x20", "100000x20", "1000000x20"]


def measure(rows: int, columns: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        params, rng = {"dataset": str(Path(folder, "log.csv"))}, np.random.default_rng(1)
        noisy_log(rows, columns, seed=0).to_csv(params["dataset"], index=False)
        [[report]] = SPIBB_DQN.train(params, [0], confirming=True)
        SPIBB_DQN.save_policy(params, 0, folder)
        policy = load_policy(folder)

    def probabilities(states: np.ndarray) -> np.ndarray:
        noise = rng.standard_normal((len(states), columns - OWN_COLUMNS))
        return policy.probabilities(np.column_stack([states, noise]))

    estimate = f"{report['reward']:.2f} ± {report['reward_error']:.2f}"
    reward = true_reward("helicopter", probabilities, 5000)
    return [f"{rows:,}", str(columns), estimate, f"{reward:.2f}"]


if __name__ == "__main__":
    rows = [measure(*map(int, size.split("x"))) for size in sys.argv[1:] or SIZES]
    print_table(["Rows", "State columns", "Estimate ± error", "In the simulator"], rows)
