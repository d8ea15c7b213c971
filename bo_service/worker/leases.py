"""Who holds a run, and whether they are still there."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from bo_service.core.errors import StudyError
from bo_service.core.records import Lease

LEASE_SECONDS = 60.0


def new_lease(worker: str, expiring: bool) -> Lease:
    process = psutil.Process()
    expires = time.time() + LEASE_SECONDS if expiring else None
    return Lease(worker, socket.gethostname(), process.pid, process.create_time(), expires)


@contextmanager
def heartbeat(renew: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            # The training thread meets the same trouble at its next write, and reports it.
            with suppress(StudyError):
                renew()

    thread = threading.Thread(target=beat, daemon=True)
    try:
        thread.start()
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def is_free(lease: Lease | None) -> bool:
    """A lease is not waited for once its process is known to be dead."""
    if lease is None or (lease.expires is not None and lease.expires < time.time()):
        return True
    if lease.host != socket.gethostname():
        return False
    try:
        process = psutil.Process(lease.pid)
        reused = abs(process.create_time() - lease.born) > 1
        return reused or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
