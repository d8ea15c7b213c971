"""What a remote store and its server say to each other. Each sends only what the other lacks."""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from bo_service.core.definition import Name
from bo_service.core.errors import InputError
from bo_service.core.faults import with_whole_budgets
from bo_service.core.history import Change, History, Record
from bo_service.core.records import Control, Decision, Edition, Run, Trial
from bo_service.core.spelling import SECTIONS, fields_of

PREFIX = "/api/v1"
REPEAT_HEADER = "x-repeat"
TOKEN_VARIABLE = "BO_SERVICE_TOKEN"
UID = "[0-9a-f]{32}"
Count = Annotated[int, Field(ge=0, lt=2**62)]
Seconds = Annotated[float, Field(ge=0, lt=1e11)]
# A run's number, its attempt, and how many reports it then had. Within an attempt they only grow.
Curve = tuple[Count, Count, Count]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Records(Message):
    """`known` gives, by run, how many of its first reports are left out."""

    editions: tuple[Edition, ...] = ()
    trials: tuple[Trial, ...] = ()
    runs: tuple[Run, ...] = ()
    decisions: tuple[Decision, ...] = ()
    control: Control | None = None
    known: dict[int, Count] = {}

    def on_top_of(self, history: History) -> Change:
        def whole(run: Run) -> Run:
            count = self.known.get(run.number, 0)
            had = history.runs[run.number].reports if 0 <= run.number < len(history.runs) else ()
            if count > len(had):
                raise InputError(f"runs.{run.number}: it leaves out reports that were never sent.")
            return replace(run, reports=had[:count] + run.reports) if count else run

        editions = [with_whole_budgets(edition) for edition in self.editions]
        runs = [whole(run) for run in self.runs]
        return Change(editions, self.trials, runs, self.decisions, self.control)


class Snapshot(Message):
    """A study at one revision, less what the reader has."""

    revision: Count
    seconds: Seconds
    records: Records
    ticked: Seconds = 0


class News(Snapshot):
    """`now` is the store's clock. `stored` answers a proposal."""

    uid: Annotated[str, Field(pattern=f"^{UID}$")]
    ticked: Seconds
    now: Seconds
    stored: bool = False

    def applied_to(self, history: History) -> History:
        if self.revision == history.revision:
            return history
        head = {"revision": self.revision, "seconds": self.seconds, "ticked": self.ticked}
        return history.merged(self.records.on_top_of(history), **head)


class Position(Message):
    """What a reader has."""

    revision: Count
    curves: list[Curve] = []


class Proposal(Position):
    """A change to be stored only if the study is still at `revision`; None gives up the turn.

    A `writer` sends one change at a time, and gives each the next `number`.
    """

    writer: Annotated[str, Field(pattern=f"^{UID}$")]
    number: Count
    change: Records | None
    working_since: Seconds | None = None


class Naming(Message):
    name: Name
    stopped: bool


def curves_of(runs: Iterable[Run]) -> list[Curve]:
    return [(run.number, run.attempt, len(run.reports)) for run in runs if run.reports]


def position_of(history: History) -> dict[str, Any]:
    return {"revision": history.revision, "curves": curves_of(history.running)}


def records_of(change: Change, curves: Iterable[Curve]) -> dict[str, Any]:
    """`Records`, for one who has those curves."""
    had: Mapping[tuple[int, int], int] = {(run, attempt): n for run, attempt, n in curves}
    known = {
        run.number: min(count, len(run.reports))
        for run in change.runs
        if (count := had.get((run.number, run.attempt)))
    }
    runs = [
        replace(run, reports=run.reports[known[run.number] :]) if run.number in known else run
        for run in change.runs
    ]
    short = replace(change, runs=runs)
    sections = {name: list(map(fields_of, getattr(short, name))) for name in SECTIONS}
    return {**sections, "control": change.control, "known": known}


def snapshot_of(history: History, since: int = 0, curves: Iterable[Curve] = ()) -> dict[str, Any]:
    records = records_of(_changed(history, since), curves)
    head = {"revision": history.revision, "seconds": history.seconds, "ticked": history.ticked}
    return head | {"records": records}


def _changed(history: History, since: int) -> Change:
    """Editions and decisions are only ever added, and so are trials, but for an edit."""

    def added(records: Sequence[Record]) -> Sequence[Record]:
        return records[bisect(records, since, key=attrgetter("revision")) :]

    def written(records: Sequence[Record]) -> Sequence[Record]:
        return [record for record in records if record.revision > since]

    if since == history.revision:
        return Change()
    editions = added(history.editions)
    trials = written(history.trials) if editions else added(history.trials)
    runs, decisions = written(history.runs), added(history.decisions)
    return Change(editions, trials, runs, decisions, history.control)


def job_id(history: History, run: Run) -> str:
    """It names one attempt at one run, and means nothing to a later study of the same name."""
    return f"{history.uid}-{run.number}-{run.attempt}"
