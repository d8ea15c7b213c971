"""What a study stores. Each record carries the study's revision at which it was last written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from bo_service.core.definition import Definition

Report = Mapping[str, float]
# An excused run failed while the trainer itself was broken. It counts for nothing.
State = Literal["running", "paused", "complete", "stopped", "failed", "excused"]
Purpose = Literal["search", "confirm"]
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
Kind = Literal["first", "design", "propose", "seed", "continue", "retry", "end", "confirm"]


@dataclass(frozen=True)
class Edition:
    """One version of the definition. `raised` holds the budgets that `resume` raised."""

    number: int
    definition: Definition
    created: float
    changes: tuple[str, ...] = ()
    raised: Mapping[str, float] = field(default_factory=dict)
    revision: int = 0


@dataclass(frozen=True)
class Trial:
    """`fixed` holds values that were not tuned in this trial but are, or were, in others."""

    number: int
    params: Mapping[str, Any]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    revision: int = 0

    @property
    def values(self) -> Mapping[str, Any]:
        return {**self.fixed, **self.params} if self.fixed else self.params


@dataclass(frozen=True)
class Lease:
    """Who trains a run. A job handed out by `ask` never expires while its process lives.

    `expires` is by the store's clock. `namespace` tells apart containers that share a host's name,
    and `ticket` lets a request that is repeated find the runs that it has already taken.
    """

    worker: str
    host: str
    pid: int
    born: float
    expires: float | None
    namespace: str = ""
    ticket: str = ""


@dataclass(frozen=True)
class Control:
    """What workers must agree on: whether to stop, and whose turn it is to decide."""

    stopped: bool = False
    decider: Lease | None = None


@dataclass(frozen=True)
class Run:
    """One training. It is `running` from its decision on, and waits for a worker while unleased.

    `marks` lists (revision, state, number of reports) for each change of state, which is all that
    is needed to see the run as any earlier decision saw it. Imported runs have no `decision`, and
    perhaps no seed. `deaths` holds its number of reports at each time that it lost its worker,
    since it last got further than before.
    """

    number: int
    trial: int
    seed: int | None
    state: State = "running"
    purpose: Purpose = "search"
    reports: tuple[Report, ...] = ()
    decision: int | None = None
    pause_after: int | None = None
    error: str | None = None
    started: float | None = None
    finished: float | None = None
    seconds: float = 0.0
    machine: Mapping[str, str] | None = None
    attempt: int = 0
    lease: Lease | None = None
    marks: tuple[tuple[int, State, int], ...] = ()
    revision: int = 0
    deaths: tuple[int, ...] = ()

    @property
    def result(self) -> Report:
        return self.reports[-1] if self.reports else {}


@dataclass(frozen=True)
class Choice:
    """The model's answer. Where nothing is feasible, `trial` is the nearest miss."""

    trial: int
    estimate: float
    error: float
    feasible: bool = True
    chance: float = 1.0
    constraints: tuple[float, ...] = ()


@dataclass(frozen=True)
class Decision:
    """One step of the search, and the GP behind it.

    It starts `runs` runs of `trial`, which is new when `params` is given; carries on the paused
    run `resumes`; and stops the paused runs in `stops`. It was computed from revision `seen`.
    """

    kind: Kind
    trial: int | None = None
    params: Mapping[str, Any] | None = None
    runs: int = 0
    pause_after: int | None = None
    resumes: int | None = None
    stops: tuple[int, ...] = ()
    gp: Mapping[str, Any] | None = None
    choice: Choice | None = None
    notes: tuple[str, ...] = ()
    reason: str | None = None
    seconds: float = 0.0
    number: int = 0
    seen: int = 0
    revision: int = 0
