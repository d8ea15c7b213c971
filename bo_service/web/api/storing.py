"""The server's side of a remote store. It runs nothing that it is sent, and checks all of it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Header, Path, Response
from fastapi.concurrency import run_in_threadpool

from bo_service.core.errors import InputError, StudyError
from bo_service.core.faults import Fault, faults, faults_of_change
from bo_service.core.history import Change, History
from bo_service.core.records import Run
from bo_service.core.spelling import SECTIONS, spell
from bo_service.remote.wire import (
    UID,
    Curve,
    Naming,
    News,
    Position,
    Proposal,
    Snapshot,
    snapshot_of,
)
from bo_service.trainers.protocol import MAX_METRICS
from bo_service.web.api.bodies import RecordsRoute
from bo_service.web.api.turns import turn_to
from bo_service.web.errors import UnknownError
from bo_service.web.replies import json_reply
from bo_service.web.service import Served, Service
from bo_service.worker.attempt import MAX_REPORTS

router = APIRouter(prefix="/store", route_class=RecordsRoute, tags=["for --store http://..."])
Uid = Annotated[str, Path(pattern=f"^{UID}$")]


@router.get("", response_model=News | None)
def find_stored(service: Served, name: str) -> Response:
    try:
        return _news(service, service.history(name))
    except UnknownError:
        return json_reply(None)


@router.post("", response_model=News | None)
def add_stored(
    service: Served, whole: Snapshot, x_repeat: Annotated[bool, Header()] = False
) -> Response:
    """Store a whole study. The reply is null where its name is taken."""
    change = whole.records.on_top_of(History(""))
    runs = tuple(replace(run, lease=None) for run in change.runs)
    records = tuple(change.editions), tuple(change.trials), runs, tuple(change.decisions)
    history = History("", *records, whole.revision, whole.seconds, whole.ticked)
    _refuse(faults(history))
    _refuse(_oversized(runs))
    added = service.store.add(history)
    if added is None and x_repeat:
        # The name may have been taken by this very request, whose first reply was lost.
        found = service.history(history.name)
        added = found if found.editions[0] == history.editions[0] else None
    return _news(service, added) if added else json_reply(None)


@router.post("/{uid}/news", response_model=News)
def read_news(service: Served, uid: Uid, position: Position) -> Response:
    history = service.remember(service.store.refresh(service.last_read(uid)))
    return _news(service, history, position.revision, position.curves)


@router.post("/{uid}/changes", response_model=News)
async def propose_change(service: Served, uid: Uid, proposal: Proposal) -> Response:
    """Store a change that was made at the study's present revision. Where the study has moved on,
    the writer's turn is kept for a moment, so that its second try succeeds."""
    turn = turn_to("write", uid)
    async with turn.taken(proposal.writer) as keep_turn:
        reply, stored = await run_in_threadpool(_consider, service, uid, proposal)
        if proposal.change and not stored:
            keep_turn()
    return reply


@router.post("/{uid}/name")
def rename_stored(service: Served, uid: Uid, naming: Naming) -> None:
    """Give the study that name, and in the same step delete any other that has it."""
    service.store.take_name(service.last_read(uid), naming.name, naming.stopped)
    # Its revision stays as it was, so catching up would not show the change.
    service.forget(uid)


@router.delete("/{uid}")
def delete_stored(service: Served, uid: Uid) -> None:
    service.store.delete(History(uid))


def _consider(service: Service, uid: str, proposal: Proposal) -> tuple[Response, bool]:
    key, stored = f"write {proposal.writer}", False

    def changes(current: History) -> Change | None:
        nonlocal stored
        stored = current.revision == proposal.revision
        if not stored or proposal.change is None:
            return None
        change = _checked(current, proposal.change.on_top_of(current))
        return replace(change, receipt=(key, proposal.number))

    history = service.last_read(uid)
    if proposal.change is None or history.revision > proposal.revision:
        history = service.store.refresh(history)
    else:
        history = service.store.update(history, changes, proposal.working_since)
    service.remember(history)
    # The revision has passed, so an earlier copy of this request is stored by now, or never is.
    if proposal.change and not stored:
        stored = service.store.receipt(history, key) == proposal.number
    return _news(service, history, proposal.revision, proposal.curves, stored), stored


def _checked(current: History, change: Change) -> Change:
    _refuse(_misplaced(current, change))
    change = replace(change, runs=[_continued(current, run) for run in change.runs])
    stamped = current.stamp(change)
    after = current.advanced(stamped, current.ticked, None)
    _refuse(faults_of_change(after, stamped, len(current.trials)))
    _refuse(_oversized(change.runs, current))
    return change


def _misplaced(current: History, change: Change) -> Iterator[Fault]:
    rewritable = ("runs", "trials") if change.editions else ("runs",)
    for section in SECTIONS:
        count = len(getattr(current, section))
        numbers = sorted(record.number for record in getattr(change, section))
        old = {n for n in numbers if 0 <= n < count} if section in rewritable else set()
        if numbers != [*sorted(old), *range(count, count + len(numbers) - len(old))]:
            yield section, "their numbers do not follow those that are stored."
    for edition in change.editions:
        if edition.definition.name != current.name:
            yield f"editions.{edition.number}", "it renames the study."
    for run in change.runs:
        if not 0 <= run.trial < len(current.trials) + len(change.trials):
            yield f"runs.{run.number}", "its trial is not in the study."
        if run.number < len(current.runs):
            was = current.runs[run.number]
            if was.state == "complete" or run.attempt < was.attempt:
                yield f"runs.{run.number}", "it is complete, or has had a later attempt."
            if (run.trial, run.seed, run.purpose) != (was.trial, was.seed, was.purpose):
                yield f"runs.{run.number}", "its trial, seed or purpose differs."


def _continued(current: History, run: Run) -> Run:
    """Its past is the store's to tell: reports are added to or cut, and never altered."""
    if run.number >= len(current.runs):
        return replace(run, marks=())
    was = current.runs[run.number]
    reports = was.reports[: len(run.reports)] + run.reports[len(was.reports) :]
    return replace(run, marks=was.marks, reports=reports)


def _oversized(runs: Iterable[Run], current: History | None = None) -> Iterator[Fault]:
    stored = current.runs if current else ()
    for run in runs:
        had = len(stored[run.number].reports) if run.number < len(stored) else 0
        # The report that takes a run past its limit is stored with the run's failure.
        if len(run.reports) > MAX_REPORTS + 1:
            yield f"runs.{run.number}", f"it has over {MAX_REPORTS:,} reports."
        if any(len(report) > MAX_METRICS for report in run.reports[had:]):
            yield f"runs.{run.number}", f"a report has over {MAX_METRICS:,} metrics."


def _refuse(found: Iterable[Fault]) -> None:
    for place, cause in found:
        raise InputError(f"{place}: {cause} Nothing was stored. Use the server's own release.")


def _news(
    service: Service,
    history: History,
    since: int = 0,
    curves: Iterable[Curve] = (),
    stored: bool = False,
) -> Response:
    if since > history.revision:
        raise StudyError(f"{history.name} has been put back to an earlier state. Open it again.")
    head = {"uid": history.uid, "stored": stored}
    news = snapshot_of(history, since, curves) | head | {"now": service.store.now()}
    return Response(spell(news), media_type="application/json")
