"""Which programs this user has launched or approved on this machine.

Whoever can write to a store chooses its trainers, settings and trials. So a trainer that runs the
user's own code is started only with values that the user has vouched for: a setting or a listed
value exactly, and any number where the space has a range.
"""

import hashlib
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.space import Params, is_number
from bo_service.trainers.agent import find_agent
from bo_service.trainers.agent_trainer import AgentTrainer

Pair = tuple[str, Any]
# By the trainer's file. What this process approved holds even where that cannot be written.
_known: dict[Path, set[str]] = defaultdict(set)


class UnapprovedError(InputError):
    """The study would run a program that this user has not agreed to."""


def approve(definition: Definition, trials: Iterable[Params] = ()) -> None:
    """Raises OSError where the approval will not outlive this process."""
    path, own = _file(definition), _facts(definition)
    strays = {_value_fact(*pair) for values in trials for pair in _unvouched(values.items(), own)}
    _known[path] |= own | strays
    if new := (own | strays) - _read(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write("\n" + "\n".join(new) + "\n")


def carried(definition: Definition) -> dict[str, list[str]]:
    """What is approved of this trainer, for a worker that this user starts elsewhere."""
    path = _file(definition)
    return {path.name: sorted(_known[path] | _read(path))}


def adopt(approvals: Mapping[str, list[str]]) -> None:
    """For this process alone."""
    for name, facts in approvals.items():
        _known[_folder() / name].update(facts)


def relocate(definition: Definition, folder: Path | None) -> None:
    """Say where the study's own folder is on this machine; None for where the study says."""
    path = _file(definition).with_suffix(".folder")
    if folder is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(os.fsencode(folder.resolve()))


def as_here(definition: Definition) -> Definition:
    with suppress(OSError):
        folder = os.fsdecode(_file(definition).with_suffix(".folder").read_bytes())
        return definition.model_copy(update={"folder": folder})
    return definition


def is_approved(history: History) -> bool:
    """Whether this user has vouched for the definition and all its trials, programs or not."""
    pairs = [pair for trial in history.trials for pair in trial.values.items()]
    return _objection(history.definition, pairs) is None


def check_approved(definition: Definition, params: Params | None = None) -> None:
    """Refuse a definition, or one run's `params`, that would start what was not approved."""
    pairs = list((params or {}).items())
    if not runs_programs(definition, pairs):
        return
    dropped = definition.settings.keys() - params.keys() if params is not None else ()
    objection = _objection(definition, pairs) or (dropped and f" without {min(dropped)!r}")
    if objection:
        raise UnapprovedError(
            f"{definition.name} would run {definition.trainer!r:.300}{objection}, which you have "
            "not launched or approved on this machine. Run its study file here, or look it over "
            f"with `{shlex.join(['bo-service', 'approve', definition.name])}`."
        )


def runs_programs(definition: Definition, pairs: Iterable[Pair] = ()) -> bool:
    if definition.agent is None:
        return definition.trainer is not None
    return bool(_programs(definition.agent, [*_listed(definition), *pairs]))


def settings_beside(own: Definition, stored: Definition) -> Params:
    """What a stored definition's runs are, to be compared with those of the user's own.

    An agent fills in its defaults by validating, which may import or start what a setting names.
    """
    if stored.agent is None:
        return find_agent(own.agent).unplaced(stored.settings) if own.agent else stored.settings
    named, settings = _programs(stored.agent, stored.settings.items()), stored.settings
    if not named or _objection(stored, []) is None:
        settings = AgentTrainer(as_here(stored)).full_settings()
    elif stored.agent == own.agent and all(pair in _listed(own) for pair in named):
        settings = AgentTrainer(stored.model_copy(update={"folder": own.folder})).full_settings()
    return find_agent(stored.agent).unplaced(settings)


def _programs(agent: str, pairs: Iterable[Pair]) -> list[Pair]:
    return [pair for pair in pairs if find_agent(agent).names_code(*pair)]


def stray_values(history: History) -> list[Pair]:
    """What stored trials hold that today's definition could not have given them."""
    pairs = (pair for trial in history.trials for pair in trial.values.items())
    found = _unvouched(pairs, _facts(history.definition))
    return list({_value_fact(*pair): pair for pair in found}.values())


def _objection(definition: Definition, pairs: list[Pair]) -> str | None:
    path, needed = _file(definition), _facts(definition)
    known = _known[path]
    if not needed <= known or any(_unvouched(pairs, known)):
        known |= _read(path)
    if not known:
        return f" in {definition.folder!r}"
    for name, value in _unvouched([*_listed(definition), *pairs], known):
        return f" with {name!r} = {json.dumps(value):.200}"
    return None if needed <= known else " with other parameters"


def _listed(definition: Definition) -> list[Pair]:
    points = [(name, point) for name, entry in definition.space.items() for point in entry.points]
    return [*definition.settings.items(), *points]


def _facts(definition: Definition) -> set[str]:
    ranges = (name for name, entry in definition.space.items() if entry.choices is None)
    return {
        _digest("names", sorted([*definition.settings, *definition.space])),
        *(_digest("range", name) for name in ranges),
        *(_value_fact(*pair) for pair in _listed(definition)),
    }


def _unvouched(pairs: Iterable[Pair], facts: set[str]) -> Iterator[Pair]:
    for name, value in pairs:
        ranged = is_number(value) and _digest("range", name) in facts
        if not ranged and _value_fact(name, value) not in facts:
            yield name, value


def _value_fact(name: str, value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return _digest("value", name, int(value) if whole else value)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _file(definition: Definition) -> Path:
    trainer = definition.agent, definition.function, definition.command, definition.folder
    return _folder() / _digest(*trainer)


def _folder() -> Path:
    return user_state_path("bo-service") / "approved"


def _read(path: Path) -> set[str]:
    with suppress(OSError):
        return set(path.read_text(errors="replace").split())
    return set()
