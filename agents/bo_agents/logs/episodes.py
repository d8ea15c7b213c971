"""Put a file's rows into episodes, and tell true ends from time-outs."""

import numpy as np
import pandas as pd

from bo_agents.arrays import Bools, Doubles, Ints
from bo_agents.logs.actions import read_actions
from bo_agents.logs.log import Log, LogError, check_size
from bo_agents.logs.rows import Rows

# In standard deviations: how far a next state may be from the next row's state, by rounding.
SAME_STATE = 0.02


def assemble(rows: Rows) -> Log:
    choices = read_actions(rows)
    states, rewards = rows.numbers("obs"), rows.number("reward")
    check_size(len(rows), states.shape[1] + len(choices.names))
    order, last = _order(rows)
    for role in ("terminated", "truncated", "done"):
        last |= rows.flags(role)[order]
    last[:-1] |= rows.flags("episode_start")[order][1:]
    states = states[order]
    if "next_obs" in rows.roles:
        next_states = rows.numbers("next_obs")[order]
        gaps = _gaps(rows, order, states, next_states, last)
    else:
        next_states = states[np.arange(len(rows)) + ~last]
        gaps = np.zeros_like(last)
    terminated = _true_ends(rows, order, last, gaps)
    last |= gaps

    kept = ~last | terminated | ("next_obs" in rows.roles)
    if not kept.any():
        raise LogError("no row has a next state. Add next_obs, or log whole episodes.")
    if not kept.all():
        rows.notes.append(
            f"The last rows of {(~kept).sum():,} timed-out episodes have no next state, and are "
            "left out."
        )
        states, next_states = states[kept], next_states[kept]
    source = order[kept]
    return Log(
        rows.format,
        _state_names(rows),
        choices.names,
        pd.factorize((last.cumsum() - last)[kept])[0],
        states,
        choices.taken[source],
        rewards[source],
        next_states,
        terminated[kept],
        None if choices.probabilities is None else choices.probabilities[source],
        None if choices.propensities is None else choices.propensities[source],
        int(np.diff(np.flatnonzero(last), prepend=-1).max()),
        tuple(rows.notes),
    )


def _order(rows: Rows) -> tuple[Ints, Bools]:
    """The rows episode by episode, and which of them, in that order, is an episode's last."""
    episodes = np.zeros(len(rows), np.int64)
    if "episode" in rows.roles:
        episodes = pd.factorize(rows.single("episode"))[0]
    order = np.argsort(episodes, kind="stable")
    if {"episode", "step"} <= rows.roles.keys() and rows.single("step").dtype.kind in "iuf":
        steps = rows.number("step")
        # Steps that repeat mean that an episode's name was used again; then the file's order holds.
        if not pd.MultiIndex.from_arrays([episodes, steps]).has_duplicates:
            order = np.lexsort((steps, episodes))
    return order, np.append(np.diff(episodes[order]) != 0, True)


def _gaps(rows: Rows, order: Ints, states: Doubles, next_states: Doubles, last: Bools) -> Bools:
    """Rows inside an episode whose next state is not the next row's state."""
    if next_states.shape != states.shape:
        raise LogError(
            f"{rows.place(0)}: the state has {states.shape[1]} values and the next state "
            f"{next_states.shape[1]}. Give both the same columns."
        )
    gaps = np.zeros_like(last)
    for now, then in zip(states.T, next_states.T, strict=True):
        gaps[:-1] |= abs(then[:-1] - now[1:]) > SAME_STATE * now.std() + 1e-12 * abs(now[1:])
    gaps &= ~last
    if gaps.sum() > (~last).sum() / 2:
        raise LogError(
            f"{rows.place(order[gaps.argmax()])}: here and in most rows, the next state is not the "
            "state of the episode's next row. Keep the rows in the order in which they happened, "
            "or add the columns episode and step."
        )
    if gaps.any():
        rows.notes.append(
            f"In {gaps.sum():,} rows, first at {rows.place(order[gaps.argmax()])}, the next state "
            "is not the next row's state. Each is read as a time-out, with a new episode after it."
        )
    return gaps


def _true_ends(rows: Rows, order: Ints, last: Bools, gaps: Bools) -> Bools:
    if "terminated" in rows.roles:
        return rows.flags("terminated")[order]
    ended = rows.flags("done")[order] if "done" in rows.roles else last.copy()
    if "truncated" in rows.roles:
        return ended & ~rows.flags("truncated")[order]

    name = rows.roles.get("done", ["the last row"])[0]
    ends = np.flatnonzero(last | gaps)
    lengths = np.diff(ends, prepend=-1)[ended[ends]]
    ends = ends[ended[ends]]
    longest = lengths == lengths.max(initial=0)
    if len(ends) > 1 and longest.all():
        raise LogError(
            f"every episode ends after {lengths[0]} steps, and {name} may mark a true end or a "
            "time limit. Name a column terminated or truncated, or say which it is, as in "
            f'columns = {{ truncated = "{rows.roles.get("done", ["done"])[0]}" }}.'
        )
    # Chance seldom makes the longest length as common as the three just below it together.
    if longest.sum() >= max(2, (lengths >= lengths.max(initial=0) - 3).sum() / 2):
        ended[ends[longest]] = False
        reading = f"the {longest.sum():,} that last {lengths.max():,} steps are read as time-outs"
    else:
        reading = "no time limit shows, so each is read as a true end"
    rows.notes.append(
        f"Episodes end at {name}, which does not say how: {reading}. If that is wrong, give the "
        "column terminated."
    )
    return ended


def _state_names(rows: Rows) -> tuple[str, ...]:
    widths = {name: rows.values[name][0:1].size for name in rows.roles["obs"]}
    return tuple(
        name if width == 1 else f"{name}[{index}]"
        for name, width in widths.items()
        for index in range(width)
    )
