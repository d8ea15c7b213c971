"""Time and peak memory of a piece of work, with every process that takes part. Linux only."""

import json
import os
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil

# A program inherits its parent's peak memory as its own, so a small process stands between.
STARTER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
program = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(program, 0)
print([time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024])
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    """Seconds by the clock and of CPU, and the most MB in use beyond those at the start."""

    wall: float
    cpu: float
    memory: float

    def per(self, count: float) -> "Cost":
        return Cost(self.wall / count, self.cpu / count, self.memory)


class Meter:
    """Runs from when it is made, over this process and its descendants."""

    def __init__(self) -> None:
        others = psutil.Process().children(recursive=True)
        self._memory = {}
        for pid in (os.getpid(), *(process.pid for process in others)):
            with suppress(OSError):
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # forgets the peak so far
            self._memory[pid] = _peak(pid)
        self._others = _cpu_of(others)
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> Cost:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        others = psutil.Process().children(recursive=True)
        pids = (os.getpid(), *(process.pid for process in others))
        memory = sum(max(0, _peak(pid) - self._memory.get(pid, 0)) for pid in pids)
        return Cost(wall, cpu + max(0, _cpu_of(others) - self._others), memory)


def _peak(pid: int) -> float:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def _cpu_of(others: list[psutil.Process]) -> float:
    """A process that has ended is counted among its parent's children."""
    seconds = sum(os.times()[2:4])
    for process in others:
        with suppress(psutil.NoSuchProcess, OSError):
            # The clock of clock_getcpuclockid(3), since psutil's counts in ticks of 10 ms.
            own = time.clock_gettime(~process.pid << 3 | 2)
            seconds += own + sum(process.cpu_times()[2:4])
    return seconds


def timed(work: Callable[[], object], times: int = 1) -> Cost:
    meter = Meter()
    for _ in range(times):
        work()
    return meter.read().per(times)


def program(*words: object) -> Cost:
    """From start to exit. The memory is that of its largest process."""
    starter = [sys.executable, "-I", "-S", "-c", STARTER]
    ended = subprocess.run([*starter, *map(str, words)], capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))} failed: {ended.stderr[-2000:]}")
    return Cost(*json.loads(ended.stdout))


def cli(*words: object) -> Cost:
    return program(sys.executable, "-m", "bo_service", *words)


def apart(work: Callable[[], Any]) -> Any:
    """In a fork, which leaves no cache or heap behind. This process must have started no thread."""

    def answer() -> None:
        try:
            sender.send((work(), None))
        except Exception:
            sender.send((None, traceback.format_exc()))

    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=answer)
    process.start()
    sender.close()
    try:
        result, error = receiver.recv()
    except EOFError:
        error = "its process died."
    process.join()
    if error:
        raise RuntimeError(error)
    return result
