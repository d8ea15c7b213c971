"""A request can never name code to run, or a file outside the server's data folder."""

from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.errors import suggest
from bo_service.core.history import History
from bo_service.core.reading import read_dict
from bo_service.core.space import Params, wanted_values
from bo_service.trainers.agent import GROUP, Agent, find_agent, located
from bo_service.trainers.approval import is_approved
from bo_service.web.errors import ForbiddenError

Placed = tuple[str, Params]
_LOCAL = "Put it in a study file, and `bo-service run` that on the machine itself."


def built_in_agents() -> list[str]:
    return [entry.name for entry in distribution("bo-service").entry_points.select(group=GROUP)]


def vetted(written: Mapping[str, Any], data: Path, source: str) -> Definition:
    """The definition that a request holds. No agent sees it first: checking a setting may import
    the module, or open the file, that it names."""
    for key in ("function", "command", "folder"):
        if written.get(key) is not None:
            raise ForbiddenError(f"{source}: {key}: a request cannot name one. {_LOCAL}")
    definition = read_dict({k: v for k, v in written.items() if k != "folder"}, source, data)
    _vet(definition, _values(definition), data, source)
    return definition


def vet_stored(history: History, data: Path) -> None:
    """Remote workers store what they like, so a stored study is no safer than a request, unless
    this user has launched or approved it here."""
    definition = history.definition
    if definition.trainer is None or is_approved(history):
        return
    if definition.agent is None:
        raise ForbiddenError(
            f"{history.name} runs code that was not launched or approved on the server's machine. "
            "Look it over there with `bo-service approve`."
        )
    trials = ((f"trial {trial.number}:", trial.values) for trial in history.trials)
    _vet(definition, chain(_values(definition), trials), data, history.name)


def _vet(definition: Definition, found: Iterable[Placed], data: Path, source: str) -> None:
    if definition.agent is None:
        return
    agent = _built_in(definition.agent, source)
    for place, values in found:
        _vet_values(agent, values, definition.folder, data, f"{source}: {place}")


def vetted_agent(name: str, settings: Params, data: Path, source: str) -> Agent:
    """The agent of a request that holds only fixed settings."""
    agent = _built_in(name, source)
    _vet_values(agent, settings, str(data), data, f"{source}: [settings]")
    return agent


def _built_in(name: str, source: str) -> Agent:
    if name not in (known := built_in_agents()):
        raise ForbiddenError(
            f"{source}: agent: a request can name only a built-in agent. {suggest(name, known)}"
        )
    return find_agent(name)


def _vet_values(agent: Agent, values: Params, folder: str | None, data: Path, place: str) -> None:
    for name, value in values.items():
        if name in agent.programs:
            raise ForbiddenError(f"{place} {name}: a request cannot name a program. {_LOCAL}")
        if agent.names_module(name, value):
            raise ForbiddenError(f"{place} {name}: a request cannot name a module. {_LOCAL}")
        if name in agent.paths and value is not None:
            try:
                inside = _is_inside(Path(located(agent, {name: value}, folder)[name]), data)
            except (OSError, RuntimeError, TypeError, ValueError):
                inside = False
            if not inside:
                raise ForbiddenError(
                    f"{place} {name}: a request can name only files in the server's data folder, "
                    f"{data}. Copy it there, or start the server with another --data."
                )


def _values(definition: Definition) -> Iterator[Placed]:
    """Every value that the agent could be given, other than numbers from within a range."""
    yield "[settings]", definition.settings
    for name, entry in definition.space.items():
        yield from (("[space]", {name: value}) for value in entry.extremes)
        for parent, wanted in entry.when.items():
            yield from (("[space]", {parent: value}) for value in wanted_values(wanted))
    yield from (("[[try_first]]", values) for values in definition.try_first)
    yield from (("[search] borrowed", values) for values in definition.search.borrowed)


def _is_inside(path: Path, data: Path) -> bool:
    """Links are followed, those within a named folder too."""
    pending, seen = [path], set()
    while pending:
        real = pending.pop().resolve()
        if not real.is_relative_to(data.resolve()):
            return False
        if real not in seen and real.is_dir():
            seen.add(real)
            pending.extend(real.iterdir())
    return True
