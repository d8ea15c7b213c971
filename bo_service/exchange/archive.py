"""A whole study as strict JSON, and back."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.reading import reason
from bo_service.core.records import Decision, Edition, Run, Trial

KIND = "a bo-service JSON export"
FORMAT = "bo-service-study"
VERSION = 1
# Strict JSON has no NaN or infinity, so they are written as {"$float": "nan"}.
_FLOAT = "$float"
_SECTIONS = ("editions", "trials", "runs", "decisions")
_ENCODER = json.JSONEncoder(allow_nan=False, default=vars)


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
    """A record on each line. Leases belong to this store's workers, so they are left out."""
    head = {"revision": history.revision, "seconds": history.seconds}
    yield json.dumps({"format": FORMAT, "version": VERSION, **head}).removesuffix("}")
    for section in _SECTIONS:
        yield f',\n"{section}": ['
        for record in getattr(history, section):
            fields = {key: value for key, value in vars(record).items() if key != "lease"}
            if isinstance(record, Edition):
                fields["definition"] = record.definition.written()
            yield (",\n" if record.number else "\n") + _strict(fields)
        yield "\n]"
    yield "}\n"


def _strict(fields: Mapping[str, Any]) -> str:
    try:
        return _ENCODER.encode(fields)
    except ValueError:
        loose = json.dumps(fields, default=vars)
        return json.dumps(json.loads(loose, parse_constant=lambda c: {_FLOAT: str(float(c))}))


def unspell(node: dict[str, Any]) -> Any:
    """The hook for `json.loads` that turns the spelling of NaN and infinities back."""
    spelt = len(node) == 1 and node.get(_FLOAT) in ("nan", "inf", "-inf")
    return float(node[_FLOAT]) if spelt else node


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
    editions = tuple(map(_with_whole_budgets, read.editions))
    history = History(
        "", editions, read.trials, read.runs, read.decisions, read.revision, read.seconds
    )
    for place, cause in _faults(history):
        raise _damaged(place, cause)
    return history


def _with_whole_budgets(edition: Edition) -> Edition:
    """Validation makes floats of raised totals, and a budget takes only a whole count."""
    budget = edition.definition.budget.model_dump(include={"trials", "runs", "minutes"})
    if any(budget.get(key) != total for key, total in edition.raised.items()):
        raise _damaged(f"editions.{edition.number}.raised", "it differs from the budget.")
    return replace(edition, raised={key: budget[key] for key in edition.raised})


def renamed(history: History, name: str | None) -> History:
    def named(edition: Edition) -> Edition:
        written = edition.definition.written() | {"name": name}
        return replace(edition, definition=Definition.model_validate(written))

    try:
        editions = history.editions if name is None else tuple(map(named, history.editions))
    except ValidationError as error:
        raise InputError(f"--name: {reason(error.errors()[0])}") from None
    return replace(history, editions=editions)


def _damaged(place: str, cause: str) -> InputError:
    return InputError(f"the export is damaged at {place}: {cause} Export the study again.")


def _faults(history: History) -> Iterator[tuple[str, str]]:
    """Whatever the types allow but the store or the search would trip over."""

    def among(records: tuple[Any, ...], *numbers: int | None) -> bool:
        return all(number is None or 0 <= number < len(records) for number in numbers)

    if not history.editions:
        yield "editions", "there is none."
    if not 0 < history.revision < 2**62:
        yield "revision", "it is out of range."
    for section in _SECTIONS:
        for at, record in enumerate(getattr(history, section)):
            if record.number != at or not 0 < record.revision <= history.revision:
                yield f"{section}.{at}", "its number or its revision is out of order."
            for key, value in vars(record).items():
                limit = 2**63 if key in ("seed", "revision", "seen") else 2**31
                if (type(value) is int and abs(value) >= limit) or (
                    type(value) is float and not math.isfinite(value)
                ):
                    yield f"{section}.{at}.{key}", "it is out of range."
    for run in history.runs:
        place = f"runs.{run.number}"
        if not among(history.trials, run.trial) or not among(history.decisions, run.decision):
            yield place, "its trial or its decision is not in the file."
        if not run.marks or run.marks[-1][1] != run.state or run.marks[-1][2] > len(run.reports):
            yield place, "its marks do not match its state and reports."
        if run.lease or (run.seed is None and run.state in ("running", "paused")):
            yield place, "it has a lease, or is unfinished and has no seed."
    for trial in set(range(len(history.trials))) - {run.trial for run in history.runs}:
        yield f"trials.{trial}", "none of its runs is in the file."
    for step in history.decisions:
        trials = step.trial, step.choice.trial if step.choice else None
        if not (among(history.trials, *trials) and among(history.runs, step.resumes, *step.stops)):
            yield f"decisions.{step.number}", "it names a trial or a run that is not in the file."
        if not 0 <= step.seen <= step.revision:
            yield f"decisions.{step.number}", "it saw a later revision than its own."
