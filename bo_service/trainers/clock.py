"""The time limit of a run."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from bo_service.trainers.channel import readable
from bo_service.trainers.protocol import RunError, Training

_LONGEST_WAIT_SECONDS = 3600.0


class Clock:
    """Runs from its making, except while the training that it times is paused."""

    def __init__(self, minutes: float | None, runs: int = 1, at_least: float = 0.0) -> None:
        self._minutes = minutes
        self._deadline = time.monotonic() + max(60 * (minutes or math.inf) * runs, at_least)

    def check(self) -> float:
        """The seconds that are left."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise RunError(
                f"the run took longer than minutes_per_run = {self._minutes:g}. "
                "Raise that under [budget], or see what the trainer waits for."
            )
        return left

    def wait(self, sources: Sequence[Any]) -> list[Any]:
        while not (ready := readable(sources, min(self.check(), _LONGEST_WAIT_SECONDS))):
            pass
        return ready

    def timing(self, training: Training) -> Training:
        with closing(training):
            for reports in training:
                left = self.check()
                yield reports
                self._deadline = time.monotonic() + left
