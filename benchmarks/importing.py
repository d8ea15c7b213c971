"""Time importing large histories, beside Optuna's own load of the same store.

python benchmarks/importing.py [--trials 10000 100000] [--repeats 3]
"""

import argparse
import json
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
    distribution_to_json,
)

from bo_service.exchange import export_study, import_study
from bo_service.store.store import Store

SPACE = {
    "learning_rate": FloatDistribution(1e-5, 1e-2, log=True),
    "discount": FloatDistribution(0.9, 0.999),
    "entropy": FloatDistribution(0.0, 0.1),
    "width": IntDistribution(32, 512),
    "loss": CategoricalDistribution(["squared", "huber"]),
}


def write_files(folder: Path, count: int) -> None:
    """The same trials as a table and in Optuna's store, which SQL fills far faster than Optuna."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "learning_rate": 10 ** rng.uniform(-5, -2, count),
            "discount": rng.uniform(0.9, 0.999, count),
            "entropy": rng.uniform(0, 0.1, count),
            "width": rng.integers(32, 513, count),
            "loss": rng.choice(["squared", "huber"], count),
            "reward": rng.normal(size=count),
        }
    )
    table.to_csv(folder / "table.csv", index=False)
    optuna.create_study(storage=f"sqlite:///{folder}/optuna.db", study_name="s")
    with closing(sqlite3.connect(folder / "optuna.db")) as database, database:
        database.executemany(
            "INSERT INTO trials VALUES (?, ?, 1, 'COMPLETE', ?, ?)",
            ((n + 1, n, "2026-01-01 10:00:00.0", "2026-01-01 10:05:00.0") for n in range(count)),
        )
        database.executemany(
            "INSERT INTO trial_values VALUES (NULL, ?, 0, ?, 'FINITE')",
            enumerate(table["reward"].tolist(), 1),
        )
        texts = {name: distribution_to_json(entry) for name, entry in SPACE.items()}
        database.executemany(
            "INSERT INTO trial_params VALUES (NULL, ?, ?, ?, ?)",
            (
                (n, name, entry.to_internal_repr(row[name]), texts[name])
                for n, row in enumerate(table.to_dict("records"), 1)
                for name, entry in SPACE.items()
            ),
        )


def seconds(work: Callable[[], object]) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def load_with_optuna(path: Path) -> None:
    optuna.load_study(study_name="s", storage=f"sqlite:///{path}").get_trials(deepcopy=False)


def measure(folder: Path, count: int, repeat: int) -> dict[str, dict[str, float]]:
    store = Store(folder / f"store-{repeat}.db")
    times = {
        "import table": seconds(partial(import_study, store, folder / "table.csv", "table")),
        "import Optuna store": seconds(partial(import_study, store, folder / "optuna.db", "s")),
        "Optuna's own load": seconds(partial(load_with_optuna, folder / "optuna.db")),
    }
    history = store.load("s")
    assert len(history.trials) == count
    times["export CSV"] = seconds(partial(export_study, history, folder / "out.csv"))
    times["export JSON"] = seconds(partial(export_study, history, folder / "out.json"))
    del history
    times["import JSON"] = seconds(partial(import_study, store, folder / "out.json", "json"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for count in arguments.trials:
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), count)
            repeats = [measure(Path(folder), count, repeat) for repeat in range(arguments.repeats)]
        for task in repeats[0]:
            medians = {
                f"{clock}_seconds": round(float(np.median([r[task][clock] for r in repeats])), 2)
                for clock in ("wall", "cpu")
            }
            print(json.dumps({"trials": count, "task": task, **medians}), flush=True)


if __name__ == "__main__":
    main()
