"""Reading and changing whole studies."""

import math
import os
import shutil
import uuid
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bo_service.core.errors import DeletedError, StudyError
from bo_service.core.history import Change, History
from bo_service.core.records import Control
from bo_service.core.storage import Changes, Storage, Summary
from bo_service.store import rows
from bo_service.store.database import Database
from bo_service.store.summary import summaries
from bo_service.store.tables import studies
from bo_service.store.trouble import DamageError

DEFAULT_RUNS = "bo-service.db.runs"
_HEAD = studies.select().where(studies.c.uid == bindparam("study"))
_LOCKED_HEAD = _HEAD.with_for_update()
_SET_HEAD = studies.update().where(studies.c.uid == bindparam("study"))


class Store(Storage):
    """Every write goes through `update`, which holds the study's lock and sees all earlier ones."""

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        on_upgrade: Callable[[Storage], None] = lambda _: None,
    ) -> None:
        """`on_upgrade` is called when a SQLite file of the first schema has been migrated."""
        self.database = Database(location, lambda: on_upgrade(self))
        path = self.database.path
        runs = f"{path}.runs" if path else os.environ.get("BO_SERVICE_RUNS") or DEFAULT_RUNS
        self._runs = Path(runs).expanduser().absolute()

    @property
    def label(self) -> str:
        return self.database.label

    @property
    def location(self) -> str:
        return self.database.location

    def now(self) -> float:
        return self.database.now()

    def summaries(self) -> list[Summary]:
        return summaries(self.database, self.now)

    def names(self) -> list[str]:
        if not self.database.exists():
            return []
        with self.database.transaction() as connection:
            return list(connection.scalars(select(studies.c.name).order_by(studies.c.name)))

    def find(self, name: str) -> History | None:
        if not name.isprintable() or not self.database.exists():
            return None
        with self.database.transaction() as connection:
            uid = _uid(connection, name)
            return _catch_up(connection, History(uid)) if uid else None

    def refresh(self, history: History) -> History:
        if not self.database.exists():
            raise StudyError(f"{self.label} is not there. A worker must see the store's own file.")
        with self.database.transaction() as connection:
            return _catch_up(connection, history)

    def add(self, history: History) -> History | None:
        history = replace(history, uid=uuid.uuid4().hex)
        whole = Change(history.editions, history.trials, history.runs, history.decisions)
        with self.database.transaction(write=True, alone=True) as connection:
            # A copy keeps the time of its original's last change.
            history = replace(history, ticked=min(history.ticked or math.inf, self.now()))
            if _uid(connection, history.name):
                return None
            connection.execute(
                studies.insert(), {"uid": history.uid, "name": history.name, **_head(history)}
            )
            rows.write(connection, History(history.uid), whole)
        return history

    def update(
        self, history: History, changes: Changes, working_since: float | None = None
    ) -> History:
        """`changes` runs under the study's lock: keep it quick."""
        with self.database.transaction(write=True) as connection:
            current = _catch_up(connection, history, lock=True)
            change = changes(current)
            if change is None:
                return current
            change = current.stamp(change)
            after = current.advanced(change, self.now(), working_since)
            rows.write(connection, current, change)
            connection.execute(_SET_HEAD, {"study": after.uid, **_head(after)})
        self.remove_checkpoints(after, change)
        return after

    def receipt(self, history: History, key: str) -> Any:
        """The answer that a change stored under this key, or None."""
        with self.database.transaction() as connection:
            return rows.read_receipt(connection, history.uid, key)

    def delete(self, history: History) -> None:
        with self.database.transaction(write=True) as connection:
            connection.execute(studies.delete().where(studies.c.uid == history.uid))
        shutil.rmtree(self.folder(history), ignore_errors=True)

    def take_name(self, history: History, name: str, stopped: bool) -> None:
        with self.database.transaction(write=True, alone=True) as connection:
            current = _catch_up(connection, history, lock=True)
            if (other := _uid(connection, name)) == history.uid:
                return
            connection.execute(studies.delete().where(studies.c.uid == other))
            rows.write(connection, current, Change(current.renamed(name).editions))
            head = {"name": name, "control": asdict(Control(stopped))}
            connection.execute(_SET_HEAD, {"study": history.uid, **head})
        if other and other.isalnum():
            shutil.rmtree(self.folder(History(other)), ignore_errors=True)

    def folder(self, history: History) -> Path:
        return self._runs / history.uid[:12]


def _uid(connection: Connection, name: str) -> str | None:
    return connection.scalar(select(studies.c.uid).where(studies.c.name == name))


def _head(history: History) -> dict[str, Any]:
    return {
        "revision": history.revision,
        "seconds": history.seconds,
        "ticked": history.ticked,
        "control": asdict(history.control),
    }


def _catch_up(connection: Connection, history: History, lock: bool = False) -> History:
    head = connection.execute(_LOCKED_HEAD if lock else _HEAD, {"study": history.uid}).first()
    if head is None:
        name = history.name if history.editions else "that was asked for"
        raise DeletedError(f"the study {name} has been deleted from the store.")
    if not history.uid.isalnum():
        raise DamageError("a study's id, which names its folder, is not one")
    if head.revision == history.revision:
        return history
    if head.revision < history.revision:
        raise StudyError(
            f"the study {history.name} has gone back to an earlier state, as it does when a "
            "backup is restored. Open it again."
        )
    change = replace(rows.read_since(connection, history), control=rows.control_of(head.control))
    return history.merged(change, revision=head.revision, seconds=head.seconds, ticked=head.ticked)
