"""Records to rows, and back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    String,
    Table,
    Text,
    bindparam,
    cast,
    literal_column,
    null,
    select,
    type_coerce,
    union_all,
)

from bo_service.core.definition import Definition
from bo_service.core.history import Change, History
from bo_service.core.records import Choice, Control, Decision, Edition, Lease, Report, Run, Trial
from bo_service.store import tables
from bo_service.store.tables import Json, decoded
from bo_service.store.trouble import DamageError


def _undecoded(column: ColumnElement[Any]) -> ColumnElement[Any]:
    return type_coerce(column, Text) if isinstance(column.type, Json) else column


_RECORDS = (tables.editions, tables.trials, tables.runs, tables.decisions)
_uid, _since = bindparam("uid", type_=String), bindparam("since", type_=BigInteger)
# Building a statement costs more than running it, so each is built once.
_NAMES = {table: table.c.keys()[1:] for table in _RECORDS}
_TYPES = {name: table.c[name].type for table in _RECORDS for name in _NAMES[table]}
# Other workers wait while one catches up, so one query reads all four tables.
_CHANGED = union_all(
    *(
        select(
            literal_column(str(kind)),
            *(_undecoded(table.c.get(name, cast(null(), of))) for name, of in _TYPES.items()),
        ).where(table.c.study == _uid, table.c.revision > _since)
        for kind, table in enumerate(_RECORDS)
    )
)
_REPLACE = {
    table: table.update().where(table.c.study == _uid, table.c.number == bindparam("at"))
    for table in _RECORDS
}
_INSERT = {table: table.insert() for table in (*_RECORDS, tables.reports, tables.receipts)}
_report = tables.reports.c
_REPORTS = (
    select(_report.run, _undecoded(_report.metrics))
    .where(_report.study == _uid, _report.step >= bindparam("kept"))
    .order_by(_report.run, _report.step)
)
_REPORTS_BETWEEN = _REPORTS.where(_report.run.between(bindparam("first"), bindparam("last")))
_REPORTS_AMONG = _REPORTS.where(_report.run.in_(bindparam("runs", expanding=True)))
_MOST_LISTED, _LONG_CURVE, _BATCH = 500, 32, 250
_DROP_REPORTS = tables.reports.delete().where(
    _report.study == _uid, _report.run == bindparam("at"), _report.step >= bindparam("kept")
)
_ONE_RECEIPT = tables.receipts.c.study == _uid, tables.receipts.c.key == bindparam("at")
_RECEIPT = select(tables.receipts.c.answer).where(*_ONE_RECEIPT)
_REPLACE_RECEIPT = tables.receipts.update().where(*_ONE_RECEIPT)


def read_since(connection: Connection, history: History) -> Change:
    """The records that were written after the history's revision."""
    editions, trials, runs, decisions = _changed_rows(connection, history)
    try:
        curves = _curves(connection, history, runs)
        return Change(
            [_edition(row) for row in editions],
            [Trial(**row) for row in trials],
            [_run_of(row, curves[row["number"]]) for row in runs],
            [_decision(row) for row in decisions],
        )
    except (ValueError, TypeError, KeyError):
        raise DamageError("a record cannot be read") from None


def _changed_rows(connection: Connection, history: History) -> list[list[dict[str, Any]]]:
    found: list[list[dict[str, Any]]] = [[] for _ in _RECORDS]
    result = connection.execute(_CHANGED, {"uid": history.uid, "since": history.revision})
    for batch in result.partitions(_BATCH):
        for kind, group in groupby(batch, itemgetter(0)):
            cells = dict(zip(["kind", *_TYPES], zip(*group, strict=True), strict=True))
            names = _NAMES[_RECORDS[kind]]
            columns = (
                decoded(cells[n]) if isinstance(_TYPES[n], Json) else cells[n] for n in names
            )
            found[kind] += (
                dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)
            )
    for table, rows in zip(_RECORDS, found, strict=True):
        had = len(getattr(history, table.name))
        new = [row["number"] for row in rows if row["number"] >= had]
        if new and max(new) != had + len(new) - 1:
            raise DamageError(f"some {table.name} are missing")
    return found


