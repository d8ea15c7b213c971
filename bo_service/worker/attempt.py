"""One training in this process, and what it has reported."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bo_service.core.records import Report, Run
from bo_service.trainers.machine import describe_machine
from bo_service.trainers.protocol import RunError, Training

MAX_REPORTS = 1_000_000


class Attempt:
    """A replay passes over the reports that are already stored."""

    def __init__(self, training: Training, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.steps = 0
        self._training = training
        self._curves = {run.number: list(run.reports) for run in runs}
        self._earlier_seconds = {run.number: run.seconds for run in runs}
        self._seconds = 0.0
        self._last: Sequence[Report] = ()

    def step(self) -> bool:
        """Train up to the next report. False once the training has ended."""
        began = time.monotonic()
        try:
            reports = next(self._training, None)
        finally:
            self._seconds += time.monotonic() - began
        if reports is None:
            # A trainer that goes on from its checkpoint may end before it has caught up.
            for curve, report in zip(self._curves.values(), self._last, strict=False):
                if self.steps <= len(curve) and curve[-1] != report:
                    curve.append(report)
            return False
        self.steps, self._last = self.steps + 1, reports
        for curve, report in zip(self._curves.values(), reports, strict=True):
            if self.steps > len(curve):
                curve.append(report)
        if self.steps > MAX_REPORTS:
            raise RunError(f"a run may make {MAX_REPORTS:,} reports at most. Report less often.")
        return True

    def brought_up_to_date(self, run: Run) -> Run:
        return replace(
            run,
            reports=tuple(self._curves[run.number]),
            seconds=self._earlier_seconds[run.number] + self._seconds / len(self.runs),
            machine=describe_machine(),
        )

    def close(self) -> None:
        # A trainer that fails while it is being stopped has already given all that is needed.
        with suppress(Exception, SystemExit):
            self._training.close()
