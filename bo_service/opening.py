"""From what a user names (a file, a dict or a stored study) to a study in the store."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.edits import edit
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.reading import read_dict, read_file
from bo_service.core.records import Edition
from bo_service.core.space import is_number
from bo_service.store.store import Store
from bo_service.trainers.agent import full_settings, with_agent_facts
from bo_service.trainers.selection import check_trainer

Source = str | os.PathLike[str] | Mapping[str, Any]
WARM_START_TRIALS = 5


def open_study(store: Store, source: Source) -> History:
    """Create the study, or carry on with the stored one, taking in any edit."""
    if isinstance(source, Mapping):
        return _define(store, read_dict(source, "the definition"), "the definition")
    if isinstance(source, str) and (stored := store.find(source)):
        return stored
    path = Path(source)
    if isinstance(source, str) and path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113
        return store.load(source)
    return _define(store, read_file(path), str(path))


def _define(store: Store, definition: Definition, source: str) -> History:
    check_trainer(definition, source)
    definition = with_agent_facts(definition)
    history = store.find(definition.name)
    definition = _warm_started(store, definition, history, source)
    if history is None:
        history = store.add(
            History("", (Edition(0, definition, time.time(), revision=1),), revision=1)
        )
    history = history or store.load(definition.name)
    return store.update(history, lambda current: edit(current, definition, full_settings, source))


def _warm_started(
    store: Store, definition: Definition, history: History | None, source: str
) -> Definition:
    """The other study's best settings are tried first. Its scores are never mixed with ours."""
    other = definition.search.warm_start
    if other is None:
        return definition
    if history and history.definition.search.warm_start == other:
        borrowed = history.definition.search.borrowed
    else:
        from bo_service.search.choice import ranking

        try:
            earlier = store.load(other)
        except InputError as error:
            raise InputError(f"{source}: [search] warm_start: {error}") from None
        best = [
            {**earlier.definition.settings, **earlier.trials[n].values} for n in ranking(earlier)
        ]
        if not best:
            raise InputError(f"{source}: [search] warm_start: {other} has no winner. Run it first.")
        borrowed = [_nearest(definition, values) for values in best[:WARM_START_TRIALS]]
    return definition.model_copy(
        update={"search": definition.search.model_copy(update={"borrowed": borrowed})}
    )


def _nearest(definition: Definition, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that fit the new space, with numbers moved into its ranges."""
    params = {}
    for name, entry in definition.space.items():
        if name in values and entry.holds(values[name]):
            params[name] = values[name]
        elif entry.choices is None and is_number(values.get(name)):
            low, high = entry.bounds
            params[name] = entry.cast(min(max(values[name], low), high))
    return params
