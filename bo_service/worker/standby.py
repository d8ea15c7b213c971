"""A worker that belongs to no study, and waits for work on any that it may run."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NoReturn

from bo_service.core.errors import DeletedError, InputError, StoreAwayError, StudyError
from bo_service.core.history import History
from bo_service.core.records import PURPOSES
from bo_service.core.storage import Storage
from bo_service.trainers.approval import UnapprovedError
from bo_service.trainers.selection import make_trainer
from bo_service.worker.claims import Want
from bo_service.worker.dispatcher import Dispatcher
from bo_service.worker.loop import Progress, Worker

POLL_SECONDS = 2.0
Reporting = Callable[[History], AbstractContextManager[Progress]]


class Standby:
    """A study that fails is left alone until it is edited, or stopped and resumed. One that is not
    approved is looked at again each time."""

    def __init__(self, store: Storage, reporting: Reporting, say: Callable[[str], None]) -> None:
        self._store, self._reporting, self._say = store, reporting, say
        self._dispatchers: dict[str, Dispatcher] = {}
        self._failed_at_edition: dict[str, int] = {}
        self._said: dict[str, str] = {}

    def work(self) -> NoReturn:
        while True:
            try:
                self._round()
                self._said.pop("", None)
            except StoreAwayError as error:
                self._say_once("", f"{error} Waiting for it.")
            time.sleep(POLL_SECONDS)

    def _round(self) -> None:
        names = [s.name for s in self._store.summaries() if s.state in ("running", "unfinished")]
        for name in self._dispatchers.keys() - set(names):
            self._forget(name)
        for name in names:
            try:
                self._visit(name)
            except StoreAwayError:
                raise
            except DeletedError:
                self._forget(name)
            except (InputError, StudyError) as error:
                if name in self._dispatchers and not isinstance(error, UnapprovedError):
                    self._failed_at_edition[name] = len(self._dispatchers[name].history.editions)
                self._say_once(name, str(error))

    def _visit(self, name: str) -> None:
        if name not in self._dispatchers:
            self._dispatchers[name] = Dispatcher(self._store, self._store.load(name))
        dispatcher = self._dispatchers[name]
        history = dispatcher.refresh()
        failed = self._failed_at_edition.get(name) == len(history.editions)
        if failed or not history.definition.trainer:
            return
        if dispatcher.has_work(Want(PURPOSES)):
            trainer = make_trainer(history.definition)
            self._say_once(name, f"Working on {name}.")
            with self._reporting(dispatcher.history) as progress:
                Worker(dispatcher, trainer, progress).work(linger=False)

    def _forget(self, name: str) -> None:
        for known in (self._dispatchers, self._failed_at_edition, self._said):
            known.pop(name, None)

    def _say_once(self, name: str, line: str) -> None:
        if self._said.get(name) != line:
            self._said[name] = line
            self._say(line)
