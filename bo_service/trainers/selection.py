"""From a definition to the trainer that it names."""

import os
from collections.abc import Sequence
from pathlib import Path

from bo_service.core.definition import Definition
from bo_service.core.edits import CHANGED_FILES
from bo_service.core.errors import InputError, as_input_errors
from bo_service.trainers.agent import find_agent, located
from bo_service.trainers.agent_trainer import AgentTrainer
from bo_service.trainers.approval import as_here, check_approved
from bo_service.trainers.command import CommandTrainer
from bo_service.trainers.function import FunctionTrainer
from bo_service.trainers.inline import InlineTrainer, TrainFunction
from bo_service.trainers.loading import check_function
from bo_service.trainers.protocol import Job, Trainer, Training


def check_own(definition: Definition, source: str) -> Definition:
    """Refuse whatever can be known to be wrong before any training, in a definition that is the
    user's own. Gives it back with its agent's facts filled in."""
    if definition.agent is None:
        if definition.trainer:
            named_trainer(definition, source)
        return definition
    with as_input_errors(source):
        settings = definition.settings
        if located(find_agent(definition.agent), settings, definition.folder) != settings:
            _folder(definition)
        return AgentTrainer(definition).checked()


def check_stored(definition: Definition) -> None:
    """The same for one from a store: a file that has moved since would fail every run."""
    if not definition.trainer:
        raise InputError(
            f"{definition.name} names no trainer. Add agent, function or command to its study file "
            "and run that, or pass a function to study.run()."
        )
    # First of all, since an agent may import a module merely to check its settings.
    check_approved(definition)
    if check_own(as_here(definition), definition.name).fingerprint != definition.fingerprint:
        raise InputError(
            f"{definition.name}: {CHANGED_FILES}. Put the old one back, or start a new study."
        )


def make_trainer(
    definition: Definition, train: TrainFunction | None = None, checked: bool = False
) -> Trainer:
    """A stored definition's trainer, for this machine. `checked` says that its files, which may be
    large, have been checked just now."""
    if train is not None:
        return InlineTrainer(train, definition.budget.minutes_per_run)
    if checked and definition.trainer:
        check_approved(definition)
    else:
        check_stored(definition)
    return _Approved(named_trainer(as_here(definition), definition.name), definition)


class _Approved:
    """Each run's values come from the store, so they are checked as the definition was."""

    def __init__(self, trainer: Trainer, definition: Definition) -> None:
        self._trainer, self._definition = trainer, definition
        self.stacks = trainer.stacks

    def start(self, jobs: Sequence[Job]) -> Training:
        for job in jobs:
            check_approved(self._definition, job.params)
        return self._trainer.start(jobs)

    def close(self) -> None:
        self._trainer.close()


def named_trainer(definition: Definition, source: str) -> Trainer:
    """For a definition that is the user's own. One from a store goes through `make_trainer`."""
    with as_input_errors(source):
        if definition.agent is not None:
            trainer = AgentTrainer(definition)
            trainer.check_placement()
            return trainer
        if os.name != "posix":
            raise InputError(
                "function and command need Linux, macOS or WSL. "
                "Pass the function to study.run() instead."
            )
        folder = _folder(definition)
        if definition.function is not None:
            check_function(definition.function, folder)
            return FunctionTrainer(definition.function, folder, definition.budget.minutes_per_run)
        return CommandTrainer(definition, folder)


def _folder(definition: Definition) -> Path:
    folder = Path(definition.folder or ".").absolute()
    if not folder.is_dir():
        raise InputError(
            f"there is no folder {folder}. If the study file has moved, run it from there."
        )
    return folder
