"""From what a user names (a file, a dict or a stored study) to a study in the store."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.edits import edit
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.reading import read_dict, read_file
from bo_service.core.records import Edition
from bo_service.core.space import is_number
from bo_service.core.storage import Storage
from bo_service.trainers.approval import approve, relocate, settings_beside
from bo_service.trainers.selection import check_own

Source = str | os.PathLike[str] | Mapping[str, Any]
WARM_START_TRIALS = 5


def open_study(store: Storage, source: Source, launched: bool = False) -> History:
    """Create the study, or carry on with the stored one, taking in any edit.

    `launched` says that a file or dict is this user's own, which approves its trainer.
    """
    if isinstance(source, Mapping):
        return _define(store, read_dict(source, "the definition"), "the definition", launched)
    if isinstance(source, str) and (stored := store.find(source)):
        return stored
    path = Path(source)
    if isinstance(source, str) and path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113
        return store.load(source)
    return _define(store, read_file(path), str(path), launched)


def _define(store: Storage, definition: Definition, source: str, launched: bool) -> History:
    definition = check_own(definition, source)
    if launched and definition.trainer:
        # With no writable home this process can still train; another will ask for approval.
        with suppress(OSError):
            approve(definition)
            relocate(definition, None)
    history = store.find(definition.name)
    definition = _warm_started(store, definition, history, source)
    if history is None:
        history = store.add(
            History("", (Edition(0, definition, time.time(), revision=1),), revision=1)
        )
    history = history or store.load(definition.name)
    settings_of = partial(settings_beside, definition)
    return store.update(history, lambda current: edit(current, definition, settings_of, source))


def _warm_started(
    store: Storage, definition: Definition, history: History | None, source: str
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
