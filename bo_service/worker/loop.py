"""The worker: take runs, train them, store their reports, until nothing is left."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from bo_service.core.errors import InputError, StudyError
from bo_service.core.history import Change, History
from bo_service.core.records import Purpose, Report, Run
from bo_service.trainers.machine import describe_machine
from bo_service.trainers.protocol import RunError, Trainer, Training, describe_failure
from bo_service.worker.dispatcher import Dispatcher
from bo_service.worker.leases import LEASE_SECONDS
from bo_service.worker.transitions import broken_start, finished, missing_metric

MAX_REPORTS = 1_000_000
STORE_EVERY_SECONDS = 1.0
WAIT_SECONDS = 0.25
Progress = Callable[[History], None]


@dataclass
class Attempt:
    """A training in this process. A replay passes over the reports that are already stored."""

    training: Training
    curves: list[list[Report]]
    steps: int = 0
    seconds: float = 0.0
    unstored_seconds: float = 0.0
    runs: Sequence[Run] = ()

    def close(self) -> None:
        # A trainer that fails while it is being stopped has already given all that is needed.
        with suppress(Exception, SystemExit):
            self.training.close()


class Worker:
    def __init__(self, dispatcher: Dispatcher, trainer: Trainer, progress: Progress | None) -> None:
        self._dispatcher = dispatcher
        self._trainer = trainer
        self._progress = progress or (lambda _: None)
        self._open: dict[int, Attempt] = {}

    def work(self, purposes: Collection[Purpose]) -> None:
        dispatcher = self._dispatcher
        dispatcher.release()
        dispatcher.working_since = time.time()
        # A kill may have come between the last failure and its excuse.
        self._excuse(search_over=False)
        try:
            with self._heartbeat():
                while runs := self._next_runs(purposes):
                    self._progress(dispatcher.history)
                    self._train(runs)
                    self._progress(dispatcher.history)
                    self._check(runs)
        finally:
            for attempt in self._open.values():
                attempt.close()
            self._trainer.close()
            dispatcher.release()
            dispatcher.working_since = None

    def _next_runs(self, purposes: Collection[Purpose]) -> list[Run]:
        dispatcher, stack = self._dispatcher, self._trainer.stacks
        runs = dispatcher.take(purposes, stack)
        while not runs:
            if decision := dispatcher.next_decision(purposes, can_pause=True):
                if decision.kind == "end":
                    self._stop_if_broken(search_over=True)
                runs = dispatcher.record(decision, stack)
            elif any(run.purpose in purposes for run in dispatcher.history.running):
                self._progress(dispatcher.history)
                time.sleep(WAIT_SECONDS)
                runs = dispatcher.take(purposes, stack)
            else:
                break
        self._close_unwanted(runs)
        return runs

    def _close_unwanted(self, taken: Sequence[Run]) -> None:
        """Keep a paused training only while nobody else has stopped its run or carried it on."""
        for number, attempt in list(self._open.items()):
            now, then = self._dispatcher.history.runs[number], attempt.runs[0]
            ours = any(run.number == number for run in taken) and now.attempt == then.attempt + 1
            waiting = now.state in ("paused", "running") and now.attempt == then.attempt
            if not ours and not waiting:
                self._open.pop(number).close()

    def _train(self, runs: Sequence[Run]) -> None:
        first = runs[0]
        if first.number not in self._open:
            training = self._trainer.start([self._dispatcher.job(run) for run in runs])
            self._open[first.number] = Attempt(training, [list(run.reports) for run in runs])
        attempt = self._open[first.number]
        attempt.runs = runs
        stored_at, error = time.monotonic(), None
        while first.pause_after is None or attempt.steps < first.pause_after:
            try:
                self._step(attempt)
            except StopIteration:
                break
            except (Exception, SystemExit) as failure:
                error = describe_failure(failure)
                break
            if time.monotonic() - stored_at > STORE_EVERY_SECONDS:
                if not self._store(attempt, lambda _, run: run):
                    break
                self._progress(self._dispatcher.history)
                stored_at = time.monotonic()
        else:
            self._store(attempt, lambda _, run: replace(run, state="paused", lease=None))
            return
        self._open.pop(first.number).close()
        self._store(attempt, lambda history, run: finished(history, run, error))

    def _step(self, attempt: Attempt) -> None:
        began = time.monotonic()
        try:
            reports = next(attempt.training)
        finally:
            attempt.seconds += (took := time.monotonic() - began)
            attempt.unstored_seconds += took
        attempt.steps += 1
        for curve, report in zip(attempt.curves, reports, strict=True):
            if attempt.steps > len(curve):
                curve.append(report)
        limit = self._dispatcher.history.definition.budget.minutes_per_run
        if limit and attempt.seconds > 60 * limit * len(reports):
            raise RunError(f"the run took longer than minutes_per_run = {limit:g}.")
        if attempt.steps > MAX_REPORTS:
            raise RunError(f"a run may make {MAX_REPORTS:,} reports at most. Report less often.")

    def _store(self, attempt: Attempt, then: Callable[[History, Run], Run]) -> bool:
        curves = {
            run.number: curve for run, curve in zip(attempt.runs, attempt.curves, strict=True)
        }
        seconds, attempt.unstored_seconds = attempt.unstored_seconds / len(curves), 0.0
        machine = describe_machine()

        def edit(history: History, run: Run) -> Run:
            reports = tuple(curves[run.number])
            return then(
                history,
                replace(run, reports=reports, seconds=run.seconds + seconds, machine=machine),
            )

        return self._dispatcher.write(attempt.runs, edit)

    def _check(self, runs: Sequence[Run]) -> None:
        history = self._dispatcher.history
        run = history.runs[runs[0].number]
        if run.state == "failed":
            self._stop_if_broken(search_over=False)
        elif run.state == "complete" and (problem := missing_metric(history, run.result)):
            raise InputError(
                f"{history.name}: {problem} The run is kept; mend the study and run it again."
            )

    def _stop_if_broken(self, search_over: bool) -> None:
        if failed := self._excuse(search_over):
            raise StudyError(
                f"{self._dispatcher.history.name}: the first {len(failed)} run(s) all failed, the "
                f"last with:\n\n{failed[-1].error}\n\n"
                "Mend the trainer and run the study again. These runs will not count."
            )

    def _excuse(self, search_over: bool) -> list[Run]:
        def change(history: History) -> Change:
            return Change(
                runs=[replace(run, state="excused") for run in broken_start(history, search_over)]
            )

        runs = broken_start(self._dispatcher.history, search_over)
        if runs:
            self._dispatcher.update(change)
        return [run for run in runs if run.error]

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        done = threading.Event()

        def beat() -> None:
            while not done.wait(LEASE_SECONDS / 6):
                # The training thread meets the same trouble at its next write, and reports it.
                with suppress(StudyError):
                    self._dispatcher.renew()

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
