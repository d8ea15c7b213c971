"""Single runs of the lambda agent: its defaults, its ablations, other tasks and the real simulator.

python benchmarks/lambda_runs.py defaults ablation pendulum images
python benchmarks/lambda_runs.py transfer real --python .safety/bin/python
"""

import argparse
import json
import os
import resource
import statistics
from contextlib import closing
from multiprocessing import get_context

import numpy as np
import torch
from harness import RESULTS, cached_map, print_table
from lambda_updates import update_seconds

from bo_agents import load_policy
from bo_agents.envs.control import open_fleet
from bo_agents.lambda_ import LAMBDA
from bo_agents.lambda_.collector import evaluate
from bo_agents.lambda_.settings import LambdaSettings

# The defaults were chosen on lower seeds.
SEEDS = range(4001, 4016)
ABLATIONS = {
    "defaults": {},
    "no constraint": {"constrained": False},
    "no SWAG": {"swag_samples": 0},
}
REAL_TASKS = ("SafetyPointGoal1-v0", "SafetyPointCircle1-v0")
COLUMNS = {"reward": 1, "cost": 1, "cost_regret": 4, "steps": 0, "CPU s": 0, "peak GB": 2}


def folder_of(label, seed):
    return RESULTS / "lambda" / f"{label}-{seed}"


def train(label, seed, settings):
    """In a process of its own, whose imports and children are counted too."""
    *_, [report] = LAMBDA.train(json.loads(settings), [seed], folders=[folder_of(label, seed)])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return report | {"CPU s": sum(os.times()[:4]), "peak GB": peak}


def runs(variants, seeds, workers):
    jobs = [(label, seed, json.dumps(variants[label])) for label in variants for seed in seeds]
    results = cached_map("lambda", train, jobs, workers, fresh=True)
    rows = []
    for label in variants:
        own = {job[1]: result for job, result in results.items() if job[0] == label}
        if len(own) > 1:
            own["mean"] = {
                name: statistics.fmean(r[name] for r in own.values()) for name in COLUMNS
            }
        rows += [
            [label, str(seed), *(f"{result[name]:.{n}f}" for name, n in COLUMNS.items())]
            for seed, result in own.items()
        ]
    print_table(["run", "seed", *COLUMNS], rows)
    return list(results.values())


def defaults(arguments):
    runs({"defaults": {}, "long": {"preset": "long"}}, SEEDS[:5], arguments.workers)
    seconds = statistics.fmean(r["CPU s"] for r in runs({"defaults": {}}, SEEDS, arguments.workers))
    # In a process of its own: later children would inherit this one's peak memory.
    with get_context("spawn").Pool(1) as pool:
        update = pool.apply(update_seconds, ({"preset": "paper"}, "cpu", 1))
    print(
        f"One update at the paper's sizes, on states, takes {update:.2f} s. Its 100,000 would take "
        f"{update * 1e5 / 3600:.0f} h, which is {update * 1e5 / seconds:,.0f} times a default run."
    )


def ablation(arguments):
    runs(ABLATIONS, SEEDS[:3], arguments.workers)


def pendulum(arguments):
    runs({"Pendulum-v1": {"env": "Pendulum-v1", "steps": 100_000}}, SEEDS[:3], arguments.workers)
    print(f"A random policy: {random_policy('Pendulum-v1', 1, 1)}")


def images(arguments):
    runs({"images": {"images": True}}, SEEDS[:1], 1)
    print(f"A random policy: {random_policy('point-goal', (0.05, 1), 5)}")


def random_policy(env, scale, repeat, episodes=500):
    rng, totals = np.random.default_rng(0), np.zeros((2, episodes))
    with closing(open_fleet(env, episodes, 0)) as fleet:
        fleet.reset()
        for _ in range(fleet.horizon // repeat):
            actions = rng.uniform(
                fleet.spaces.low, fleet.spaces.high, (episodes, len(fleet.spaces.low))
            )
            totals += fleet.step(actions * scale, repeat)[1:3]
    return "reward {:.1f}, cost {:.1f}".format(*totals.mean(1))


def play_for_real(seed, python):
    torch.set_num_threads(1)
    settings = LambdaSettings(env="SafetyPointGoal1-v0", python=python)
    policy = load_policy(folder_of("defaults", seed) / "policy").policy
    return evaluate(policy, settings, 120, seed).tolist()


def transfer(arguments):
    seeds = SEEDS[: arguments.policies]
    trained = runs({"defaults": {}}, seeds, arguments.workers)
    jobs = [(seed, arguments.python) for seed in seeds]
    played = cached_map("lambda_transfer", play_for_real, jobs, arguments.workers).values()
    rows = [
        [
            str(seed),
            f"{model['reward']:.1f}",
            f"{model['cost']:.1f}",
            *(f"{np.mean(x):.1f} ± {np.std(x, ddof=1) / len(x) ** 0.5:.1f}" for x in real),
        ]
        for seed, model, real in zip(seeds, trained, played, strict=True)
    ]
    print_table(["seed", "reward", "cost", "real reward", "real cost"], rows)


def real(arguments):
    tasks = {env: {"env": env, "python": arguments.python} for env in arguments.tasks}
    runs(tasks, SEEDS[:1], arguments.workers)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defaults, ablation, pendulum, images, transfer, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--python", help="An interpreter that has Safety-Gymnasium.")
    parser.add_argument("--tasks", nargs="+", default=REAL_TASKS)
    parser.add_argument("--policies", type=int, default=3, help="How many to transfer.")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    if {"transfer", "real"} & set(arguments.parts) and not arguments.python:
        parser.error("transfer and real need --python.")
    for name in arguments.parts:
        parts[name](arguments)
