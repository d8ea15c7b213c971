"""CPU seconds for one suggestion, beside Optuna's GP on the same observations. One core each.

python benchmarks/suggestions.py
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from harness import print_table, suggest
from landscapes import problem_named
from noiseless import PROBLEMS, space_of, value_of

from bo_service import Study

TIMED = 7
Score = Callable[[dict[str, Any], int], float]


def observed(space: dict[str, Any], score: Score, count: int) -> optuna.Study:
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: score(suggest(trial, space), trial.number), n_trials=count)
    return study


def ours(space: dict[str, Any], score: Score, seen: optuna.Study) -> list[float]:
    """`ask` through the public API, store included. The first has no earlier fit to start from."""
    with tempfile.TemporaryDirectory() as folder:
        table, store = Path(folder, "seen.csv"), Path(folder, "bench.db")
        pd.DataFrame([{**trial.params, "reward": trial.value} for trial in seen.trials]).to_csv(
            table, index=False
        )
        Study.import_file(table, "bench", store, maximize="reward")
        budget = {"runs": 2 * len(seen.trials) + 100}
        definition = {
            "name": "bench",
            "space": space,
            "objective": {"maximize": "reward"},
            "budget": budget,
        }
        study, seconds = Study.open(definition, store), []
        for _ in range(TIMED):
            began = time.process_time()
            job = study.ask()
            seconds.append(time.process_time() - began)
            study.tell(job, score(job.params, job.seed))
        assert all(decision.gp for decision in study.history.decisions)
        return seconds


def peer(space: dict[str, Any], score: Score, study: optuna.Study) -> list[float]:
    study.sampler, seconds = optuna.samplers.GPSampler(seed=0), []
    for _ in range(TIMED):
        began = time.process_time()
        trial = study.ask()
        params = suggest(trial, space)
        seconds.append(time.process_time() - began)
        study.tell(trial, score(params, trial.number))
    return seconds


def main() -> None:
    hartmann, _ = PROBLEMS["Hartmann-6"]
    smooth = space_of(hartmann), lambda params, _: -value_of(hartmann, params)
    cases = [("Hartmann-6", *smooth, count) for count in (25, 100, 400)]
    for name in ("cc_cartpole_ppo/smooth", "cc_acrobot_dqn/smooth"):
        problem = problem_named(name)
        cases.append(
            (name, problem.space, lambda params, seed, p=problem: p.run(params, seed)[-1], 60)
        )
    cases += [("Hartmann-6", *smooth, count) for count in (1000, 10_000)]
    ours(*smooth, observed(*smooth, 25))
    rows = []
    for name, space, score, count in cases:
        seen = observed(space, score, count)
        seconds = ours(space, score, seen)
        usual, compared = statistics.median(seconds), ["-", "-"]
        if count <= 400:
            theirs = statistics.median(peer(space, score, seen))
            compared = [f"{theirs:.3f}", f"{usual / theirs:.2f}"]
        rows.append([name, f"{count:,}", f"{seconds[0]:.3f}", f"{usual:.3f}", *compared])
    print_table(
        ["problem", "runs", "ours, first", "ours, median", "Optuna GP, median", "ratio"], rows
    )
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    main()
