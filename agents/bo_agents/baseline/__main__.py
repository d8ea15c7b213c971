"""Train a baseline policy and store it."""

import argparse
from pathlib import Path

import numpy as np

from bo_agents.baseline.finding import baseline_path, store_baseline
from bo_agents.baseline.making import make_baseline
from bo_agents.envs import SIMULATORS, find_environment
from bo_agents.envs.episodes import mean_return
from bo_agents.threads import map_on_cores


def main() -> None:
    parser = argparse.ArgumentParser("python -m bo_agents.baseline", description=__doc__)
    parser.add_argument("env", help=f"{', '.join(SIMULATORS)} or a Gymnasium id")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--out", type=Path, help="default: replace the one that the agents use")
    args = parser.parse_args()
    if args.seed is not None and args.seed < 0:
        parser.error("--seed cannot be negative")
    if args.out and not args.out.parent.is_dir():
        parser.error(f"--out: there is no folder {args.out.parent}")
    path = args.out or baseline_path(args.env)
    episodes = 50_000 if args.env in SIMULATORS else 500

    def make(name: str) -> float:
        policy = make_baseline(name, args.seed)
        store_baseline(policy, path)
        return mean_return(find_environment(name), policy, episodes, np.random.default_rng(0))

    try:
        [reward] = map_on_cores(make, [args.env])
    except ValueError as error:
        parser.error(str(error))
    print(f"Wrote {path}: mean return {reward:.3f} over {episodes:,} fresh episodes.")


if __name__ == "__main__":
    main()
