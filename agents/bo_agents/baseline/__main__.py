"""Train a baseline policy and store it."""

import argparse
from pathlib import Path

import numpy as np

from bo_agents.baseline.online import train_baseline
from bo_agents.baseline.softmax import baseline_path
from bo_agents.envs import SIMULATORS
from bo_agents.envs.episodes import mean_return
from bo_agents.threads import map_on_cores

# Around the score of the paper's own baseline.
RETURNS = {"helicopter": (2.23, 2.3)}
# Baselines of equal score cover the states very differently; see docs/helicopter.md.
PACKAGED_SEED = 9
EPISODES = 200_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m bo_agents.baseline", description=__doc__)
    parser.add_argument("env", choices=sorted(RETURNS))
    parser.add_argument("--seed", type=int, default=PACKAGED_SEED)
    parser.add_argument("--out", type=Path, help="default: replace the packaged baseline")
    args = parser.parse_args()
    env, (low, high) = SIMULATORS[args.env], RETURNS[args.env]
    path = args.out or baseline_path(args.env)
    if args.seed < 0:
        parser.error("--seed cannot be negative")
    if not path.parent.is_dir():
        parser.error(f"--out: there is no folder {path.parent}")

    def make(seed: int) -> float | None:
        policy = train_baseline(env, low, high, seed)
        if policy is None:
            return None
        policy.save(path)
        return mean_return(env, policy, EPISODES, np.random.default_rng(seed))

    [reward] = map_on_cores(make, [args.seed])
    if reward is None:
        raise SystemExit(f"No policy scored between {low} and {high}. Try another --seed.")
    print(f"Wrote {path}: mean return {reward:.3f} over {EPISODES:,} fresh episodes.")


if __name__ == "__main__":
    main()
