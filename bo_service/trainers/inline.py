"""A function that is called in the caller's own process."""

import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bo_service.trainers.clock import Clock
from bo_service.trainers.protocol import Job, Training, as_report, reports_of

TrainFunction = Callable[[dict[str, Any], int], Any]


class InlineTrainer:
    stacks = False

    def __init__(self, function: TrainFunction, minutes: float | None = None) -> None:
        self._function, self._minutes = function, minutes

    def start(self, jobs: Sequence[Job]) -> Training:
        (job,) = jobs
        return Clock(self._minutes).timing(self._train(job))

    def _train(self, job: Job) -> Training:
        output = self._function(job.params, job.seed)
        try:
            for value in reports_of(output):
                # Trainers seed the global generators, so a paused run needs them back as they were.
                restore = _save_generators()
                yield [as_report(value)]
                restore()
        finally:
            getattr(output, "close", lambda: None)()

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
