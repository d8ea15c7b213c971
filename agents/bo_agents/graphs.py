"""Training on a GPU, where launching a small kernel takes longer than running it."""

import gc
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")

_TURN = threading.Lock()


@contextmanager
def occupying(device: str) -> Iterator[None]:
    """Surrounds all work on a GPU. Threads take turns, because a recording takes in every kernel
    on its stream, and results are made repeatable."""
    if device == "cpu":
        yield
        return
    with (
        _TURN,
        torch.cuda.stream(_stream()),
        torch.autograd.set_multithreading_enabled(False),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(
                'the GPU has too little free memory. Use fewer workers, or device = "cpu".'
            ) from error
        _stream().synchronize()


@cache
def _stream() -> torch.cuda.Stream:
    """The default stream cannot be recorded."""
    return torch.cuda.Stream()


class Recording(NamedTuple):
    inputs: list[Tensor]
    replay: Callable[[], None]
    result: Any


class Graphs:
    """Calls functions of tensors. On a GPU, the first call with some shapes is recorded as a CUDA
    graph, and later ones replay its kernels with no Python in between.

    So a function may not read a tensor's value, or use a Python value that changes, and it must
    change its state in place. Its result holds until its next call.
    """

    def __init__(self, device: str | torch.device) -> None:
        self.device = torch.device(device)
        self._recordings: dict[Hashable, Recording] = {}

    def call(self, function: Callable[..., Result], *inputs: Tensor) -> Result:
        """The inputs may be on any device."""
        if self.device.type == "cpu":
            return function(*inputs)
        key = (function.__qualname__, *(tensor.shape for tensor in inputs))
        if recording := self._recordings.get(key):
            for kept, tensor in zip(recording.inputs, inputs, strict=True):
                kept.copy_(tensor, non_blocking=True)
            recording.replay()
            return recording.result
        kept_inputs = [tensor.to(self.device, copy=True) for tensor in inputs]
        # Recording runs nothing. This call does the work, and lets the libraries set themselves up.
        result = function(*kept_inputs)
        self._recordings[key] = _record(function, kept_inputs)
        return result


def _record(function: Callable[..., object], inputs: list[Tensor]) -> Recording:
    graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
    # Torch keeps the generator's state that it makes here, and later changes it in any mode.
    with torch.inference_mode(False):
        graph.capture_begin(capture_error_mode="thread_local")
    # Collecting an old graph would spoil this one.
    gc.disable()
    try:
        return Recording(inputs, graph.replay, function(*inputs))
    finally:
        graph.capture_end()
        if collecting:
            gc.enable()
