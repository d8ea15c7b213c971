"""Regret on tuning problems made of real RL runs, beside random search and Optuna.

python benchmarks/landscapes.py [--repeats 10] [--tuners ours ours-final tpe-3 ...]
"""

import argparse
import itertools
import math
import sys
import zlib
from functools import cache
from typing import Any

import numpy as np
import optuna
from harness import LANDSCAPES, cached_map, fresh_study, mean_and_error, print_table, suggest

sys.path.insert(0, str(LANDSCAPES))
import landscape

# The defaults were chosen on the other five tables.
HELD_OUT = ("minigrid_door_key_ppo", "box2d_lunar_lander_dqn", "brax_halfcheetah_sac")
OURS = {"ours": "botorch", "ours-final": "botorch", "ax": "ax", "spsa": "spsa"}
PEERS = ("random", "tpe", "tpe-3", "tpe-pruner", "optuna-gp")
DEFAULT = ("ours", "ours-final", "random", "tpe", "tpe-3", "tpe-pruner")


@cache
def problem_named(name: str) -> Any:
    table, reading = name.split("/")
    return {"rough": landscape.Rough, "smooth": landscape.Smooth}[reading](table)


def ours(tuner: str, problem: Any, runs: int, seed: int) -> float:
    """`ours` sees whole curves; the others see final scores only."""
    consumed = 0.0

    def train(params: dict[str, Any], seed: int) -> Any:
        nonlocal consumed
        curve = problem.run(params, seed)
        reports = curve if tuner == "ours" else curve[-1:]
        for value in reports:
            consumed += 1 / len(reports)
            yield {"reward": value}

    budget, search = {"runs": runs, "confirm": 0}, {"engine": OURS[tuner]}
    with fresh_study(problem.space, seed, budget=budget, search=search) as study:
        best = study.run(train)
    assert consumed <= runs + 1e-6, f"{consumed} runs were trained on a budget of {runs}"
    assert best is not None
    return problem.regret(best.params)


def peer(tuner: str, problem: Any, budgets: list[int], seed: int) -> list[float]:
    """Optuna does not plan for a budget, so one study answers for all of them."""
    samplers = {"random": optuna.samplers.RandomSampler, "optuna-gp": optuna.samplers.GPSampler}
    sampler = samplers.get(tuner, optuna.samplers.TPESampler)(seed=seed)
    study = optuna.create_study(
        direction="maximize", sampler=sampler, pruner=optuna.pruners.MedianPruner()
    )
    seeds, per_trial = itertools.count(seed * 1000), 3 if tuner == "tpe-3" else 1
    spent, regrets = 0.0, []
    for budget in budgets:
        while spent + per_trial <= budget + 1e-6:
            trial = study.ask()
            params = suggest(trial, problem.space)
            curve = np.mean([problem.run(params, next(seeds)) for _ in range(per_trial)], axis=0)
            for step, value in enumerate(curve):
                spent += per_trial / len(curve)
                if tuner == "tpe-pruner" and step < len(curve) - 1:
                    trial.report(value, step)
                    if trial.should_prune():
                        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                        break
            else:
                failed = optuna.trial.TrialState.FAIL
                study.tell(trial, *((None, failed) if math.isnan(curve[-1]) else (curve[-1],)))
        regrets.append(problem.regret(study.best_params))
    return regrets


def regrets(tuner: str, name: str, repeat: int, *budgets: int) -> list[float]:
    problem, seed = problem_named(name), zlib.crc32(f"{name} {repeat}".encode()) % 10**6
    if tuner in PEERS:
        return peer(tuner, problem, list(budgets), seed)
    return [ours(tuner, problem, runs, seed) for runs in budgets]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--tuners", nargs="+", choices=[*OURS, *PEERS], default=DEFAULT)
    parser.add_argument(
        "--runs", nargs="+", type=int, default=[15, 30, 60], help="Optuna also gets twice the last"
    )
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    names = [f"{table}/{reading}" for table in landscape.names() for reading in ("rough", "smooth")]
    parts = {
        "all": names,
        "rough": names[::2],
        "smooth": names[1::2],
        "held out": [name for name in names if name.startswith(HELD_OUT)],
    }
    repeats, runs = range(arguments.repeats), sorted(arguments.runs)
    rows = []
    for tuner in arguments.tuners:
        for budgets in (
            [(*runs, 2 * runs[-1])] if tuner in PEERS else [(budget,) for budget in runs]
        ):
            jobs = [(tuner, name, repeat, *budgets) for name in names for repeat in repeats]
            found = cached_map(f"landscapes-{tuner}", regrets, jobs, arguments.workers)
            for at, budget in enumerate(budgets):
                cells = [
                    mean_and_error(
                        [[found[tuner, name, r, *budgets][at] for r in repeats] for name in part]
                    )
                    for part in parts.values()
                ]
                rows.append([tuner, str(budget), *cells])
    print_table(["tuner", "runs", *parts], rows)


if __name__ == "__main__":
    main()
