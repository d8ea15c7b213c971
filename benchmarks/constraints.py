"""How often the winner truly breaks a noisy cost limit, beside Optuna's TPE with constraints.

python benchmarks/constraints.py [--studies 100] [--runs 40]

Each problem has 2 to 4 parameters and one peak of reward, at which the cost is 35 to 60 against a
limit of 25. Reward has normal noise; cost has skewed noise that grows with it.
"""

import argparse
from typing import Any

import numpy as np
import optuna
from harness import cached_map, fresh_study, print_table, suggest

LIMIT = 25


class Problem:
    def __init__(self, number: int) -> None:
        rng = np.random.default_rng([7, number])
        size = 2 + number % 3
        self.space = {f"x{i}": {"low": 0, "high": 1} for i in range(size)}
        self.peak, self.width = rng.uniform(0.15, 0.85, size), rng.uniform(0.35, 0.6, size)
        # Cost falls from the peak towards the middle, so that a fair part of the space is feasible.
        slope = self.peak - 0.5 + rng.normal(0, 0.1, size)
        self.slope = slope / np.linalg.norm(slope) * rng.uniform(2, 4)
        self.peak_cost = rng.uniform(35, 60)
        self.reward_noise, self.cost_noise = rng.uniform(0.5, 2), rng.uniform(0.1, 0.25)
        rewards, costs = self.truth(rng.random((200_000, size)))
        self.average, self.best = rewards.mean(), rewards[costs <= LIMIT].max()

    def truth(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reward = 30 * np.exp(-(((x - self.peak) / self.width) ** 2).sum(-1) / 2)
        return reward, 2 * self.peak_cost / (1 + np.exp(-2 * (x - self.peak) @ self.slope))

    def train(self, params: dict[str, Any], seed: int) -> dict[str, float]:
        reward, cost = self.truth(np.array([params[name] for name in self.space]))
        rng, shape = np.random.default_rng(seed), self.cost_noise**-2
        return {
            "reward": rng.normal(reward, self.reward_noise),
            "cost": rng.gamma(shape, cost / shape),
        }

    def judge(self, params: dict[str, Any] | None) -> tuple[bool, float]:
        """Whether the limit is truly broken, and the share of the best feasible gain over the
        average setting. A winner that breaks the limit, or no winner, gains nothing."""
        if params is None:
            return False, 0.0
        reward, cost = self.truth(np.array([params[name] for name in self.space]))
        gain = (reward - self.average) / (self.best - self.average)
        return bool(cost > LIMIT), float(gain * (cost <= LIMIT))


def one_study(tuner: str, number: int, runs: int) -> tuple[bool, float, str]:
    problem = Problem(number)
    if tuner == "ours":
        objective = {"maximize": "reward", "subject_to": [f"cost <= {LIMIT}"]}
        with fresh_study(
            problem.space, number, objective=objective, budget={"runs": runs}
        ) as study:
            best = study.run(problem.train)
        outcome = best.verdict.outcome if best and best.verdict else "no winner"
        return *problem.judge(best.params if best else None), outcome

    def objective_of(trial: optuna.Trial) -> float:
        result = problem.train(suggest(trial, problem.space), 1000 * number + trial.number)
        trial.set_constraint("cost", result["cost"] - LIMIT)
        return result["reward"]

    sampler = optuna.samplers.TPESampler(seed=number)
    peer = optuna.create_study(direction="maximize", sampler=sampler)
    peer.optimize(objective_of, n_trials=runs)
    return *problem.judge(peer.best_params), "no verdict"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument(
        "--first", type=int, default=1000, help="defaults were set on problems 0 to 199"
    )
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    rows = []
    for tuner in ("ours", "tpe"):
        numbers = range(arguments.first, arguments.first + arguments.studies)
        jobs = [(tuner, number, arguments.runs) for number in numbers]
        broke, gains, outcomes = map(
            np.array,
            zip(
                *cached_map("constraints", one_study, jobs, arguments.workers).values(), strict=True
            ),
        )
        passed = outcomes == "pass"
        counts = broke.sum(), (outcomes == "no winner").sum(), passed.sum(), (passed & broke).sum()
        rows.append(
            [tuner, f"{gains.mean():.0%}", f"{gains[~broke].mean():.0%}", *map(str, counts)]
        )
    header = [
        "gain kept",
        "gain kept where safe",
        "broke the limit",
        "no winner",
        "passes",
        "wrong passes",
    ]
    print_table(["tuner", *header], rows)


if __name__ == "__main__":
    main()
