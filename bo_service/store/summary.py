"""One line about each study, counted by the database so that listing stays quick."""

from collections.abc import Callable

from sqlalchemy import func, select

from bo_service.core.definition import Objective
from bo_service.core.leases import is_free
from bo_service.core.records import Lease
from bo_service.core.storage import Summary, study_state
from bo_service.store import tables
from bo_service.store.database import Database


def summaries(database: Database, clock: Callable[[], float]) -> list[Summary]:
    if not database.exists():
        return []
    run, edition, decision = tables.runs.c, tables.editions.c, tables.decisions.c
    found, now = [], clock()
    with database.transaction() as connection:
        for study in connection.execute(tables.studies.select().order_by("name")).all():
            latest = select(edition.definition, edition.revision).where(edition.study == study.uid)
            written, edited = connection.execute(
                latest.order_by(edition.number.desc()).limit(1)
            ).one()
            ours = select(func.count(run.trial.distinct()), func.count()).where(
                run.study == study.uid
            )
            trials, runs = connection.execute(
                ours.where(run.purpose == "search", run.state != "excused")
            ).one()
            leases = connection.scalars(
                select(run.lease).where(run.study == study.uid, run.state == "running")
            ).all()
            last = connection.execute(
                select(decision.kind, decision.choice, decision.revision)
                .where(decision.study == study.uid, decision.kind != "confirm")
                .order_by(decision.number.desc())
                .limit(1)
            ).first()
            current = last if last and last.revision > edited else None
            choice = current.choice if current else None
            finished = current is not None and current.kind == "end" and not leases
            busy = any(lease and not is_free(Lease(**lease), now) for lease in leases)
            found.append(
                Summary(
                    study.name,
                    str(Objective.model_construct(**written["objective"])),
                    finished,
                    trials,
                    runs,
                    choice["estimate"] if choice and choice["feasible"] else None,
                    study.ticked,
                    study_state(finished, study.control.get("stopped", False), busy),
                )
            )
    return found
