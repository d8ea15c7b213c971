"""A reader's findings as a study's history."""

import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bo_service.core.definition import RUNS_PER_TRIAL, Objective
from bo_service.core.errors import InputError
from bo_service.core.formula import Formula
from bo_service.core.history import Change, History
from bo_service.core.reading import read_dict
from bo_service.core.records import Edition, Run, State, Trial
from bo_service.exchange.findings import STATES, Entry, Findings, Options
from bo_service.exchange.goal import settle_objective
from bo_service.exchange.inference import infer_space

_UNSCORED = "the imported file has no finite score for it."


def assemble(
    found: Findings, name: str, options: Options
) -> tuple[History, tuple[str, ...], tuple[str, ...]]:
    """The history, the names of the parameters that were inferred, and the notes."""
    entries = [entry for entry in found.entries if _counts(entry)]
    if not entries:
        raise InputError("the file holds no trial that has started. Run some, and save it again.")
    objective, objective_notes = settle_objective(found, options)
    formula = objective.formula

    numbers: dict[Hashable, int] = {}
    rows: list[dict[str, Any]] = []
    runs: list[Run] = []
    for entry in entries:
        trial = len(rows) if entry.group is None else numbers.setdefault(entry.group, len(rows))
        if trial == len(rows):
            rows.append(entry.params)
        runs.append(_run(entry, len(runs), trial, formula))

    # A run that broke off may not have drawn all of its parameters.
    whole = sorted({run.trial for run in runs if run.state == "complete"})
    space = infer_space(found.space, rows, [rows[trial] for trial in whole] or rows)
    written = {
        "name": name,
        "settings": space.settings,
        "space": space.parameters,
        "objective": objective.model_dump(exclude_defaults=True),
        "budget": _budget(len(rows), objective),
    }
    if space.settings:
        rows = [{key: row[key] for key in row if key not in space.settings} for row in rows]
    edition = Edition(0, read_dict(written, "it makes no valid study"), time.time())
    trials = [Trial(number, row) for number, row in enumerate(rows)]
    empty = History("")
    history = replace(empty.merged(empty.stamp(Change([edition], trials, runs))), revision=1)
    notes = (*found.notes, *objective_notes, *space.notes, *_run_notes(found, runs, formula))
    return history, space.inferred, notes


def _counts(entry: Entry) -> bool:
    """A verdict's run that is still going would count against the winner if it were stopped."""
    unfinished = entry.purpose == "confirm" and entry.status == "running"
    return (entry.status is None or STATES[entry.status] is not None) and not unfinished


def _run(entry: Entry, number: int, trial: int, formula: Formula) -> Run:
    error = entry.error
    state: State | None = STATES[entry.status] if entry.status else None
    if state is None:
        scored = bool(entry.reports) and formula.covers(entry.reports[-1])
        state = "complete" if scored else "failed"
        error = error or (None if scored else _UNSCORED)
    elif state == "failed":
        error = error or "it failed before the import."
    seconds = entry.seconds
    if seconds is None and entry.started and entry.finished:
        seconds = entry.finished - entry.started
    return Run(
        number,
        trial,
        entry.seed,
        state,
        entry.purpose,
        entry.reports,
        error=error,
        started=entry.started,
        finished=entry.finished,
        seconds=seconds or 0.0,
    )


def _budget(trials: int, objective: Objective) -> dict[str, int]:
    needed = objective.runs_needed
    return {"trials": trials} | ({"seeds": needed} if needed > RUNS_PER_TRIAL else {})


def _run_notes(found: Findings, runs: Sequence[Run], formula: Formula) -> Iterator[str]:
    for status, amount in Counter(entry.status for entry in found.entries).items():
        if status and STATES[status] is None:
            yield f"Runs that are {status} never started, and are left out: {amount}."
        elif status and STATES[status] == "stopped" and status != "stopped":
            yield f"Runs that are {status} count as stopped, and get no score: {amount}."
    if amount := sum(run.error == _UNSCORED for run in runs):
        yield f"Runs with no finite {formula.text} count as failed: {amount}."
    if amount := sum(run.state == "complete" and not formula.covers(run.result) for run in runs):
        yield f"Complete runs with no finite {formula.text} get no score: {amount}."
    seeded = [(run.trial, run.seed) for run in runs if run.seed is not None and not run.error]
    if amount := len(seeded) - len(set(seeded)):
        yield (
            f"Runs that repeat another's parameters and seed: {amount}. Each counts as a run of "
            "its own, so if they are steps of one run, keep only its last row."
        )
