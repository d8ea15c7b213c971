"""The worker: take runs, train them, store their reports, until nothing is left."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace

from bo_service.core.history import History
from bo_service.core.records import PURPOSES, Decision, Purpose, Run
from bo_service.trainers.protocol import Trainer, describe_failure
from bo_service.worker import interrupts
from bo_service.worker.attempt import Attempt
from bo_service.worker.checks import (
    check_disk,
    check_machine,
    check_outcome,
    excuse,
    stop_if_broken,
)
from bo_service.worker.claims import Want
from bo_service.worker.dispatcher import Dispatcher
from bo_service.worker.transitions import finished

STORE_EVERY_SECONDS = 1.0
WAIT_SECONDS = 0.25
Progress = Callable[[History], None]


class Worker:
    def __init__(self, dispatcher: Dispatcher, trainer: Trainer, progress: Progress | None) -> None:
        self._dispatcher = dispatcher
        self._trainer = trainer
        self._progress = progress or (lambda _: None)
        self._open: dict[int, Attempt] = {}
        self._heed_interrupt: Callable[[], None] = lambda: None
        self._recall = interrupts.Recall()
        self._training: Sequence[Run] = ()
        self._failures: set[int] | None = set()

    def work(self, purposes: Collection[Purpose] = PURPOSES, linger: bool = True) -> None:
        """With `linger`, wait for other workers' runs, which may be lost or lead to more."""
        dispatcher, want = self._dispatcher, Want(purposes, self._trainer.stacks)
        dispatcher.working_since = dispatcher.store.now()
        dispatcher.release()
        # A kill may have come between the last failure and its excuse.
        excuse(dispatcher, search_over=False)
        with interrupts.noticed() as self._heed_interrupt, self._recall.listening():
            try:
                with dispatcher.pulse.beating(self._beat):
                    while runs := self._next_runs(want, linger):
                        self._progress(dispatcher.history)
                        self._train(runs)
                        self._progress(dispatcher.history)
                        self._check(runs)
            finally:
                self._leave()

    def _check(self, runs: Sequence[Run]) -> None:
        state = self._dispatcher.history.runs[runs[0].number].state
        check_outcome(self._dispatcher, runs[0].number)
        if state in ("complete", "paused"):
            self._failures = None
        elif state == "failed" and self._failures is not None:
            self._failures.update(run.number for run in runs)
            check_machine(self._dispatcher, self._failures)

    def _beat(self) -> None:
        # Read first, so that the history below is never older than these runs.
        runs = self._training
        history = self._dispatcher.renew()
        lost = any(history.runs[run.number].attempt > run.attempt for run in runs)
        if runs and (lost or history.control.stopped):
            self._recall.request(runs)

    def _leave(self) -> None:
        """Each step is taken, last first, even if a second Ctrl-C cuts another short."""
        # The leases run out by themselves, so a store that is away is not waited for.
        with self._dispatcher.impatient(), ExitStack() as steps:
            steps.callback(setattr, self._dispatcher, "working_since", None)
            steps.callback(self._dispatcher.release)
            steps.callback(self._trainer.close)
            for attempt in self._open.values():
                steps.callback(attempt.close)

    def _next_runs(self, want: Want, linger: bool) -> list[Run]:
        dispatcher = self._dispatcher
        while not (runs := dispatcher.take(want, self._vet)) and linger and self._awaits(want):
            while True:
                self._close_unwanted(())
                self._progress(dispatcher.history)
                time.sleep(WAIT_SECONDS)
                if dispatcher.has_work(want) or not self._awaits(want):
                    break
        self._close_unwanted(runs)
        return runs

    def _awaits(self, want: Want) -> bool:
        history = self._dispatcher.history
        running = any(run.purpose in want.purposes for run in history.running)
        return running and not history.control.stopped

    def _vet(self, decision: Decision) -> None:
        self._heed_interrupt()
        if decision.kind == "end":
            stop_if_broken(self._dispatcher, search_over=True)

    def _close_unwanted(self, taken: Sequence[Run]) -> None:
        """Keep a paused training only while nobody else has stopped its run or carried it on."""
        for number, attempt in list(self._open.items()):
            now, then = self._dispatcher.history.runs[number], attempt.runs[0]
            ours = any(run.number == number for run in taken) and now.attempt == then.attempt + 1
            waiting = now.state in ("paused", "running") and now.attempt == then.attempt
            if not ours and not waiting:
                self._open.pop(number).close()

    def _train(self, runs: Sequence[Run]) -> None:
        dispatcher, first = self._dispatcher, runs[0]
        if first.number not in self._open:
            dispatcher.fetch_files(runs)
            training = self._trainer.start([dispatcher.job(run) for run in runs])
            self._open[first.number] = Attempt(training, runs)
        attempt = self._open[first.number]
        attempt.runs = self._training = runs
        try:
            ended, error = self._advance(attempt)
        except interrupts.Recalled:
            self._heed_interrupt()
            self._open.pop(first.number).close()
            dispatcher.release()
            return
        finally:
            self._training = ()
        if not ended:
            self._store(attempt, lambda _, run: replace(run, state="paused", lease=None))
            return
        self._open.pop(first.number).close()
        if error:
            check_disk(dispatcher, error)
        now = dispatcher.store.now()
        self._store(attempt, lambda history, run: finished(history, run, error, now))

    def _advance(self, attempt: Attempt) -> tuple[bool, str | None]:
        """Train until the runs pause or end. Gives whether they ended, and with what error."""
        pause_after, stored_at = attempt.runs[0].pause_after, time.monotonic()
        while pause_after is None or attempt.steps < pause_after:
            try:
                if not self._recall.during(attempt.runs, attempt.step):
                    return True, None
            except (Exception, SystemExit) as failure:
                return True, describe_failure(failure)
            self._heed_interrupt()
            if time.monotonic() - stored_at > STORE_EVERY_SECONDS and attempt.steps != pause_after:
                self._store_reports(attempt)
                stored_at = time.monotonic()
        return False, None

    def _store_reports(self, attempt: Attempt) -> None:
        accepted = True
        # Training goes on while the store is away: the next write holds these reports too.
        with self._dispatcher.impatient():
            accepted = self._store(attempt, lambda _, run: run)
        history = self._dispatcher.history
        self._progress(history)
        # A run that seems to have made its last report is let finish.
        if not accepted or (
            history.control.stopped and attempt.steps != (history.full_length or 1)
        ):
            raise interrupts.Recalled

    def _store(self, attempt: Attempt, then: Callable[[History, Run], Run]) -> bool:
        self._heed_interrupt()
        self._dispatcher.send_files(attempt.runs)
        return self._dispatcher.write(
            attempt.runs, lambda history, run: then(history, attempt.brought_up_to_date(run))
        )
