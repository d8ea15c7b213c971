"""A function that is called in the caller's own process."""

import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bo_service.trainers.protocol import Job, Training, as_report, reports_of

TrainFunction = Callable[[dict[str, Any], int], Any]


class InlineTrainer:
    stacks = False

    def __init__(self, function: TrainFunction) -> None:
        self._function = function
        self._active: object = None
        self._restore: dict[object, Callable[[], None] | None] = {}

    def start(self, jobs: Sequence[Job]) -> Training:
        (job,), token = jobs, object()
        self._switch_to(token)
        output = None
        try:
            output = self._function(job.params, job.seed)
            for value in reports_of(output):
                yield [as_report(value)]
                self._switch_to(token)
        finally:
            del self._restore[token]
            getattr(output, "close", lambda: None)()

    def _switch_to(self, token: object) -> None:
        """Trainers seed the global generators, so a paused run needs them back as it left them."""
        if token is self._active:
            return
        if self._active in self._restore:
            self._restore[self._active] = _save_generators()
        if restore := self._restore.setdefault(token, None):
            restore()
        self._active = token

    def close(self) -> None:
        """Nothing is kept between runs."""


def _save_generators() -> Callable[[], None]:
    python, numpy, torch = random.getstate(), np.random.get_state(), sys.modules.get("torch")
    cpu = torch.get_rng_state() if torch else None
    cuda = torch.cuda.get_rng_state_all() if torch and torch.cuda.is_initialized() else []

    def restore() -> None:
        random.setstate(python)
        np.random.set_state(numpy)
        if torch:
            torch.set_rng_state(cpu)
            torch.cuda.set_rng_state_all(cuda)

    return restore
