"""The stored runs under another objective."""

from dataclasses import replace

from bo_service.core.definition import MAX_SEEDS
from bo_service.core.errors import InputError, suggest
from bo_service.core.history import History
from bo_service.core.reading import read_dict


def rescored(
    history: History,
    maximize: str | None = None,
    minimize: str | None = None,
    subject_to: list[str] | None = None,
) -> History:
    """The same runs under another objective, as an edition one revision ahead of the store."""
    old = history.definition.objective
    if maximize is None and minimize is None:
        if subject_to is None:
            return history
        maximize, minimize = old.maximize, old.minimize
    limits = old.subject_to if subject_to is None else subject_to
    # The budget is set aside only while the formulas are read: it still shapes the GP.
    sections = {
        "objective": {"maximize": maximize, "minimize": minimize, "subject_to": limits},
        "budget": {"trials": 1, "seeds": MAX_SEEDS},
    }
    read = read_dict(history.definition.written() | sections, history.name)
    definition = history.definition.model_copy(update={"objective": read.objective})
    edition = replace(history.editions[-1], definition=definition, revision=history.revision + 1)
    edited = replace(history, editions=(*history.editions[:-1], edition))
    check_scorable(edited)
    return edited


def check_scorable(history: History) -> None:
    """Refuse an objective that none of the complete runs can answer."""
    objective = history.definition.objective
    complete = [run for run in history.search_runs if run.state == "complete"]
    reported = dict.fromkeys(name for run in complete for name in run.result)
    for metric in objective.metrics if complete else ():
        if metric not in reported:
            raise InputError(
                f"no run of {history.name} reported {metric}. {suggest(metric, reported)}"
            )
    most = max(map(len, history.by_trial.values()), default=0)
    if complete and most < objective.runs_needed:
        raise InputError(
            f'{history.name}: "{objective}" needs at least {objective.runs_needed} runs a trial, '
            f"and no trial has more than {most}. Use the mean, or run more trials with "
            f"seeds = {objective.runs_needed}."
        )
