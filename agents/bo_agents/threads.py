"""Run jobs side by side on the usable cores, and stop them promptly on Ctrl-C."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each thread needs the interpreter lock between torch calls, so more than this would only queue.
MAX_THREADS = 4

_this_thread = threading.local()


def usable_cores() -> int:
    """OMP_NUM_THREADS lowers it, which is how workers on one machine share the cores."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(share) or cores) if share.isdecimal() else cores


def raise_if_cancelled() -> None:
    """Long loops call this, because signals reach only the main thread."""
    cancelled = getattr(_this_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


def map_on_cores(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`[function(job) for job in jobs]`, with each job on one core.

    Even a lone job gets a fresh thread. Torch's gradient mode, autocast and denormal handling are
    per thread, so the caller's cannot change a result and ours cannot leak out. A job that
    calls this again stays on its core.
    """
    if hasattr(_this_thread, "cancelled"):
        return [function(job) for job in jobs]
    cancelled = threading.Event()

    def prepare_thread() -> None:
        _this_thread.cancelled = cancelled
        torch.set_num_threads(1)
        # Adam's moments for dead units decay into denormals, which are slow on many CPUs.
        torch.set_flush_denormal(True)

    def run(job: Job) -> Result:
        with torch.inference_mode():
            return function(job)

    torch_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(usable_cores(), MAX_THREADS), initializer=prepare_thread)
    try:
        futures = [pool.submit(run, job) for job in jobs]
        pending = set(futures)
        while pending:
            # Without a timeout, a signal delivered to another thread would not wake this one.
            done, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
            for future in done:
                future.result()
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        try:
            pool.shutdown(cancel_futures=True)
        finally:
            torch.set_num_threads(torch_threads)
