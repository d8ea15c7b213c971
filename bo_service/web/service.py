"""What the dashboard and the HTTP API both do with a store's studies."""

import os
import threading
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from bo_service.core.errors import DeletedError, InputError, StudyError, suggest
from bo_service.core.history import History
from bo_service.opening import open_study
from bo_service.store.store import Store
from bo_service.study import Study
from bo_service.trainers.selection import make_trainer
from bo_service.web.errors import ForbiddenError, UnknownError
from bo_service.web.launcher import Launcher
from bo_service.web.vetting import vet_stored, vetted

CACHED_STUDIES = 32
SOURCE = "the definition"


class Service:
    """Safe to share between threads: histories are frozen, and no transaction outlives a read."""

    def __init__(self, store: str | os.PathLike[str] | None, data: Path) -> None:
        self.store = Store(store)
        self.data = data.resolve()
        self.launcher = Launcher(self.store)
        self._histories: OrderedDict[str, History] = OrderedDict()
        self._lock = threading.Lock()

    def history(self, name: str) -> History:
        """The study as it is now. Only what has changed since the last request is read."""
        history = None
        if known := self._histories.get(name):
            # It may have been deleted, and its name taken by another.
            with suppress(StudyError):
                history = self.store.refresh(known)
        history = history or self.store.find(name)
        if history is None:
            hint = suggest(name[:200], self.store.names())
            raise UnknownError(f"there is no study named {name[:200]}. {hint}")
        return self.remember(history)

    def last_read(self, uid: str) -> History:
        """The study as it was when last read, for a caller that catches up by itself."""
        with self._lock:
            known = next((h for h in self._histories.values() if h.uid == uid), None)
        if known is None and not self.store.names():
            raise DeletedError("the study that was asked for is not in the store, which is empty.")
        return known or self.remember(self.store.refresh(History(uid)))

    def remember(self, history: History) -> History:
        with self._lock:
            known = self._histories.get(history.name)
            if known is None or known.uid != history.uid or known.revision < history.revision:
                self._histories[history.name] = history
            self._histories.move_to_end(history.name)
            if len(self._histories) > CACHED_STUDIES:
                self._histories.popitem(last=False)
        return history

    def forget(self, uid: str) -> None:
        with self._lock:
            for name in [name for name, known in self._histories.items() if known.uid == uid]:
                del self._histories[name]

    def study(self, name: str) -> Study:
        """A new object each time, for one thread's use."""
        return Study(self.store, self.history(name))

    def create(self, written: Mapping[str, Any], edit: bool = True) -> History:
        """Store a request's definition. With `edit`, a study of its name takes in the changes."""
        definition = vetted(written, self.data, SOURCE)
        if stored := self.store.find(definition.name):
            if not edit:
                raise InputError(f"name: {stored.name} already exists. Choose another name.")
            # Its stored trials, and its own code, would be run with values that nobody vetted.
            old = stored.definition
            if (old.trainer, old.folder) != (definition.trainer, definition.folder):
                raise ForbiddenError(
                    f"{stored.name} has another trainer, which a request cannot change. "
                    "Choose another name, or edit its study file."
                )
            vet_stored(stored, self.data)
        return open_study(self.store, definition.written())

    def resume(
        self,
        name: str,
        trials: int | None = None,
        runs: int | None = None,
        minutes: float | None = None,
        train: bool = True,
    ) -> None:
        """Set any new totals and lift a stop. With `train`, start the study's trainer here."""
        study = self.study(name)
        history = study.history
        train = train and history.definition.trainer is not None
        if train:
            # A resume that is refused must not change the budget.
            vet_stored(history, self.data)
            make_trainer(history.definition).close()
        study.set_budget(trials, runs, minutes)
        if history.control.stopped or (history.ending and not history.running):
            # A process that is on its way out must not be taken for one at work.
            self.launcher.interrupt(history)
        study.lift_stop()
        if train:
            self.launcher.start(history)

    def stop(self, name: str) -> None:
        """Ask every worker to stop, and wait for our own."""
        study = self.study(name)
        study.stop()
        self.launcher.interrupt(study.history)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
