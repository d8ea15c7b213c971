"""Connections, transactions, the store's clock and the schema's version."""

import math
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bo_service.core.errors import InputError, StoreAwayError, StudyError, install_command
from bo_service.store.address import read_url, shown
from bo_service.store.tables import VERSION, VERSION_TABLE, metadata, versions
from bo_service.store.trouble import RESTORE, DamageError, ReadOnlyError, explained

DEFAULT_STORE = "bo-service.db"
LOCK_WAIT_SECONDS = 120
CLOCK_READ_EVERY_SECONDS = 10
# Any number will do that other programs in the same database are unlikely to lock.
_SCHEMA_LOCK = 0x626F_5F73_6572_7669
# Without these, a server that has vanished is waited for until TCP gives up, for hours.
_LIBPQ_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "20", "tcp_user_timeout": "60000"}
_MIGRATING = threading.Lock()


class Database:
    """Nothing is created until the first write."""

    def __init__(
        self, location: str | os.PathLike[str] | None, on_upgrade: Callable[[], None] = lambda: None
    ) -> None:
        given = os.fspath(location or os.environ.get("BO_SERVICE_STORE") or DEFAULT_STORE)
        url = read_url(given)
        self.label = shown(url)
        self.path = Path(self.label) if url.get_backend_name() == "sqlite" else None
        self.location = self.label if self.path else given
        self._engine = _engine(url)
        self._on_upgrade = on_upgrade
        self._ready = False
        self._clock_ahead, self._clock_read = 0.0, -math.inf

    def now(self) -> float:
        return time.time() + self._clock_ahead

    def exists(self) -> bool:
        """Whether the schema is there. An older one is brought up to date."""
        if not self._ready and (self.path is None or self.path.exists()):
            with self._transaction(write=False) as connection:
                version = self._version(connection)
            if version not in (None, VERSION):
                self._upgrade(version)
            self._ready = version is not None
        return self._ready

    @contextmanager
    def transaction(self, write: bool = False, alone: bool = False) -> Iterator[Connection]:
        """A write that is `alone` waits for the others that are, where it has no row to lock."""
        if write and not self.exists():
            self._create()
        with self._transaction(write, alone) as connection:
            yield connection

    @contextmanager
    def _transaction(self, write: bool, alone: bool = False) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                if self.path:
                    # A deferred transaction that reads and then writes can lose updates.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                elif not write:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                elif alone and connection.dialect.name == "postgresql":
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")
                if time.monotonic() - self._clock_read > CLOCK_READ_EVERY_SECONDS:
                    self._read_clock(connection)
                yield connection
                connection.commit()
        except DBAPIError as error:
            raise explained(error, self.label) from None
        except DamageError as error:
            raise StudyError(f"{self.label}: the store is damaged ({error}). {RESTORE}") from None
        except PoolTimeoutError:
            raise StoreAwayError(f"{self.label}: every connection to it is busy.") from None

    def _read_clock(self, connection: Connection) -> None:
        """A network file system stamps a new file by its server's clock."""
        before = theirs = time.time()
        if self.path:
            with suppress(OSError), tempfile.TemporaryFile(dir=self.path.parent) as file:
                theirs = os.fstat(file.fileno()).st_mtime
        elif connection.dialect.name == "postgresql":
            theirs = float(connection.scalar(text("SELECT extract(epoch FROM clock_timestamp())")))
        # Only a gap that the reading's own delay and rounding cannot explain is believed.
        ahead = theirs - min(max(theirs, before), time.time())
        self._clock_ahead, self._clock_read = ahead if abs(ahead) > 0.1 else 0.0, time.monotonic()

    def _version(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if VERSION_TABLE not in tables:
            if "studies" in tables:
                raise InputError(
                    f"{self.label} belongs to another program. Name another store, and bring "
                    "an Optuna study into it with `bo-service import`."
                )
            return None
        version = str(connection.scalar(versions.select()))
        if not version.isdigit() or not int(version):
            raise DamageError("it has no version")
        if version > VERSION:
            raise StudyError(f"{self.label} was written by a newer release. Upgrade bo-service.")
        return version

    def _create(self) -> None:
        """The migrations would build the same, but importing Alembic takes longer than all this."""
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction(write=True, alone=True) as connection:
            # Another process may have come first.
            if self._version(connection) is None:
                metadata.create_all(connection, checkfirst=False)
                connection.execute(versions.insert(), {"version_num": VERSION})
        self.exists()

    def _upgrade(self, version: str) -> None:
        try:
            self._migrate()
        except ReadOnlyError:
            if self.path is None:
                raise
            self._read_upgraded_copy(self.path)
        else:
            if version == "0001" and self.path:
                self._on_upgrade()

    def _read_upgraded_copy(self, path: Path) -> None:
        """An old store that cannot be written can still be read, and still refuses writes."""
        self._scratch = tempfile.TemporaryDirectory()
        copy = Path(self._scratch.name, path.name)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        self._engine = _engine(URL.create("sqlite", database=str(copy)))
        self._migrate()
        self._engine.dispose()
        event.listen(self._engine, "connect", lambda c, _: c.execute("PRAGMA query_only = ON"))

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        scripts = str(Path(__file__).parent / "migrations")
        config.set_main_option("script_location", scripts.replace("%", "%%"))
        # Alembic keeps its context in a global.
        with _MIGRATING, self._transaction(write=True, alone=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        self._ready = True


def _engine(url: URL) -> Engine:
    backend = url.get_backend_name()
    if backend == "sqlite":
        engine = create_engine(url.set(query={"timeout": str(LOCK_WAIT_SECONDS)}), max_overflow=-1)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    if backend == "postgresql":
        url = url.set(query=_LIBPQ_DEFAULTS | dict(url.query))
    try:
        engine = create_engine(url, pool_pre_ping=True)
    except (ArgumentError, ImportError) as error:
        remedy = "Give a SQLite path or a PostgreSQL URL."
        if backend == "postgresql":
            spelling = "" if url.drivername == "postgresql+psycopg" else "postgresql://... and "
            command = install_command("psycopg[binary]>=3.2")
            remedy = f"PostgreSQL needs {spelling}its driver: {command}"
        raise InputError(f"store: {str(error).splitlines()[0]}. {remedy}") from None
    if backend == "postgresql":
        event.listen(engine, "connect", _prepare_postgresql)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    # The rollback journal stays: WAL does not work on network file systems.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")


def _prepare_postgresql(connection: Any, _: object) -> None:
    with connection.cursor() as cursor:
        # A worker that is frozen or cut off in mid-transaction must not keep the study's lock.
        cursor.execute("SET idle_in_transaction_session_timeout = '60s'")
        # Plans that were cached while the tables were small would go on scanning them whole.
        cursor.execute("SET enable_seqscan = off")
    connection.commit()