def _curves(
    connection: Connection, history: History, runs: Sequence[Mapping[str, Any]]
) -> dict[int, list[Report]]:
    """Within one attempt reports are only added, so a long curve is not read again."""
    curves: dict[int, list[Report]] = {}
    by_kept: dict[int, list[int]] = defaultdict(list)
    for row in runs:
        number = row["number"]
        known = history.runs[number] if number < len(history.runs) else None
        same = known and known.attempt == row["attempt"] and len(known.reports) >= _LONG_CURVE
        curves[number] = list(known.reports) if known and same else []
        by_kept[len(curves[number])].append(number)
    for kept, numbers in by_kept.items():
        keys: dict[str, Any] = {"uid": history.uid, "kept": kept}
        if len(numbers) > _MOST_LISTED:
            query, keys = _REPORTS_BETWEEN, keys | {"first": min(numbers), "last": max(numbers)}
        else:
            query, keys = _REPORTS_AMONG, keys | {"runs": numbers}
        wanted = set(numbers)
        for batch in connection.execute(query, keys).partitions(_BATCH):
            owners, texts = zip(*batch, strict=True)
            for run, metrics in zip(owners, decoded(texts), strict=True):
                if run in wanted:
                    curves[run].append(metrics)
    return curves


def write(connection: Connection, history: History, change: Change) -> None:
    """Store `change` on top of `history`. A run's reports are added to or cut, never altered."""
    for table in _RECORDS:
        stored = len(getattr(history, table.name))
        rows = [_row(table, history.uid, record) for record in getattr(change, table.name)]
        if new := [row for row in rows if row["number"] >= stored]:
            connection.execute(_INSERT[table], new)
        old = [
            row | {"uid": history.uid, "at": row["number"]}
            for row in rows
            if row["number"] < stored
        ]
        if old:
            connection.execute(_REPLACE[table], old)
    added = []
    for run in change.runs:
        had = len(history.runs[run.number].reports) if run.number < len(history.runs) else 0
        if len(run.reports) < had:
            keys = {"uid": history.uid, "at": run.number, "kept": len(run.reports)}
            connection.execute(_DROP_REPORTS, keys)
        added += [
            {"study": history.uid, "run": run.number, "step": step, "metrics": run.reports[step]}
            for step in range(had, len(run.reports))
        ]
    if added:
        connection.execute(_INSERT[tables.reports], added)
    if change.receipt:
        key, answer = change.receipt
        keys = {"uid": history.uid, "at": key, "answer": answer}
        if not connection.execute(_REPLACE_RECEIPT, keys).rowcount:
            receipt = {"study": history.uid, "key": key, "answer": answer}
            connection.execute(_INSERT[tables.receipts], receipt)


def read_receipt(connection: Connection, uid: str, key: str) -> Any:
    return connection.scalar(_RECEIPT, {"uid": uid, "at": key})


def control_of(stored: Mapping[str, Any]) -> Control:
    decider = stored.get("decider")
    return Control(stored.get("stopped", False), Lease(**decider) if decider else None)


def _row(table: Table, uid: str, record: Edition | Trial | Run | Decision) -> dict[str, Any]:
    row = {name: getattr(record, name) for name in _NAMES[table]}
    if isinstance(record, Edition):
        row["definition"] = record.definition.written()
    for nested in ("lease", "choice"):
        if row.get(nested):
            row[nested] = vars(row[nested])
    return {"study": uid, **row}


def _edition(row: Mapping[str, Any]) -> Edition:
    definition = Definition.model_validate(row["definition"])
    return Edition(**{**row, "definition": definition, "changes": tuple(row["changes"])})


def _run_of(row: dict[str, Any], reports: Sequence[Report]) -> Run:
    row["lease"] = row["lease"] and Lease(**row["lease"])
    row["marks"], row["deaths"] = tuple(map(tuple, row["marks"])), tuple(row["deaths"])
    return Run(**row, reports=tuple(reports))


def _decision(row: dict[str, Any]) -> Decision:
    if choice := row["choice"]:
        row["choice"] = Choice(**{**choice, "constraints": tuple(choice["constraints"])})
    row["stops"], row["notes"] = tuple(row["stops"]), tuple(row["notes"])
    return Decision(**row)
