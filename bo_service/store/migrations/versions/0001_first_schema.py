"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "studies",
        Column("uid", String(32), primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        *_columns(False, revision=BigInteger, seconds=Double, ticked=Double),
    )
    word = String(16)
    _records(
        "editions", _columns(False, definition=Text, created=Double, changes=Text, raised=Text)
    )
    _records("trials", _columns(False, params=Text, fixed=Text))
    _records(
        "runs",
        _columns(False, trial=Integer, state=word, purpose=word, seconds=Double, attempt=Integer)
        + _columns(False, marks=Text)
        + _columns(True, seed=BigInteger, decision=Integer, pause_after=Integer, error=Text)
        + _columns(True, started=Double, finished=Double, machine=Text, lease=Text),
    )
    _records(
        "decisions",
        _columns(False, kind=word, seen=BigInteger, runs=Integer, stops=Text, notes=Text)
        + _columns(False, seconds=Double)
        + _columns(True, trial=Integer, params=Text, pause_after=Integer, resumes=Integer)
        + _columns(True, gp=Text, choice=Text, reason=Text),
    )
    op.create_table("reports", *_key("run", "step"), *_columns(False, metrics=Text))


def _columns(nullable: bool, **types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=nullable) for name, kind in types.items()]


def _key(*names: str) -> list[Column[Any]]:
    study = ForeignKey("studies.uid", ondelete="CASCADE")
    return [
        Column("study", String(32), study, primary_key=True),
        *(Column(name, Integer, primary_key=True) for name in names),
    ]


def _records(name: str, columns: list[Column[Any]]) -> None:
    op.create_table(name, *_key("number"), *_columns(False, revision=BigInteger), *columns)
    op.create_index(f"{name}_by_revision", name, ["study", "revision"])
