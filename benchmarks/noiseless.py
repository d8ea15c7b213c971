"""Simple regret on Branin and Hartmann-6 without noise, beside Optuna's GP.

python benchmarks/noiseless.py [--repeats 10]
"""

import argparse
import statistics
from typing import Any

import optuna
import torch
from botorch.test_functions import Branin, Hartmann
from harness import cached_map, fresh_study, mean_and_error, print_table, suggest

PROBLEMS = {"Branin": (Branin(), 30), "Hartmann-6": (Hartmann(6), 60)}


def space_of(function: Any) -> dict[str, Any]:
    return {
        f"x{i}": {"low": low, "high": high}
        for i, (low, high) in enumerate(function.bounds.T.tolist())
    }


def value_of(function: Any, params: dict[str, Any]) -> float:
    return float(function(torch.tensor([list(params.values())], dtype=torch.float64)))


def regret(tuner: str, name: str, seed: int) -> float:
    torch.set_num_threads(1)
    function, runs = PROBLEMS[name]
    space = space_of(function)
    if tuner == "ours":
        with fresh_study(space, seed, budget={"runs": runs, "confirm": 0}) as study:
            best = study.run(lambda params, _: -value_of(function, params))
        assert best is not None
        return value_of(function, best.params) - function.optimal_value
    peer = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    peer.optimize(lambda trial: value_of(function, suggest(trial, space)), n_trials=runs)
    return peer.best_value - function.optimal_value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    for name, (_, runs) in PROBLEMS.items():
        for tuner in ("ours", "optuna-gp"):
            jobs = [(tuner, name, 100 + seed) for seed in range(arguments.repeats)]
            found = list(cached_map(f"noiseless-{tuner}", regret, jobs, arguments.workers).values())
            rows.append(
                [
                    name,
                    str(runs),
                    tuner,
                    mean_and_error([found], 4),
                    f"{statistics.median(found):.4f}",
                ]
            )
    print_table(["problem", "runs", "tuner", "mean regret", "median"], rows)


if __name__ == "__main__":
    main()
