"""An imported study's objective: from the flags, or else from the file."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic import ValidationError

from bo_service.core.definition import Objective
from bo_service.core.errors import InputError, suggest
from bo_service.core.formula import quote
from bo_service.core.reading import reason
from bo_service.exchange.findings import Findings, Options, UnsettledError, listed

_VALUE_IS_REWARD = (
    "Optuna's value is named reward, whichever its direction, so that a trainer which returns a "
    "bare number carries the study on."
)
_LIKELY_GOALS = ("mean.?reward|reward.?mean|return", "reward", "acc|score|objective", "loss|value")


def objective_of(
    options: Options,
    metrics: Iterable[str],
    goals: Sequence[tuple[str, str]],
    constraints: Sequence[str],
) -> Objective:
    """The flags win over the file's first goal and its constraints.

    A flag that is exactly a metric's name, such as eval/reward, needs no backticks.
    """
    known = {name.lower() for name in metrics}
    given = {"maximize": options.maximize, "minimize": options.minimize}
    asked = {
        key: quote(text) if text.lower() in known else text
        for key, text in given.items()
        if text is not None
    }
    if len(asked) > 1:
        raise InputError("--maximize and --minimize are both given. Keep one.")
    limits = list(options.subject_to or constraints)
    try:
        return Objective.model_validate({**(asked or dict(goals[:1])), "subject_to": limits})
    except ValidationError as error:
        raise InputError(f"the objective: {reason(error.errors()[0])}") from None


def has_goal(options: Options) -> bool:
    return options.maximize is not None or options.minimize is not None


def ask_for_goal(metrics: Sequence[str]) -> UnsettledError:
    likely = (name for word in _LIKELY_GOALS for name in metrics if re.search(word, name, re.I))
    example = next(likely, metrics[-1]) if metrics else "reward"
    return UnsettledError(
        "the file does not say what to optimise, or in which direction. Pass --maximize or "
        f"--minimize with a formula over its metrics ({listed(metrics, 30) or 'it has none'}), "
        "such as one of:",
        [["--maximize", example], ["--minimize", example]],
    )


def settle_objective(found: Findings, options: Options) -> tuple[Objective, list[str]]:
    """The objective, and notes on how it was chosen."""
    metrics = list(_reported(entry.reports[-1] for entry in found.entries if entry.reports))
    notes = []
    if found.value_is_reward:
        options = _value_as_reward(options)
        notes.append(_VALUE_IS_REWARD)
    if not found.goals and not has_goal(options):
        raise ask_for_goal(metrics)
    objective = objective_of(options, metrics, found.goals, found.constraints)
    # A study whose runs have all failed has an objective, but no metrics to check it against.
    for name in objective.metrics if metrics and (has_goal(options) or options.subject_to) else ():
        if name not in metrics:
            raise InputError(f"no run has the metric {name}. {suggest(name, map(quote, metrics))}")
    if len(found.goals) > 1 and not has_goal(options):
        others = " or ".join(shlex.join([f"--{way}", text]) for way, text in found.goals[1:])
        notes.append(
            f"The file has {len(found.goals)} objectives, and the study takes the first. All are "
            f"kept as metrics: pass {others} to `best` or `import`, or a formula that mixes them."
        )
    return objective, notes


def _reported(results: Iterable[Iterable[str]]) -> dict[str, None]:
    return {name: None for names in dict.fromkeys(map(tuple, results)) for name in names}


def _value_as_reward(options: Options) -> Options:
    def renamed(text: str) -> str:
        return re.sub(r"(`[^`]*`)|(?<![\w.])value(?![\w.])", lambda m: m[1] or "reward", text)

    return replace(
        options,
        maximize=options.maximize and renamed(options.maximize),
        minimize=options.minimize and renamed(options.minimize),
        subject_to=[renamed(text) for text in options.subject_to],
    )
