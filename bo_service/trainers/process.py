"""The tuner's hold on a program that runs under a keeper."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bo_service.trainers.channel import Channel, readable
from bo_service.trainers.environment import child_environment
from bo_service.trainers.protocol import RunError


def python_running(module: str) -> list[str]:
    """The command for one of our modules' `main`. No file of the user's can shadow its imports."""
    root = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({root!r}); from {module} import main; sys.path.pop()"
    return [sys.executable, "-P", "-c", f"{code}; main()"]


class Keeper:
    """Readable, for `select`, once its program has ended."""

    def __init__(self, folder: Path) -> None:
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours)
        self._program: int | None = None
        with theirs:
            # In a session of its own, Ctrl-C reaches the tuner alone, and so cannot fail a run.
            self._process = subprocess.Popen(
                python_running("bo_service.trainers.keeper"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd=folder,
                env=child_environment(),
                start_new_session=True,
            )

    def fileno(self) -> int:
        return self._channel.fileno()

    def start(
        self, words: Sequence[str], variables: Mapping[str, str], files: Sequence[int]
    ) -> None:
        """`files` become the program's standard input, output and error."""
        self._channel.send("start", {"words": words, "variables": variables}, files)
        kind, body, _ = self._channel.receive()
        if kind != "started":
            raise RunError(f"{words[0]} could not be started: {body or 'its keeper has died'}.")
        self._program = body

    @contextmanager
    def idle(self) -> Iterator[None]:
        """The program is suspended if this lasts."""
        self._channel.send("idle")
        yield
        self._channel.send("busy")

    def alive(self) -> bool:
        """Whether the program is still running."""
        return self._program is not None and not readable([self], 0)

    def has_descendants(self) -> bool:
        return len(psutil.Process(self._process.pid).children(recursive=True)) > 1

    def wait(self) -> int:
        """The program's exit status, once nothing is left of it; minus the signal's number."""
        program, self._program = self._program, None
        kind, status, _ = self._channel.receive()
        if kind == "gone" and program:
            with suppress(OSError):
                os.killpg(program, signal.SIGKILL)
        return -signal.SIGKILL if status is None else status

    def stop(self, request: signal.Signals) -> None:
        """Ask the program to end, and kill it if it does not."""
        if self._program:
            self._channel.send("stop", request)
            self.wait()

    def close(self) -> None:
        self._channel.close()
        self._process.wait()


def early_exit(who: str, status: int, output: str) -> BaseException:
    """What it means that a trainer's process ended with this status, and said this last."""
    if status == -signal.SIGINT:
        return KeyboardInterrupt()
    how = f"exited with status {status}"
    if status < 0:
        how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        how += ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
    return RunError(f"{who} {how}:\n{output}" if output else f"{who} {how}.")
