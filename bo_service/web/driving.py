"""What the dashboard's buttons do: launch, stop and resume."""

import tomllib
from importlib.resources import files
from itertools import count
from typing import Any, get_args

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from bo_service.core.definition import Search
from bo_service.core.errors import InputError
from bo_service.core.reading import parse_toml
from bo_service.trainers.agent import find_agent
from bo_service.web.defaults import defaults_beside
from bo_service.web.replies import json_reply
from bo_service.web.service import SOURCE, Served
from bo_service.web.vetting import built_in_agents, vetted_agent

router = APIRouter(prefix="/data", include_in_schema=False)


class Launch(BaseModel, extra="forbid"):
    text: str


class Fixed(BaseModel, extra="forbid"):
    """`settings` holds the lines of a study file's [settings]."""

    agent: str = Field(max_length=200)
    settings: str = Field(max_length=100_000)


class Named(BaseModel, extra="forbid"):
    study: str


class Resume(Named):
    trials: int | None = None
    runs: int | None = None
    minutes: float | None = None


@router.get("/agents")
def agents(service: Served) -> Response:
    """The form starts from the starter study."""
    starter = (files("bo_service") / "templates" / "starter.toml").read_text(encoding="utf-8")
    taken = set(service.store.names())
    return json_reply(
        {
            "agents": {name: _offered(name) for name in sorted(built_in_agents())},
            "engines": get_args(Search.model_fields["engine"].annotation),
            "starter": tomllib.loads(starter),
            "name": next(name for n in count(1) if (name := f"study-{n}") not in taken),
        }
    )


def _offered(name: str) -> dict[str, Any]:
    agent = find_agent(name)
    schema = agent.settings.model_json_schema()["properties"]
    return {
        "schema": {
            key: entry | {"tunable": key not in agent.placement}
            for key, entry in schema.items()
            if key not in agent.programs
        },
        "metrics": list(agent.metrics),
    }


@router.post("/defaults")
def defaults(service: Served, given: Fixed) -> Response:
    fixed = parse_toml(given.settings, SOURCE)
    try:
        agent = vetted_agent(given.agent, fixed, service.data, SOURCE)
        return json_reply(defaults_beside(agent, fixed))
    except RecursionError:
        raise InputError(f"{SOURCE}: [settings] nests too deeply. Flatten it.") from None


@router.post("/launch")
def launch(service: Served, given: Launch) -> Response:
    written = parse_toml(given.text, SOURCE)
    if written.keys().isdisjoint(("agent", "function", "command")):
        raise InputError(f'{SOURCE}: name a built-in agent, as in agent = "spibb-dqn".')
    name = service.create(written, edit=False).name
    service.resume(name)
    return json_reply({"name": name})


@router.post("/stop")
def stop(service: Served, given: Named) -> Response:
    service.stop(given.study)
    return json_reply({})


@router.post("/resume")
def resume(service: Served, given: Resume) -> Response:
    service.resume(given.study, given.trials, given.runs, given.minutes)
    return json_reply({})
