"""The generated problem as an Optuna user has it. As a program: STORE PROBLEM TRIALS WORKERS."""

import json
import sqlite3
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import optuna
from optuna import distributions

from speed.problem import LIMIT, curve, result, space_of

optuna.logging.set_verbosity(optuna.logging.ERROR)
Row = tuple[Mapping[str, Any], Sequence[Mapping[str, float]]]


def ranges_of(problem: int) -> dict[str, distributions.BaseDistribution]:
    def convert(entry: Mapping[str, Any]) -> distributions.BaseDistribution:
        if "choices" in entry:
            return distributions.CategoricalDistribution(entry["choices"])
        whole = entry.get("type") == "int"
        kind = distributions.IntDistribution if whole else distributions.FloatDistribution
        return kind(entry["low"], entry["high"], log=entry.get("log", False))

    return {name: convert(entry) for name, entry in space_of(problem).items()}


def opened(store: Path | str, gp: bool = False, name: str = "study") -> optuna.Study:
    # With its default of 5 s, Optuna's workers die of a locked SQLite file.
    url, options = f"sqlite:///{store}", {"connect_args": {"timeout": 120}}
    if "://" in str(store):
        url, options = str(store).replace(":", "+psycopg:", 1), {}
    return optuna.create_study(
        study_name=name,
        storage=optuna.storages.RDBStorage(url, engine_kwargs=options),
        sampler=optuna.samplers.GPSampler() if gp else optuna.samplers.RandomSampler(),
        direction="maximize",
        load_if_exists=True,
    )


def loaded(store: Path) -> optuna.Study:
    return optuna.load_study(study_name="study", storage=f"sqlite:///{store}")


def trial_of(study: optuna.Study, problem: int, curves: bool = False) -> Callable[[], None]:
    ranges = ranges_of(problem)

    def ask_and_tell() -> None:
        trial = study.ask(ranges)
        params = trial.params | {"problem": problem}
        for step, report in enumerate(curve(params, trial.number) if curves else ()):
            trial.report(report["reward"], step)
        last = result(params, trial.number)
        trial.set_constraint("cost", last["cost"] - LIMIT)
        study.tell(trial, last["reward"])

    return ask_and_tell


def write_store(path: Path, problem: int, rows: Iterable[Row]) -> None:
    """SQL fills it far faster than Optuna would."""
    opened(path)
    ranges = ranges_of(problem)
    texts = {name: distributions.distribution_to_json(entry) for name, entry in ranges.items()}
    times = "2026-01-01 10:00:00.0", "2026-01-01 10:05:00.0"
    with closing(sqlite3.connect(path)) as database, database:

        def insert(table: str, *values: object) -> None:
            database.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values)

        for key, (params, reports) in enumerate(rows, 1):
            insert("trials", key - 1, 1, "COMPLETE", *times)
            insert("trial_values", key, 0, reports[-1]["reward"], "FINITE")
            excess = json.dumps(reports[-1]["cost"] - LIMIT)
            insert("trial_system_attributes", key, "constraints:cost", excess)
            for name, entry in ranges.items():
                insert("trial_params", key, name, entry.to_internal_repr(params[name]), texts[name])
            for step, report in enumerate(reports):
                insert("trial_intermediate_values", key, step, report["reward"], "FINITE")


def search(store: str, problem: int, trials: int) -> None:
    once = trial_of(opened(store, gp=True), problem, curves=True)
    for _ in range(trials):
        once()


if __name__ == "__main__":
    store, (problem, trials, workers) = sys.argv[1], map(int, sys.argv[2:])
    opened(store)
    with get_context("fork").Pool(workers) as crew:
        crew.starmap(search, [(store, problem, trials // workers)] * workers)
