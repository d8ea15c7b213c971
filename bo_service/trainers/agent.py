"""What the tuner knows of an agent. Agents are found through an entry-point group."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bo_service.core.errors import InputError, suggest
from bo_service.core.reading import reason
from bo_service.core.space import Params

GROUP = "bo_service.agents"
_REQUIRED = ("settings", "metrics", "train")


@dataclass(frozen=True)
class Agent:
    """The members that an entry point's object may have, and what stands for those that it lacks.

    docs/adding-an-agent.md explains each. The methods refuse with a ValueError.
    """

    settings: type[BaseModel]
    metrics: Sequence[str]
    train: Callable[..., Iterator[Sequence[Mapping[str, float]]]]
    shares_seeds: bool = False
    stacks: bool = True
    checkpoints: bool = False
    # The settings that name a file; a program; as `module:Id`, a module; and where a run trains.
    paths: Collection[str] = ()
    programs: Collection[str] = ()
    modules: Collection[str] = ("env",)
    placement: Collection[str] = ()
    check: Callable[[Params], None] = lambda params: None
    check_metrics: Callable[[Params, Collection[str]], None] = lambda params, metrics: None
    fingerprint: Callable[[Params], str | None] = lambda params: None
    estimates: Callable[[Params], bool] = lambda params: False
    describe: Callable[[Params], Mapping[str, Any]] = lambda params: {}
    save_policy: Callable[[Params, int, Path], None] | None = None

    def names_module(self, name: str, value: object) -> bool:
        return name in self.modules and ":" in str(value)

    def names_code(self, name: str, value: object) -> bool:
        """Whether the setting would start a program or import a module."""
        return self.names_module(name, value) or (name in self.programs and value is not None)

    def unplaced(self, params: Params) -> dict[str, Any]:
        """What a run is, without where it trains."""
        return {name: value for name, value in params.items() if name not in self.placement}


@cache
def find_agent(name: str) -> Agent:
    known = entry_points(group=GROUP)
    if name not in known.names:
        raise InputError(
            f"agent: there is no agent named {name}. {suggest(name, sorted(known.names))}"
        )
    found = known[name].load()
    members = {f.name: getattr(found, f.name) for f in fields(Agent) if hasattr(found, f.name)}
    if missing := [member for member in _REQUIRED if member not in members]:
        raise InputError(f"agent: {known[name].value} lacks {' and '.join(missing)}. Add that.")
    return Agent(**members)


def located(agent: Agent, params: Params, folder: str | None) -> dict[str, Any]:
    """The settings, with those that name files made absolute."""
    paths = [name for name in agent.paths if isinstance(params.get(name), str)]
    base = Path(folder or ".").absolute()
    return {**params, **{name: str(base / Path(params[name]).expanduser()) for name in paths}}


def check_settings(agent: Agent, params: Params, place: str) -> BaseModel:
    try:
        return agent.settings.model_validate(params)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            why = f"the agent has no such setting. {suggest(name, agent.settings.model_fields)}"
        else:
            why = reason(problem)
        raise InputError(f"{place} {name}".strip() + f": {why}") from None
