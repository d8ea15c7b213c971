"""Reading and changing whole studies."""

import os
import shutil
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, bindparam, select

from bo_service.core.errors import InputError, StudyError, suggest
from bo_service.core.history import Change, History
from bo_service.store import rows
from bo_service.store.database import Database
from bo_service.store.tables import studies

_HEAD = studies.select().where(studies.c.uid == bindparam("study"))
_LOCKED_HEAD = _HEAD.with_for_update()
_SET_HEAD = studies.update().where(studies.c.uid == bindparam("study"))


class Store:
    """Every write goes through `update`, which holds the study's lock and sees all earlier ones."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self.database = Database(location)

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

    def load(self, name: str) -> History:
        if history := self.find(name):
            return history
        names = self.names()
        if name.endswith(".toml"):
            raise InputError(f"{name} is a file. Give the study's name, as `list` shows it.")
        hint = suggest(name, names) if names else "It holds none: check --store, or `run` a file."
        raise InputError(f"{self.database.label} has no study named {name}. {hint}")

    def refresh(self, history: History) -> History:
        """The study as it is now. Only what has changed is read."""
        with self.database.transaction() as connection:
            return _catch_up(connection, history)

    def add(self, history: History) -> History | None:
        """Store a whole study under a new uid; None where its name is taken."""
        history = replace(history, uid=uuid.uuid4().hex, ticked=time.time())
        whole = Change(history.editions, history.trials, history.runs, history.decisions)
        with self.database.transaction(write=True) as connection:
            if _uid(connection, history.name):
                return None
            connection.execute(
                studies.insert(), {"uid": history.uid, "name": history.name, **_head(history)}
            )
            rows.write(connection, History(history.uid), whole)
        return history

    def update(
        self,
        history: History,
        changes: Callable[[History], Change | None],
        working_since: float | None = None,
    ) -> History:
        """Store what `changes` makes of the current study. It runs under the lock: keep it quick.

        A worker passes the time at which it began, so that idle time is not charged to the study.
        """
        with self.database.transaction(write=True) as connection:
            current = _catch_up(connection, history, lock=True)
            change = changes(current)
            if change is None:
                return current
            change, now = current.stamp(change), time.time()
            worked = max(0.0, now - max(current.ticked, working_since or now))
            after = replace(
                current.merged(change),
                revision=current.revision + 1,
                seconds=current.seconds + worked,
                ticked=now,
            )
            rows.write(connection, current, change)
            connection.execute(_SET_HEAD, {"study": after.uid, **_head(after)})
        return after

    def delete(self, history: History) -> None:
        with self.database.transaction(write=True) as connection:
            connection.execute(studies.delete().where(studies.c.uid == history.uid))
        shutil.rmtree(self.folder(history), ignore_errors=True)

    def folder(self, history: History) -> Path:
        """Where the study's runs keep their files: beside a SQLite store, or in this folder."""
        base = self.database.path or Path("bo-service.db").resolve()
        return base.with_name(f"{base.name}.runs") / history.uid[:12]


def _uid(connection: Connection, name: str) -> str | None:
    return connection.scalar(select(studies.c.uid).where(studies.c.name == name))


def _head(history: History) -> dict[str, float]:
    return {"revision": history.revision, "seconds": history.seconds, "ticked": history.ticked}


def _catch_up(connection: Connection, history: History, lock: bool = False) -> History:
    head = connection.execute(_LOCKED_HEAD if lock else _HEAD, {"study": history.uid}).first()
    if head is None:
        raise StudyError(f"the study {history.name} has been deleted from the store.")
    if head.revision == history.revision:
        return history
    merged = history.merged(rows.read_since(connection, history.uid, history.revision))
    return replace(merged, revision=head.revision, seconds=head.seconds, ticked=head.ticked)
