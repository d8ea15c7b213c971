"""A cache that is bounded in bytes and shared between threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast

# Allows for the key and the Python objects, so that tiny values cannot pile up without limit.
ENTRY_BYTES = 1024


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Value = TypeVar("Value", bound=Sized)


class Cache:
    """Drops the least recently used values first. A value must depend on its key alone."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.nbytes = 0
        self._values: OrderedDict[Hashable, Sized] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return cast(Value, self._values[key])
        value = make()
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self.nbytes += value.nbytes + ENTRY_BYTES
            while self.nbytes > self.max_bytes:
                self.nbytes -= self._values.popitem(last=False)[1].nbytes + ENTRY_BYTES
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self.nbytes = 0
