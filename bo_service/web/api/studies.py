"""Routes that make a study, read it, stop it and resume it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import RootModel, SkipValidation

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.storage import Summary
from bo_service.remote.wire import job_id
from bo_service.results import answer_json, show_json, shown_state, status_of, trial_records
from bo_service.web.api import models
from bo_service.web.api.bodies import JsonRoute
from bo_service.web.replies import json_reply
from bo_service.web.service import Served, Service

router = APIRouter(route_class=JsonRoute, tags=["studies"])
Many = Annotated[list[str] | None, Query()]


# `Service.create` reads it, and explains a mistake as it would in a study file.
class Written(RootModel[SkipValidation[Definition]]):
    """What a study file says."""


@router.get("/health", response_model=models.Health)
def health(service: Served) -> Response:
    """Whether the server and its database answer. It needs no token."""
    service.store.names()
    return json_reply({"status": "ok"})


@router.get("/studies", response_model=list[Summary])
def list_studies(service: Served) -> Response:
    return json_reply(service.store.summaries())


@router.post("/studies", response_model=models.Progress)
def create(service: Served, definition: Written) -> Response:
    """Create a study, or take in an edit. It cannot name code, or a file outside the server's data
    folder. Nothing is trained until it is asked for, resumed or joined by a worker."""
    written: object = definition.root
    if not isinstance(written, dict):
        raise InputError("the definition: send a JSON object with the shape of a study file.")
    return _progress(service, service.create(written))


@router.post("/studies/{name:path}/stop", response_model=models.Progress)
def stop(service: Served, name: str) -> Response:
    """Hand out no more jobs, and ask every worker to leave its runs for a later resume."""
    service.stop(name)
    return _progress(service, service.history(name))


@router.post("/studies/{name:path}/resume", response_model=models.Progress)
def resume(service: Served, name: str, body: models.Resuming | None = None) -> Response:
    """Lift a stop, and set any new totals."""
    service.resume(name, **(body or models.Resuming()).model_dump())
    return _progress(service, service.history(name))


@router.get("/studies/{name:path}/trials", response_model=list[models.TrialLine])
def trials(service: Served, name: str) -> Response:
    return json_reply(trial_records(service.history(name)))


@router.get("/studies/{name:path}/runs", response_model=list[models.RunLine])
def runs(service: Served, name: str, trial: int | None = None) -> Response:
    """The runs of the study or of one trial, the verdict's included."""
    history = service.history(name)
    return json_reply(
        [
            {
                "job": job_id(history, run),
                "trial": run.trial,
                "seed": run.seed,
                "purpose": run.purpose,
                "state": shown_state(run),
                "reports": len(run.reports),
                "metrics": run.result,
            }
            for run in history.runs
            if trial in (None, run.trial)
        ]
    )


@router.get("/studies/{name:path}/best", response_model=models.Answer)
def best(
    service: Served,
    name: str,
    maximize: str | None = None,
    minimize: str | None = None,
    subject_to: Many = None,
) -> Response:
    """The model's choice. Formulas re-score the stored runs, and change nothing."""
    return json_reply(answer_json(service.study(name).nearest(maximize, minimize, subject_to)))


@router.get("/studies/{name:path}/posterior", response_model=models.Posterior)
def posterior(
    service: Served, name: str, after: int | None = None, params: Many = None
) -> Response:
    """The GP after that many trials, over one or two of the parameters."""
    return json_reply(service.study(name).plot(after=after, params=params).data)


@router.get("/studies/{name:path}", response_model=models.Shown)
def show(service: Served, name: str) -> Response:
    study = service.study(name)
    return json_reply(show_json(study.history, study.nearest(), service.store.now()))


def _progress(service: Service, history: History) -> Response:
    return json_reply(status_of(history, service.store.now()))
