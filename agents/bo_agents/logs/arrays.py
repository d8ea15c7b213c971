"""Files of named arrays: NPZ, and the HDF5 layouts of D4RL, d3rlpy and Minari."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bo_agents.arrays import Bools
from bo_agents.logs.log import LogError, check_size
from bo_agents.logs.roles import Columns, assign
from bo_agents.logs.rows import Rows

Arrays = dict[str, NDArray[Any]]
MINARI_ARRAYS = ("observations", "actions", "rewards", "terminations", "truncations")


def read_npz(path: Path, columns: Columns) -> Rows:
    with np.load(path, allow_pickle=False) as file:

        def load(name: str) -> NDArray[Any]:
            try:
                return np.asarray(file[name])
            except ValueError:
                raise LogError(
                    f"{name} holds pickled objects, which are never loaded because they can run "
                    "code. Save it as an array of numbers with rows of equal length."
                ) from None

        if {"obs", "acts", "rews", "indices", "terminal"} <= set(file):
            return _join("imitation NPZ", _imitation_episodes(load), columns)
        return _flat("NPZ", list(file), load, columns)


def read_hdf5(path: Path, columns: Columns) -> Rows:
    try:
        import h5py
    except ImportError:
        install = shlex.join([sys.executable, "-m", "pip", "install", "h5py>=3.11"])
        raise LogError(f"HDF5 files need h5py. Run: {install}") from None

    with h5py.File(path, "r") as file:

        def load(name: str) -> NDArray[Any]:
            if not isinstance(found := file.get(name), h5py.Dataset):
                raise LogError(f"{name} is missing, or is a group of arrays. Save it as one array.")
            check_size(found.size, 1)
            return np.asarray(found[()])

        if numbers := _numbers(list(file), r"episode_(\d+)"):
            episodes = [{key: load(f"episode_{n}/{key}") for key in MINARI_ARRAYS} for n in numbers]
            return _join("Minari", episodes, columns)
        if numbers := _numbers(list(file), r"terminated_(\d+)"):
            return _join("d3rlpy", [_d3rlpy_episode(load, n) for n in numbers], columns)
        names: list[str] = []
        file.visit(lambda n: names.append(n) if isinstance(file[n], h5py.Dataset) else None)
        return _flat("D4RL HDF5", names, load, columns)


def _numbers(names: Sequence[str], pattern: str) -> list[int]:
    return sorted(int(found[1]) for name in names if (found := re.fullmatch(pattern, name)))


def _flat(
    kind: str, names: Sequence[str], load: Callable[[str], NDArray[Any]], columns: Columns
) -> Rows:
    roles = assign(names, columns)
    values = {name: load(name) for held in roles.values() for name in held}
    return Rows(kind, values, roles, lambda row: f"row {row}")


def _at_the_end(flag: object, steps: int) -> Bools:
    return (np.arange(steps) == steps - 1) & bool(flag)


def _d3rlpy_episode(load: Callable[[str], NDArray[Any]], number: int) -> Arrays:
    episode = {key: load(f"{key}_{number}") for key in ("observations", "actions", "rewards")}
    ended = _at_the_end(load(f"terminated_{number}"), len(episode["actions"]))
    return episode | {"terminated": ended}


def _imitation_episodes(load: Callable[[str], NDArray[Any]]) -> list[Arrays]:
    """`indices` splits the actions; each episode has one more observation than actions."""
    cuts, terminal = load("indices"), load("terminal")
    if len(terminal) != len(cuts) + 1:
        raise LogError(f"indices makes {len(cuts) + 1} episodes, but terminal has {len(terminal)}.")
    observations = np.split(load("obs"), cuts + np.arange(1, len(cuts) + 1))
    parts = (observations, np.split(load("acts"), cuts), np.split(load("rews"), cuts), terminal)
    return [
        {"observations": obs, "acts": acts, "rews": rews, "terminal": _at_the_end(end, len(acts))}
        for obs, acts, rews, end in zip(*parts, strict=True)
    ]


def _join(kind: str, episodes: Sequence[Mapping[str, NDArray[Any]]], columns: Columns) -> Rows:
    """Episodes that hold N actions, and N or N + 1 observations, as one table."""
    first = episodes[0]
    actions = assign(list(first), columns)["action"][0]
    extra = int(len(first["observations"]) == len(first[actions]) + 1)
    lengths = np.array([len(episode[actions]) for episode in episodes])
    for number, episode in enumerate(episodes):
        for name, array in episode.items():
            rows = int(lengths[number]) + extra * (name == "observations")
            if array.shape != (expected := (rows, *first[name].shape[1:])):
                raise LogError(
                    f"episode {number}: {name} has the shape {array.shape}, where its actions "
                    f"and the first episode call for {expected}. Save the episode again."
                )
    values = {name: np.concatenate([episode[name] for episode in episodes]) for name in first}
    values["episode"] = numbers = np.repeat(np.arange(len(episodes)), lengths)
    if extra:
        at, seen = np.arange(len(numbers)) + numbers, values["observations"]
        values |= {"observations": seen[at], "next_observations": seen[at + 1]}
    starts = lengths.cumsum() - lengths

    def place(row: int) -> str:
        return f"episode {numbers[row]}, row {row - starts[numbers[row]]}"

    return Rows(kind, values, assign(list(values), columns), place)
