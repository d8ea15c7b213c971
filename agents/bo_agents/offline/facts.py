"""What was read from a log, and how well it covers each action."""

import numpy as np

from bo_agents.arrays import Bools
from bo_agents.logs import Log, LogError
from bo_agents.logs.roles import listed
from bo_agents.offline.counts import DistanceCounts
from bo_agents.offline.experience import LogExperience
from bo_agents.offline.files import Source, open_log, read_source
from bo_agents.offline.split import split_rows
from bo_agents.task import DataSettings

SAMPLED_ROWS = 10_000


def describe(settings: DataSettings) -> dict[str, object]:
    """A log that is too small to tune on is still described, with a note that says so."""
    source, n_wedge = Source.of(settings), getattr(settings, "n_wedge", 1)
    log = read_source(source)
    ends = int(log.terminated.sum())
    facts: dict[str, object] = {
        "format": log.format,
        "transitions": len(log),
        "episodes": len(log.lengths),
        "true ends": ends,
        "time-outs": len(log.lengths) - ends,
        "horizon": log.horizon,
        "mean return": float(f"{log.returns.mean():.6g}"),
        "state columns": listed(log.state_names, most=40),
        "baseline": _baseline_source(settings, log),
    }
    table: list[dict[str, object]] = [
        {"action": name, "rows": int(rows), "share": round(float(rows / len(log)), 4)}
        for name, rows in zip(
            log.action_names, np.bincount(log.actions, minlength=len(log.action_names)), strict=True
        )
    ]
    try:
        open_log(source)
    except LogError as error:
        return facts | {"actions": table, "notes": " ".join([*log.notes, str(error)])}

    experience = LogExperience(settings, confirming=False)
    counts = experience.counts
    states = experience.data.states
    sample = counts(states[:: len(states) // SAMPLED_ROWS + 1])
    for row, column in zip(table, sample.T, strict=True):
        row["median count"] = round(float(np.median(column)), 1)
        row[f"share of states with count >= {n_wedge:g}"] = round(
            float((column >= n_wedge).mean()), 3
        )
    parts = (*split_rows(log.episodes, False), split_rows(log.episodes, True)[1])
    sizes = [len(np.unique(log.episodes[rows])) for rows in parts]
    return facts | {
        "split": "{} episodes to train on, {} for the search, {} for the verdict".format(*sizes),
        "counts": f"by distance, within {counts.neighbours.radius:.3g} standard deviations"
        if isinstance(counts, DistanceCounts)
        else "learned",
        "actions": table,
        "notes": " ".join([*log.notes, *_warnings(sample >= n_wedge, n_wedge)]) or "none",
    }


def _baseline_source(settings: DataSettings, log: Log) -> str:
    if settings.baseline:
        return f"supplied: {settings.baseline}"
    if log.probabilities is not None:
        return "fitted to the logged probabilities"
    weights = "" if log.propensities is None else "; evaluation uses the logged action_prob"
    return f"estimated from the logged actions{weights}"


def _warnings(trusted: Bools, n_wedge: float) -> list[str]:
    choice = float((trusted.sum(axis=1) > 1).mean())
    if choice >= 0.1:
        return []
    return [
        f"Only {choice:.0%} of states have two actions with a count of {n_wedge:g}, so a safe "
        "policy can hardly differ from the baseline. Log one that tries other actions more often."
    ]
