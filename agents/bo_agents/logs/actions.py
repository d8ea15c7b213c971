"""A log's actions as positions in a list, and the probabilities with which they were taken."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bo_agents.arrays import Doubles, Ints
from bo_agents.logs.log import MAX_ACTIONS, Action, LogError
from bo_agents.logs.roles import listed, plain
from bo_agents.logs.rows import Rows

# Room for each probability to have been rounded to two decimals, but never for more than 2%.
ROUNDING, MOST_ROUNDING = 0.005, 0.02
ONLY_DISCRETE = (
    f"These agents choose among at most {MAX_ACTIONS} discrete actions. Group the actions into a "
    "few numbered choices, or use an agent for continuous control."
)


class Choices(NamedTuple):
    names: tuple[Action, ...]
    taken: Ints  # rows
    probabilities: Doubles | None  # rows x actions
    propensities: Doubles | None  # rows


def read_actions(rows: Rows) -> Choices:
    codes, seen = _distinct_actions(rows)
    probabilities = _probabilities(rows) if "prob" in rows.roles else None
    names = _names(seen) if probabilities is None else _named_by(rows, probabilities.shape[1])
    positions = np.array([names.index(action) if action in names else -1 for action in seen])
    taken = positions[codes]
    rows.refuse(
        taken < 0,
        lambda row: (
            f"the action is {seen[codes[row]]!r}, but the probabilities are for "
            f"{listed(list(map(str, names)))}. Give each action a column prob_<action>."
        ),
    )
    if probabilities is not None:
        propensities = probabilities[np.arange(len(rows)), taken]
    elif "action_prob" in rows.roles:
        propensities = rows.number("action_prob")
    else:
        return Choices(names, taken, None, None)
    rows.refuse(
        (propensities <= 0) | (propensities > 1 + 1e-6),
        lambda row: (
            f"the action taken has the probability {propensities[row]:g}. It must be above 0 and "
            "at most 1: check the order of the columns, and that they were not rounded."
        ),
    )
    return Choices(names, taken, probabilities, propensities)


def _distinct_actions(rows: Rows) -> tuple[Ints, list[Action]]:
    columns = rows.roles["action"]
    if (width := sum(rows.values[name].size for name in columns) // len(rows)) > 1:
        raise LogError(
            f"each action is a vector of {width} numbers, as continuous ones are. {ONLY_DISCRETE}"
        )
    codes, distinct = pd.factorize(rows.single("action"))
    seen = [_action(value) for value in distinct]
    fractions = any(isinstance(action, float) for action in seen)
    if len(seen) > MAX_ACTIONS or (fractions and len(seen) > max(2, len(rows) / 2)):
        raise LogError(
            f"{columns[0]} has {len(seen):,} different values, such as {seen[0]!r}, so the "
            f"actions look continuous. {ONLY_DISCRETE}"
        )
    words = np.array([isinstance(action, str) for action in seen])[codes]
    if words.mean() < 0.01:
        rows.refuse(
            words, lambda row: f"the action is {seen[codes[row]]!r} among numbers. Correct it."
        )
    return codes, seen


def _action(value: Any) -> Action:
    text = (value.decode() if isinstance(value, bytes) else str(value)).strip()
    with suppress(ValueError):
        if np.isfinite(number := float(text.replace("−", "-"))):
            return int(number) if number.is_integer() else number
    return {"true": 1, "false": 0}.get(text.lower(), text)


def _names(seen: list[Action]) -> tuple[Action, ...]:
    """Only actions that were logged: nothing says that the user's system accepts any other."""
    return tuple(sorted(set(seen), key=lambda action: (isinstance(action, str), action)))


def _named_by(rows: Rows, width: int) -> tuple[Action, ...]:
    """The endings of prob_left, prob_right or prob_1, prob_2; otherwise 0, 1, and so on."""
    columns = rows.roles["prob"]
    endings = [plain(name).partition("_")[2] for name in columns]
    logged = {
        plain(str(action)): action for action in map(_action, pd.unique(rows.single("action")))
    }
    if len(set(endings)) == width and logged.keys() <= set(endings):
        return tuple(logged.get(ending, _action(ending)) for ending in endings)
    return tuple(range(width))


def _probabilities(rows: Rows) -> Doubles:
    values = rows.numbers("prob")
    if values.shape[1] == 1:
        name = rows.roles["prob"][0]
        raise LogError(
            f"{name} holds one probability a row. If it is that of the action taken, set "
            f'columns = {{ action_prob = "{name}" }}.'
        )
    sums = values.sum(axis=1)
    rows.refuse((values < 0).any(axis=1), lambda _: "a probability is negative. Are they logits?")
    rows.refuse(
        abs(sums - 1) > min(ROUNDING * values.shape[1], MOST_ROUNDING) + 1e-9,
        lambda row: f"the probabilities sum to {sums[row]:.4g}, not 1. Give one for each action.",
    )
    return values / sums[:, None]
