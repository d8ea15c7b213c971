"""A user's log: reading each format, checking it, training on it, and the policy that results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from offline_logs import OWN_COLUMNS, noisy_log

from bo_agents.logs import read_log
from bo_agents.spibb import SPIBB_DQN
from speed.case import Case, Peer, Size
from speed.inputs import Inputs
from speed.meter import Cost, cli, timed

ROWS, MANY_ROWS = Size("rows", 1000, 10_000), Size("rows", 1000, 30_000)
WIDE = 20


def _write(log: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".csv":
        return log.to_csv(path, index=False)
    arrays = {
        "observations": log.filter(regex="^obs_").to_numpy(),
        "next_observations": log.filter(regex="^next_obs_").to_numpy(),
        "actions": log.action.to_numpy(),
        "rewards": log.reward.to_numpy(),
        "terminals": log.terminated.to_numpy(),
        "timeouts": log.truncated.to_numpy(),
    }
    if path.suffix == ".npz":
        return np.savez(path, **arrays)
    with h5py.File(path, "w") as file:
        return file.update(arrays)


def log_file(inputs: Inputs, rows: int, suffix: str = "csv", columns: int = WIDE) -> Path:
    name = f"log-{rows}x{columns}.{suffix}"
    return inputs.made(name, lambda path: _write(noisy_log(rows, columns, inputs.seed), path))


def read(suffix: str, reader: Callable[[Path], object], inputs: Inputs, rows: int) -> Cost:
    return timed(partial(reader, log_file(inputs, rows, suffix)))


def _read_hdf5(path: Path) -> list[np.ndarray]:
    with h5py.File(path) as file:
        return [array[:] for array in file.values()]


def reading(suffix: str, name: str, floor: Callable[[Path], object], target: float) -> Case:
    peer = Peer(name, partial(read, suffix, floor), target)
    return Case(f"read-log-{suffix}/python", MANY_ROWS, partial(read, suffix, read_log), peer)


def train(columns: int, inputs: Inputs, rows: int) -> Cost:
    """Reading, counts, the fitted baseline, one policy and its score."""
    params = {"dataset": str(log_file(inputs, rows, columns=columns))}
    return timed(lambda: list(SPIBB_DQN.train(params, [inputs.seed])))


CASES = [
    reading("csv", "pandas' `read_csv`", pd.read_csv, target=2),
    reading("npz", "NumPy's `load`", lambda path: dict(np.load(path)), target=10),
    reading("hdf5", "h5py", _read_hdf5, target=10),
    Case("dataset-check/cli", ROWS, lambda i, n: cli("dataset", "check", log_file(i, n))),
    Case("train-log-4-columns/python", ROWS._replace(usual=6000), partial(train, OWN_COLUMNS)),
    Case("train-log-20-columns/python", ROWS, partial(train, WIDE)),
]
