"""Mean and 10% CVaR of each agent's reward on helicopter, with one dataset for each seed."""

import argparse
import math

import numpy as np

from bo_agents.spibb import DQN, RAMDP, SPIBB_DQN

ROWS = [
    ("dqn", DQN, {}),
    *[("spibb-dqn", SPIBB_DQN, {"n_wedge": n_wedge}) for n_wedge in (1, 2, 5, 10, 20)],
    ("spibb-dqn", SPIBB_DQN, {"n_wedge": 5, "discount": 0.97}),
    *[("ramdp", RAMDP, {"kappa": kappa}) for kappa in (0.01, 0.1, 1)],
]


def print_row(name: str, params: dict[str, float], rewards: list[float]) -> None:
    settings = ", ".join(f"{key} = {value}" for key, value in params.items())
    error = np.std(rewards, ddof=1) / math.sqrt(len(rewards))
    cvar = np.mean(sorted(rewards)[: math.ceil(len(rewards) / 10)])
    print(
        f"| {name} | {settings} | {np.mean(rewards):.2f} ± {error:.2f} | {cvar:.2f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    if args.seeds < 2 or args.first_seed < 0:
        parser.error("use at least 2 seeds, and a first seed of 0 or more")

    print("| Agent | Settings | Mean ± standard error | 10% CVaR |\n|---|---|---|---|")
    for name, agent, params in ROWS:
        *_, reports = agent.train(params, range(args.first_seed, args.first_seed + args.seeds))
        print_row(name, params, [report["reward"] for report in reports])
    print_row("baseline", {}, [report["baseline_reward"] for report in reports])


if __name__ == "__main__":
    main()
