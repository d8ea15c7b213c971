"""The tuner's own time per run, apart from the suggestion, beside Optuna's.

Every trainer does nothing, every search is random and every store is a new SQLite file. A run's
time is taken from one run's end to the next one's, so start-up and the final choice are left out.

    python benchmarks/overhead.py [--runs 300] [--folder DIR]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from bo_service import Study
from bo_service.core.history import History
from bo_service.trainers.machine import describe_machine

PROGRAM = ["sh", "-c", """echo '{"reward": 1}'"""]
TARGET_MS = 10


def ours(folder: Path, name: str, runs: int, **trainer: Any) -> np.ndarray:
    definition = {
        "name": name,
        "folder": folder,
        "space": {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}},
        "objective": {"maximize": "reward"},
        "budget": {"trials": runs + 1, "seeds": 1, "confirm": 0},
        "search": {"engine": "random"},
        **trainer,
    }
    study = Study.open(definition, store=folder / f"{name}.db")
    ends: list[float] = []

    def progress(history: History) -> None:
        if history.runs[-1].state == "complete":
            ends.append(time.perf_counter())

    study.run(None if trainer else lambda params, seed: params["x"], progress)
    return np.diff(ends) - [decision.seconds for decision in study.history.decisions[1 : runs + 1]]


def optunas(folder: Path, runs: int) -> np.ndarray:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        storage=f"sqlite:///{folder / 'optuna.db'}", sampler=optuna.samplers.RandomSampler(0)
    )
    ends: list[float] = []
    study.optimize(
        lambda trial: trial.suggest_float("x", 0, 1) + trial.suggest_float("y", 0, 1),
        n_trials=runs + 1,
        callbacks=[lambda *_: ends.append(time.perf_counter())],
    )
    return np.diff(ends)


def bare_subprocess(runs: int) -> np.ndarray:
    ends = []
    for _ in range(runs + 1):
        subprocess.run(PROGRAM, capture_output=True, check=True)
        ends.append(time.perf_counter())
    return np.diff(ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--folder", type=Path, help="on the disk that is to hold the stores")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        folder = Path(scratch).resolve()
        (folder / "train.py").write_text("def train(params, seed):\n    return params['x']\n")
        seconds = {
            "inline": ours(folder, "inline", args.runs),
            "function": ours(folder, "function", args.runs, function="train.py:train"),
            "command, its subprocess included": ours(folder, "command", args.runs, command=PROGRAM),
            "the bare subprocess": bare_subprocess(args.runs),
            f"Optuna {optuna.__version__}, inline": optunas(folder, args.runs),
        }
    machine = describe_machine()
    print(f"{args.runs} runs; {machine['cpu']}, {machine['cores']} cores; target {TARGET_MS} ms")
    print(f"{'ms per run':34}{'median':>8}{'mean':>8}{'95%':>8}")
    for name, each in seconds.items():
        figures = np.median(each), each.mean(), np.quantile(each, 0.95)
        print(f"{name:34}" + "".join(f"{1000 * figure:8.2f}" for figure in figures))


if __name__ == "__main__":
    main()
