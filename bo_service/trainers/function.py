"""A function that a study file names, called in processes that are kept between runs."""

import signal
import socket
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from bo_service.trainers.channel import Channel
from bo_service.trainers.clock import Clock
from bo_service.trainers.environment import run_variables
from bo_service.trainers.output import Log
from bo_service.trainers.process import Keeper, early_exit, python_running
from bo_service.trainers.protocol import Job, RunError, Training

# Importing is timed apart from the run, which would otherwise fare worse in a new process.
LEAST_IMPORT_SECONDS = 30.0
CLOSE_SECONDS = 30.0


class Host:
    """The tuner's end of `host.py`."""

    def __init__(self, folder: Path, files: Sequence[int]) -> None:
        ours, theirs = socket.socketpair()
        self.channel, self.keeper = Channel(ours), Keeper(folder)
        with theirs:
            words = python_running("bo_service.trainers.host")
            self.keeper.start(words, {}, [theirs.fileno(), *files])

    def answer(self, clock: Clock, errors: Log) -> Any:
        """The body of the next message, which is None for all but reports."""
        # The trainer's own children may hold the channel open after it has died.
        ready = clock.wait([self.channel, self.keeper])
        kind, body, _ = self.channel.receive() if self.channel in ready else ("gone", None, [])
        if kind == "gone":
            clock.wait([self.keeper])
            raise early_exit("the trainer's process", self.keeper.wait(), errors.tail())
        if kind == "interrupted":
            raise KeyboardInterrupt
        if kind == "exited":
            # `sys.exit` seldom carries the reason, which argparse and others print first.
            raise RunError(f"{errors.tail()}\n{body}".strip())
        if kind == "failed":
            raise RunError(body)
        return body

    def close(self) -> None:
        with closing(self.keeper), closing(self.channel):
            self.keeper.stop(signal.SIGINT)


class FunctionTrainer:
    """Each live run has a process to itself, so a paused one finds its generators as it left them.

    A process in which a run has failed is not used again: a CUDA error, for one, would persist.
    """

    stacks = False

    def __init__(self, reference: str, folder: Path, minutes: float | None = None) -> None:
        self._reference, self._folder, self._minutes = reference, folder, minutes
        self._idle: list[Host] = []

    def start(self, jobs: Sequence[Job]) -> Training:
        (job,) = jobs
        request = {"function": self._reference, "params": job.params, "seed": job.seed}
        with closing(Log(job.folder, "stdout")) as out, closing(Log(job.folder, "stderr")) as err:
            files = [out.file.fileno(), err.file.fileno()]
            warm = self._warm_host()
            host, sound = warm or Host(self._folder, files), False
            try:
                host.channel.send("run", request | {"variables": run_variables(job)}, files)
                if not warm:
                    host.answer(Clock(self._minutes, at_least=LEAST_IMPORT_SECONDS), err)
                clock = Clock(self._minutes)
                yield from clock.timing(_reports(host, clock, err))
                sound = True
            except GeneratorExit:
                sound = _stop(host, err)
                raise
            finally:
                if sound:
                    self._idle.append(host)
                else:
                    host.close()

    def _warm_host(self) -> Host | None:
        while self._idle:
            if (host := self._idle.pop()).keeper.alive():
                return host
            host.close()
        return None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _reports(host: Host, clock: Clock, errors: Log) -> Training:
    while report := host.answer(clock, errors):
        yield [report]
        host.channel.send("next")


def _stop(host: Host, errors: Log) -> bool:
    """Close the generator, and say whether that went well and left no process behind."""
    host.channel.send("stop")
    try:
        host.answer(Clock(CLOSE_SECONDS / 60), errors)
    except RunError:
        return False
    return not host.keeper.has_descendants()
