"""A run's whole state in one safetensors file.

A class that has state lists its attributes in `saved`. They are tensors, which are restored in
place, numbers, generators, or more such objects, alone or in sequences.
"""

import json
import os
import uuid
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

FORMAT = 1
PATTERN = "checkpoint-*.safetensors"
Arrays = dict[str, NDArray[Any]]


class DamagedError(Exception):
    """The file is not what was written."""


def gather(whole: object) -> Arrays:
    arrays = {}
    for name, _, _, value in _leaves(whole, ""):
        state = value.get_state() if isinstance(value, torch.Generator) else value
        arrays[name] = np.asarray(state.cpu() if torch.is_tensor(state) else state, order="C")
    return arrays


def restore(whole: object, arrays: Arrays) -> None:
    for name, owner, attribute, value in _leaves(whole, ""):
        if isinstance(value, torch.Generator):
            value.set_state(torch.from_numpy(arrays[name]))
        elif torch.is_tensor(value):
            value.copy_(torch.from_numpy(arrays[name]))
        else:
            setattr(owner, attribute, arrays[name].item())


def write(folder: Path, number: int, arrays: Arrays, facts: Mapping[str, Any]) -> None:
    """Write, rename, and remove earlier ones. A writer that has been left behind by another
    therefore never replaces or removes the later checkpoint."""
    folder.mkdir(parents=True, exist_ok=True)
    path, partial = (
        folder / PATTERN.replace("*", f"{number:04}"),
        folder / f".{uuid.uuid4().hex}.tmp",
    )
    text = json.dumps({**facts, "format": FORMAT})
    try:
        save_file(arrays, partial, {"facts": text, "checksum": _checksum(arrays, text)})
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from None
    finally:
        partial.unlink(missing_ok=True)
    for earlier in newest_first(folder):
        if earlier < path:
            earlier.unlink(missing_ok=True)


def newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob(PATTERN), reverse=True)


def read(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safe_open(path, "np") as file:
            names, metadata = file.keys(), file.metadata()
            arrays = {name: file.get_tensor(name) for name in names}
        if metadata["checksum"] != _checksum(arrays, metadata["facts"]):
            raise DamagedError("its checksum is wrong")
        facts = json.loads(metadata["facts"])
    except (SafetensorError, KeyError, TypeError) as error:
        raise DamagedError(str(error)) from None
    if facts["format"] != FORMAT:
        raise ValueError(
            f"{path} has format {facts['format']}, and this version reads format {FORMAT}. "
            "Resume with the version of bo-service that wrote it."
        )
    return arrays, facts


def _checksum(arrays: Arrays, text: str) -> str:
    total = zlib.crc32(text.encode())
    for name in sorted(arrays):
        total = zlib.crc32(
            np.ascontiguousarray(arrays[name]).data, zlib.crc32(name.encode(), total)
        )
    return str(total)


def _leaves(owner: Any, prefix: str) -> Iterator[tuple[str, Any, str, Any]]:
    """Each attribute is read only when its turn comes, so a size can be restored before a view."""
    listed = isinstance(owner, list | tuple)
    for key in map(str, range(len(owner))) if listed else owner.saved:
        value = owner[int(key)] if listed else getattr(owner, key)
        if isinstance(value, list | tuple) or hasattr(value, "saved"):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", owner, key, value
