"""The best score so far, against the runs spent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bo_service.core.budget import charge
from bo_service.core.definition import Objective
from bo_service.core.history import History
from bo_service.core.records import Run
from bo_service.core.statistics import Array
from bo_service.plots.chart import COLOURS, Band, Line, Mark, Panel, Scale
from bo_service.plots.limits import padded, usual_limits
from bo_service.plots.metrics import meets_constraints
from bo_service.plots.wording import better

MEANING = (
    "Best so far is the best raw score of any trial whose runs until then meet the "
    "constraints. With noisy runs it is too hopeful, most of all for an "
    "engine that gives each trial one run, and it can fall when a lucky trial gets another seed."
)


@dataclass(frozen=True)
class Step:
    """`best` holds from `runs` on. It is None while no trial qualifies."""

    runs: float
    best: float | None


def best_so_far(history: History) -> list[Step]:
    """A step each time that a run ends or pauses. Short runs are charged in part, and never win."""
    return [step for step, _ in endings(history)]


def endings(history: History) -> Iterator[tuple[Step, int]]:
    """Each step, with the trial whose run made it."""
    definition = history.definition
    sign = definition.objective.formula.sign
    marks = sorted(
        (revision, run.number, state, reports)
        for run in history.search_runs
        for revision, state, reports in run.marks
        if state != "running"
    )
    charged: dict[int, float] = {}
    ended: dict[int, list[Run]] = {}
    scores: dict[int, float | None] = {}
    spent, best = 0.0, None
    for _, number, state, reports in marks:
        run, over = history.runs[number], state in ("complete", "failed")
        # A paused run that was later carried on no longer says where it paused.
        cost = charge(run if over else replace(run, pause_after=reports), history)
        spent, charged[number] = spent + cost - charged.get(number, 0.0), cost
        if over:
            runs = ended.setdefault(run.trial, [])
            runs.append(run)
            if len(runs) >= (definition.seeds or 1):
                led = best is not None and scores.get(run.trial) == best
                scores[run.trial] = _feasible_score(replace(history, runs=tuple(runs)), run.trial)
                rivals = scores.values() if led else (best, scores[run.trial])
                known = (score for score in rivals if score is not None)
                best = max(known, key=lambda score: sign * score, default=None)
        yield Step(round(spent, 9), best), run.trial


def _feasible_score(history: History, trial: int) -> float | None:
    return history.score(trial) if meets_constraints(history, trial) else None


def best_at(steps: Sequence[Step], runs: Array) -> Array:
    """The best so far once that many runs are spent; NaN where there is none."""
    bests = np.array([None, *(step.best for step in steps)], dtype=float)
    return bests[np.searchsorted([step.runs for step in steps], runs, side="right")]


def best_so_far_panel(
    objective: Objective, budget: float, groups: Mapping[str, Sequence[Sequence[Step]]]
) -> Panel:
    """For each group of studies, their mean and their range, from where all of them have a best."""
    marks: list[Mark] = []
    drawn = [np.empty(0)]
    for index, (name, studies) in enumerate(groups.items()):
        spent = {step.runs for steps in studies for step in steps if step.runs < budget}
        runs = np.array(sorted(spent | {budget}))
        bests = np.array([best_at(steps, runs) for steps in studies])
        known = np.isfinite(bests).all(0)
        colour = COLOURS[index % len(COLOURS)]
        # Each value is held level until the next, since nothing is known in between.
        x, levels = runs.repeat(2)[1:], bests.repeat(2, axis=1)[:, :-1]
        shown = known.repeat(2)[:-1]
        if len(studies) > 1:
            marks.append(Band("", x[shown], levels.min(0)[shown], levels.max(0)[shown], colour))
        marks.append(Line(name, x, levels.mean(0), colour))
        drawn.append(bests[:, known].ravel())
    return Panel(
        f"Best so far ({better(objective.formula.sign)})",
        Scale("runs spent", (0, budget)),
        Scale(objective.formula.text, padded(usual_limits(np.concatenate(drawn)))),
        marks,
    )
