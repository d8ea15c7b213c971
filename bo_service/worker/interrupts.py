"""Ctrl-C, which may come at any instant. Only the main thread ever gets it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def noticed() -> Iterator[Callable[[], None]]:
    """Gives a check that raises KeyboardInterrupt again if Ctrl-C has been pressed.

    Trainers and libraries catch the first one, then return half a result or raise something else.
    """
    pressed = False

    def handler(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        pressed = True
        signal.default_int_handler(number, frame)

    def check() -> None:
        if pressed:
            raise KeyboardInterrupt

    with _handled_by(handler, signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        try:
            yield check
        except Exception:
            check()
            raise


@contextmanager
def held() -> Iterator[None]:
    """Ctrl-C waits for the end of the block. A transaction cut short could keep its lock."""
    pressed: list[int] = []
    try:
        with _handled_by(lambda n, _: pressed.append(n), callable(signal.getsignal(signal.SIGINT))):
            yield
    finally:
        if pressed:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None], wanted: bool) -> Iterator[None]:
    if not wanted or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
