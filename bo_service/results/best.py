"""The winner, and how it stands beside the best raw score."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bo_service.core.errors import InputError, StudyError
from bo_service.core.history import History
from bo_service.core.records import Choice, Run
from bo_service.core.verdict import Verdict, judge


@dataclass(frozen=True)
class Best:
    """The trial that the model chooses, with its estimate of the score and that estimate's error.

    `score` is the trial's own raw score; `raw_trial` and `raw_score` are the best raw one, and
    `passed_over` says why that trial lost. Where `feasible` is false this is the nearest miss.
    `constraints` holds each one's estimated value, and `chance` the chance that all are met. With
    `estimated`, scores and verdict are offline estimates.
    """

    trial: int
    params: dict[str, Any]
    estimate: float
    verdict: Verdict | None
    error: float
    score: float | None
    runs: int
    raw_trial: int
    raw_score: float | None
    passed_over: str | None
    feasible: bool
    chance: float
    constraints: Mapping[str, float]
    notes: tuple[str, ...]
    estimated: bool


def choice_of(history: History) -> tuple[Choice | None, tuple[str, ...]]:
    """The stored choice while it holds, or else the model's, with its notes."""
    if choice := history.frozen_choice:
        return choice, (history.ending or history.decisions[-1]).notes
    from bo_service.search.choice import choose

    return choose(history)


def nearest(history: History) -> Best | None:
    """The model's choice or, where nothing is feasible, the nearest miss."""
    choice, notes = choice_of(history)
    if choice is None:
        return None
    definition = history.definition
    objective = definition.objective
    raw_trial, raw_score = best_raw(history) or (choice.trial, None)
    return Best(
        choice.trial,
        definition.params_of(history.trials[choice.trial].values),
        choice.estimate,
        judge(definition, history.confirm_runs(choice.trial)) if choice.feasible else None,
        choice.error,
        history.score(choice.trial),
        len(history.results(choice.trial, objective.formula)),
        raw_trial,
        raw_score,
        None if raw_trial == choice.trial else _passed_over(history, raw_trial, choice.trial),
        choice.feasible,
        choice.chance,
        dict(zip(objective.subject_to, choice.constraints, strict=True)),
        notes,
        definition.estimated,
    )


def policy_runs(history: History, trial: int | None) -> list[Run]:
    """The complete runs of that trial, or of the winner, with the best first."""
    if trial is None:
        choice, _ = choice_of(history)
        if choice is None:
            raise StudyError(f"{history.name} has no winner yet: no trial has a score. Run it.")
        if not choice.feasible:
            raise StudyError(
                f"{history.name} has no winner. Search on, or loosen its constraints. The nearest "
                f"miss is trial {choice.trial}: --trial {choice.trial} (in Python, "
                f"trial={choice.trial}) saves its policy, with no verdict."
            )
        trial = choice.trial
    runs = [run for run in history.by_trial.get(trial, ()) if run.state == "complete"]
    if not runs:
        raise InputError(
            f"{history.name} has no trial {trial} with a complete run. `trials` lists them."
        )
    formula = history.definition.objective.formula

    def merit(run: Run) -> float:
        value = formula.sign * formula([run.result]) if formula.covers(run.result) else math.nan
        return -math.inf if math.isnan(value) else value

    return sorted(runs, key=merit, reverse=True)


def best_raw(
    history: History, feasible: bool = False, among: Iterable[int] | None = None
) -> tuple[int, float] | None:
    """The best raw score; with `feasible`, among trials whose own runs meet the constraints."""
    formula = history.definition.objective.formula
    scores = [
        (n, score)
        for n in among or history.by_trial
        if not (feasible and _broken(history, n))
        and (score := history.score(n, formula)) is not None
    ]
    return max(scores, key=lambda pair: formula.sign * pair[1], default=None)


def _broken(history: History, trial: int) -> str | None:
    """A constraint that the trial's own runs break."""
    for limit in history.definition.objective.constraints:
        if (value := history.score(trial, limit.formula)) is not None and limit.margin(value) < 0:
            return limit.text
    return None


def _passed_over(history: History, trial: int, winner: int) -> str:
    runs = history.by_trial[trial]
    if not history.inside(history.trials[trial]):
        return "it lies outside today's space"
    limits = history.definition.objective.constraints
    if broken := _broken(history, trial):
        rival, score = best_raw(history, feasible=True) or (winner, 0.0)
        if rival == winner:
            return f"it breaks {broken}"
        why = _passed_over(history, rival, winner)
        return f"it breaks {broken}.\nWithin the limits it is {score:.4g}, in trial {rival}: {why}"
    if failed := sum(run.state == "failed" for run in runs):
        return f"{failed} of its {len(runs)} runs failed"
    if limits:
        return "it may truly break the constraints, or its lead is luck"
    return "by the noise and its neighbours' scores, its lead is luck"


def answer_json(best: Best | None) -> dict[str, Any]:
    if best and best.feasible:
        return vars(best)
    return {"trial": None, "params": None, "estimate": None, "verdict": None, "nearest_miss": best}
