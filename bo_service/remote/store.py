"""A store that is a server. Decisions are made here, and the server checks and keeps them."""

import shutil
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from platformdirs import user_cache_path
from pydantic import TypeAdapter

from bo_service.core.errors import StudyError
from bo_service.core.history import Change, History
from bo_service.core.records import Run
from bo_service.core.storage import Changes, Storage, Summary
from bo_service.remote.connection import Connection
from bo_service.remote.mirror import Mirror
from bo_service.remote.wire import News, curves_of, position_of, records_of, snapshot_of

_NEWS = TypeAdapter(News)
_MAYBE_NEWS: TypeAdapter[News | None] = TypeAdapter(News | None)
_SUMMARIES = TypeAdapter(list[Summary])
_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)
_CLOCK_READINGS = 8


class _Writer(threading.local):
    """The server remembers each writer's last change, and so knows one that comes again."""

    def __init__(self) -> None:
        self.name, self.number = uuid.uuid4().hex, 0


class RemoteStore(Storage):
    def __init__(self, address: str) -> None:
        self._server = Connection(address)
        self._mirror = Mirror(self._server)
        self._writer = _Writer()
        self._offsets: deque[float] = deque(maxlen=_CLOCK_READINGS)
        self._offset = 0.0

    @property
    def label(self) -> str:
        return self._server.address

    @property
    def location(self) -> str:
        return self._server.address

    def now(self) -> float:
        return time.time() + self._offset

    def names(self) -> list[str]:
        return [summary.name for summary in self.summaries()]

    def summaries(self) -> list[Summary]:
        return self._server.call("GET", "/studies", _SUMMARIES)

    def find(self, name: str) -> History | None:
        if not name.isprintable():
            return None
        news = self._server.call("GET", f"/store?{urlencode({'name': name})}", _MAYBE_NEWS)
        return self._heard(news, History(news.uid)) if news else None

    def refresh(self, history: History) -> History:
        news = self._server.call("POST", f"/store/{history.uid}/news", _NEWS, position_of(history))
        return self._heard(news, history)

    def add(self, history: History) -> History | None:
        news = self._server.call("POST", "/store", _MAYBE_NEWS, snapshot_of(history))
        return self._heard(news, History(news.uid)) if news else None

    def update(
        self, history: History, changes: Changes, working_since: float | None = None
    ) -> History:
        """The first try is made on the caller's history. If that is old, the server answers with
        what is new when it is our turn, and keeps the turn for our second try."""
        self._writer.number += 1
        fresh = has_turn = False
        while True:
            change = None
            try:
                change = changes(history)
            except Exception:
                if fresh:
                    raise
            finally:
                if has_turn and change is None:
                    with suppress(StudyError):
                        self._propose(history, None, None)
            if change is not None:
                news = self._propose(history, change, working_since)
                history, has_turn = self._heard(news, history), True
                if news.stored:
                    self.remove_checkpoints(history, change)
                    return history
            elif fresh:
                return history
            else:
                history = self.refresh(history)
            fresh = True

    def delete(self, history: History) -> None:
        self._server.call("DELETE", f"/store/{history.uid}", _ANYTHING)
        shutil.rmtree(self.folder(history), ignore_errors=True)

    def take_name(self, history: History, name: str, stopped: bool) -> None:
        naming = {"name": name, "stopped": stopped}
        self._server.call("POST", f"/store/{history.uid}/name", _ANYTHING, naming)

    def folder(self, history: History) -> Path:
        return user_cache_path("bo-service") / "runs" / history.uid[:12]

    def fetch_files(self, history: History, run: Run, folder: Path) -> None:
        self._mirror.fetch(history, run, folder)

    def send_files(self, history: History, run: Run, folder: Path) -> None:
        self._mirror.send(history, run, folder)

    def _propose(
        self, history: History, change: Change | None, working_since: float | None
    ) -> News:
        proposal = position_of(history) | {
            "writer": self._writer.name,
            "number": self._writer.number,
            "change": change and records_of(change, curves_of(history.running)),
            "working_since": working_since,
        }
        return self._server.call("POST", f"/store/{history.uid}/changes", _NEWS, proposal)

    def _heard(self, news: News, history: History) -> History:
        # A reply is always late, so the largest difference is the nearest to the truth.
        self._offsets.append(news.now - time.time())
        self._offset = max(self._offsets.copy())
        return news.applied_to(history)
