"""What a worker needs from a trainer. Trainers' processes import this, so it stays light."""

import traceback
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from bo_service.core.records import Report

MAX_METRICS = 1000
MAX_ERROR_LENGTH = 10_000
_OURS = ("bo_service.", "importlib")
# One report for each job, at each step. Closing it stops the runs; leaving it idle pauses them.
Training = Generator[Sequence["Report"], None, None]


@dataclass(frozen=True)
class Job:
    """One run to be trained. `params` holds the settings and the trial's values.

    `folder` is the run's own, the same after a resume; whoever first needs it creates it.
    """

    trial: int
    params: dict[str, Any]
    seed: int
    folder: Path
    run: int = 0
    attempt: int = 0
    confirming: bool = False


class RunError(Exception):
    """A run failed, and this message is all that there is to say about it."""


class Trainer(Protocol):
    @property
    def stacks(self) -> bool:
        """Whether the runs of one decision train together. Otherwise `start` gets one job."""

    def start(self, jobs: Sequence[Job]) -> Training:
        """Any exception from the training fails its runs, and nothing else."""

    def close(self) -> None:
        """Let go of whatever is kept between runs."""


def as_report(value: object) -> "Report":
    """A trainer's output as metrics. Entries that are not single numbers are left out."""
    entries = value if isinstance(value, Mapping) else {"reward": value}
    report = {
        str(key): number for key, entry in entries.items() if (number := _number(entry)) is not None
    }
    if not report:
        raise RunError(
            f"the trainer gave {value!r:.200}, which holds no number. "
            'Give a number, or a dict such as {"reward": 1.5}.'
        )
    if len(report) > MAX_METRICS:
        raise RunError(f"a report may hold {MAX_METRICS} metrics at most, not {len(report)}.")
    return report


def reports_of(output: object) -> Iterable[object]:
    """What a trainer's function returned, as a series of reports."""
    many = isinstance(output, list) or hasattr(output, "__next__")
    return output if many and isinstance(output, Iterable) else [output]


def describe_failure(failure: BaseException) -> str:
    """A run's error as it is stored: the trainer's own part of the traceback."""
    if isinstance(failure, RunError):
        return str(failure)[-MAX_ERROR_LENGTH:]
    trace = failure.__traceback__
    while trace and trace.tb_frame.f_globals.get("__name__", "").startswith(_OURS):
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(failure), failure, trace)).strip()[
        -MAX_ERROR_LENGTH:
    ]


def _number(entry: Any) -> float | None:
    if isinstance(entry, str | bytes):
        return None
    try:
        return float(entry.item() if hasattr(entry, "item") else entry)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None
