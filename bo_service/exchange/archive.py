"""A whole study as strict JSON, and back."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from bo_service.core.definition import printable
from bo_service.core.errors import InputError
from bo_service.core.faults import faults, with_whole_budgets
from bo_service.core.history import History
from bo_service.core.reading import reason
from bo_service.core.records import Decision, Edition, Run, Trial
from bo_service.core.spelling import SECTIONS, fields_of, spell

KIND = "a bo-service JSON export"
FORMAT = "bo-service-study"
VERSION = 1
_LOCAL = ("lease", "deaths")


class _Archive(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: str
    version: int
    revision: int
    seconds: FiniteFloat
    editions: tuple[Edition, ...]
    trials: tuple[Trial, ...]
    runs: tuple[Run, ...]
    decisions: tuple[Decision, ...]


def archive_text(history: History) -> Iterator[str]:
    """A record on each line. What concerns only this store's workers is left out."""
    head = {"revision": history.revision, "seconds": history.seconds}
    yield json.dumps({"format": FORMAT, "version": VERSION, **head}).removesuffix("}")
    for section in SECTIONS:
        yield f',\n"{section}": ['
        for record in getattr(history, section):
            fields = {key: value for key, value in fields_of(record).items() if key not in _LOCAL}
            yield (",\n" if record.number else "\n") + spell(fields)
        yield "\n]"
    yield "}\n"


def read_archive(document: Mapping[str, Any]) -> History:
    if document.get("version") != VERSION:
        raise InputError(
            f"the export has version {document.get('version')!r}, and this release reads version "
            f"{VERSION}. Upgrade bo-service."
        )
    try:
        read = _Archive.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = "it is missing." if problem["type"] == "missing" else reason(problem)
        raise _damaged(".".join(map(str, problem["loc"])), cause) from None
    editions = tuple(map(with_whole_budgets, read.editions))
    history = History(
        "", editions, read.trials, read.runs, read.decisions, read.revision, read.seconds
    )
    for place, cause in faults(history):
        raise _damaged(place, cause)
    return history


def renamed(history: History, name: str | None) -> History:
    try:
        return history if name is None else history.renamed(printable(name))
    except ValueError as error:
        raise InputError(f"--name: {error}") from None


def _damaged(place: str, cause: str) -> InputError:
    return InputError(f"the export is damaged at {place}: {cause} Export the study again.")
