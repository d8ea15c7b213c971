"""A small process that starts one program at a time, and sees that nothing outlives it.

A tuner that is killed cannot clean up, and neither can a trainer that hangs or is suspended. The
keeper stands between them: when its channel to the tuner closes, it kills all that is below it.
"""

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

from bo_service.trainers.channel import Channel

# Suspending at every report would disturb a program whose next one is wanted at once.
SUSPEND_AFTER_SECONDS = 0.05
# What a program leaves behind, such as a `tee`, may still be passing its output on.
LINGER_SECONDS = 0.2
GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36


class Family:
    """A program and all its descendants."""

    def __init__(self, words: list[str], variables: dict[str, str], files: list[int]) -> None:
        self.status: int | None = None
        self.pid = os.posix_spawnp(
            words[0],
            words,
            {**os.environ, **variables},
            file_actions=[(os.POSIX_SPAWN_DUP2, file, to) for to, file in enumerate(files)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )

    def reap(self) -> bool:
        """Collect the dead, and say whether any child lives."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.pid:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def signal(self, number: int) -> None:
        members = psutil.Process().children(recursive=True) if self.reap() else []
        with suppress(OSError):
            os.killpg(self.pid, number)
        for member in members:
            with suppress(OSError, psutil.Error):
                if os.getpgid(member.pid) != self.pid:
                    member.send_signal(number)

    def ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (alive := self.reap()) and time.monotonic() < deadline:
            time.sleep(0.002)
        return not alive

    def kill(self) -> None:
        # One that forks as it is killed is caught in the next round.
        for _ in range(20):
            self.signal(signal.SIGKILL)
            if self.ends_within(0.1):
                return


def main() -> None:
    channel = Channel.from_stdin()
    if sys.platform == "linux":
        # A descendant whose parent dies becomes our child, so even a daemon stays in sight.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    while (message := channel.receive())[0] != "gone":
        if message[0] == "start":
            _keep(channel, woken, message[1], message[2])


def _keep(channel: Channel, woken: int, request: Any, files: list[int]) -> None:
    try:
        family = Family(request["words"], request["variables"], files)
    except (OSError, ValueError) as error:
        channel.send("refused", str(error))
        return
    finally:
        for file in files:
            os.close(file)
    try:
        channel.send("started", family.pid)
        _watch(channel, woken, family)
    finally:
        family.kill()
    channel.send("ended", family.status)


def _watch(channel: Channel, woken: int, family: Family) -> None:
    """Do as the tuner says, until the program ends or is to be killed."""
    patience, suspended = None, False
    while family.status is None:
        ready = select.select([channel.fileno(), woken], [], [], patience)[0]
        if not ready:
            family.signal(signal.SIGSTOP)
            patience, suspended = None, True
        elif woken in ready:
            os.read(woken, 4096)
            family.reap()
        else:
            kind, body, _ = channel.receive()
            if kind == "gone":
                return
            if kind == "stop":
                family.signal(body)
            if suspended:
                family.signal(signal.SIGCONT)
            if kind == "stop":
                family.ends_within(GRACE_SECONDS)
                return
            patience, suspended = SUSPEND_AFTER_SECONDS if kind == "idle" else None, False
    family.ends_within(LINGER_SECONDS)
