"""One line about each study, counted by the database so that listing stays quick."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, Table, func, select

from bo_service.core.definition import Objective
from bo_service.core.leases import is_free
from bo_service.core.records import Lease
from bo_service.core.storage import Summary, study_state
from bo_service.store.database import Database
from bo_service.store.tables import decisions, editions, runs, studies


def summaries(database: Database, clock: Callable[[], float]) -> list[Summary]:
    if not database.exists():
        return []
    leases, now = defaultdict(list), clock()
    with database.transaction() as connection:
        running = select(runs.c.study, runs.c.lease).where(runs.c.state == "running")
        for study, lease in connection.execute(running):
            leases[study].append(lease and Lease(**lease))
        return [_summary(row, leases[row.uid], now) for row in connection.execute(_lines())]


@cache
def _lines() -> Select[Any]:
    """Each study with its counts, its definition, and the search's last decision under that."""

    def own(table: Table, value: ColumnElement[Any], *where: ColumnElement[bool]) -> Any:
        mine = select(value).where(table.c.study == studies.c.uid, *where)
        return mine.correlate(studies).scalar_subquery()

    edition, decision = editions.alias(), decisions.alias()
    searching = runs.c.purpose == "search", runs.c.state != "excused"
    last = own(decisions, func.max(decisions.c.number), decisions.c.kind != "confirm")
    return (
        select(
            studies,
            own(runs, func.count(runs.c.trial.distinct()), *searching).label("trials"),
            own(runs, func.count(), *searching).label("runs"),
            edition.c.definition,
            decision.c.kind,
            decision.c.choice,
        )
        .join_from(
            studies,
            edition,
            (edition.c.study == studies.c.uid)
            & (edition.c.number == own(editions, func.max(editions.c.number))),
        )
        .outerjoin(
            decision,
            (decision.c.study == studies.c.uid)
            & (decision.c.number == last)
            & (decision.c.revision > edition.c.revision),
        )
        .order_by(studies.c.name)
    )


def _summary(row: Row[Any], leases: list[Lease | None], now: float) -> Summary:
    finished = row.kind == "end" and not leases
    busy = not all(is_free(lease, now) for lease in leases)
    return Summary(
        row.name,
        str(Objective.model_construct(**row.definition["objective"])),
        finished,
        row.trials,
        row.runs,
        row.choice["estimate"] if row.choice and row.choice["feasible"] else None,
        row.ticked,
        study_state(finished, row.control.get("stopped", False), busy),
    )
