"""A GP's results must not depend on the caller's torch settings, nor disturb them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_LOCK = threading.RLock()
_pools = cache(ThreadpoolController)
# Once glibc has freed a block this large, it keeps smaller ones for their next use. It would
# otherwise give each matrix back to the system, and half of a large fit would be page faults.
torch.empty(24 * 2**20, dtype=torch.uint8)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small matrices are fastest on one thread, and the sums then always round the same way."""
    with _LOCK, _pools().limit(limits=1, user_api="blas"), torch.no_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
