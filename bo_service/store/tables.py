"""The schema. A change here needs a migration, and a new `VERSION`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

from bo_service.store.trouble import DamageError

VERSION = "0002"
VERSION_TABLE = "bo_service_version"
metadata = MetaData()
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Json(TypeDecorator[Any]):
    """JSON kept as ASCII text: native JSON types lose NaN, NUL or the order of keys."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else _encode(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return decoded([value])[0]


def decoded(cells: Sequence[str | None]) -> list[Any]:
    """One parse of many cells takes a fraction of the time of one for each."""
    with suppress(ValueError, TypeError):
        values = json.loads(f"[{','.join(['null' if cell is None else cell for cell in cells])}]")
        if len(values) == len(cells):
            return values
    raise DamageError("a record cannot be read")


# As Alembic keeps it.
versions = Table(VERSION_TABLE, metadata, Column("version_num", String(32), primary_key=True))

studies = Table(
    "studies",
    metadata,
    Column("uid", String(32), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("revision", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("ticked", Double, nullable=False),
    Column("control", Json, nullable=False, server_default="{}"),
)


def _study() -> Column[str]:
    return Column(
        "study", String(32), ForeignKey("studies.uid", ondelete="CASCADE"), primary_key=True
    )


def _records(name: str, *columns: Column[Any]) -> Table:
    """A table of numbered records, indexed so that a reader can fetch only what has changed."""
    return Table(
        name,
        metadata,
        _study(),
        Column("number", Integer, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        *columns,
        Index(f"{name}_by_revision", "study", "revision"),
    )


editions = _records(
    "editions",
    Column("definition", Json, nullable=False),
    Column("created", Double, nullable=False),
    Column("changes", Json, nullable=False),
    Column("raised", Json, nullable=False),
)

trials = _records(
    "trials",
    Column("params", Json, nullable=False),
    Column("fixed", Json, nullable=False),
)

runs = _records(
    "runs",
    Column("trial", Integer, nullable=False),
    Column("seed", BigInteger),
    Column("state", String(16), nullable=False),
    Column("purpose", String(16), nullable=False),
    Column("decision", Integer),
    Column("pause_after", Integer),
    Column("error", Json),
    Column("started", Double),
    Column("finished", Double),
    Column("seconds", Double, nullable=False),
    Column("machine", Json),
    Column("attempt", Integer, nullable=False),
    Column("lease", Json),
    Column("marks", Json, nullable=False),
    Column("deaths", Json, nullable=False, server_default="[]"),
)

receipts = Table(
    "receipts",
    metadata,
    _study(),
    Column("key", String(64), primary_key=True),
    Column("answer", Json),
)

reports = Table(
    "reports",
    metadata,
    _study(),
    Column("run", Integer, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("metrics", Json, nullable=False),
)

decisions = _records(
    "decisions",
    Column("kind", String(16), nullable=False),
    Column("seen", BigInteger, nullable=False),
    Column("trial", Integer),
    Column("params", Json),
    Column("runs", Integer, nullable=False),
    Column("pause_after", Integer),
    Column("resumes", Integer),
    Column("stops", Json, nullable=False),
    Column("gp", Json),
    Column("choice", Json),
    Column("notes", Json, nullable=False),
    Column("reason", Json),
    Column("seconds", Double, nullable=False),
)
