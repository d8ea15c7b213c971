"""Python's garbage collector, in the processes that are the tuner's own."""

import atexit
import gc


def spare_the_collector() -> None:
    """Torch's import makes a million objects that never die. Going over them again and again, and
    once more at exit, would take over a third of a short command's time."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
