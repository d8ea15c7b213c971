"""Writing a study to a file."""

import csv
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.space import is_number
from bo_service.exchange.archive import archive_text
from bo_service.exchange.cells import BLANK, TEXT_MARK, reads_as_text
from bo_service.exchange.findings import SQLITE_START
from bo_service.exchange.study_file import study_file

_FORMULA_STARTS = ("=", "+", "-", "@", TEXT_MARK)


def export_study(history: History, path: Path) -> None:
    """The runs as CSV, the whole study as JSON, or its study file. It appears whole, or not."""
    writers = {".csv": _write_csv, ".json": _write_json, ".toml": _write_toml}
    if path.suffix.lower() not in writers:
        raise InputError(
            f"{path}: the suffix picks the format. Use .csv for the runs, .json for the whole "
            "study, or .toml for its study file."
        )
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if _is_database(path):
            raise InputError(f"{path} is a SQLite store, which would be lost. Name another file.")
        if path.suffix.lower() == ".toml" and path.exists():
            raise InputError(f"{path} already exists. Choose another name, or delete it first.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                writers[path.suffix.lower()](history, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name another file.") from None


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_START)) == SQLITE_START


def _write_json(history: History, file: TextIO) -> None:
    file.writelines(archive_text(history))


def _write_toml(history: History, file: TextIO) -> None:
    file.write(study_file(history))


def _write_csv(history: History, file: TextIO) -> None:
    csv.writer(file).writerows(map(_cell, row) for row in _run_rows(history))


def _run_rows(history: History) -> Iterator[list[Any]]:
    """The header, then a row a run. The prefixes keep any name apart from our own columns."""
    definition, objective = history.definition, history.definition.objective
    params = list(
        dict.fromkeys([*definition.space, *(k for t in history.trials for k in t.values)])
    )
    metrics = list(dict.fromkeys(name for run in history.runs for name in run.result))
    goal = objective.model_dump(exclude_defaults=True, exclude={"baseline"})
    yield [
        *("trial", "seed", "purpose", "state"),
        *(f"params.{name}" for name in params),
        *(f"metrics.{name}" for name in metrics),
        *("seconds", "error", *goal),
    ]
    for run in history.runs:
        values = {**definition.settings, **history.trials[run.trial].values}
        yield [
            *(run.trial, BLANK if run.seed is None else run.seed, run.purpose, run.state),
            *(values.get(name, BLANK) for name in params),
            *(run.result.get(name, BLANK) for name in metrics),
            *(run.seconds, run.error or BLANK, *goal.values()),
        ]


def _cell(value: Any) -> str:
    """Text is marked where a spreadsheet would run it, or an import would read something else."""
    if value is BLANK:
        return ""
    if is_number(value):
        return str(value)
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    plain = reads_as_text(value) and not value.startswith(_FORMULA_STARTS)
    return value if plain else TEXT_MARK + value
