"""Whether the GP can be trusted: how well it predicts each trial from all the others."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from bo_service.core.history import History
from bo_service.plots.chart import (
    BREAKS,
    GREY,
    INK,
    OBSERVED,
    Chart,
    Line,
    Mark,
    Panel,
    Scale,
    segments,
)
from bo_service.plots.figure import Figure
from bo_service.plots.guides import Spot, trial_markers
from bo_service.plots.limits import limits_around
from bo_service.search.moments import is_scored
from bo_service.wording import number

if TYPE_CHECKING:
    from bo_service.search.belief import Belief
    from bo_service.search.surface import Surface

Trust = Literal["good", "partial", "poor", "overconfident", "unknown", "flat"]
MIN_TRIALS, JUDGED_FROM = 3, 10
GOOD, PARTIAL = 0.6, 0.3
QUANTILE, COVERAGE = 1.96, 0.95
# Intervals are too narrow when they hold less than this share, and chance cannot explain it.
LEAST_COVERAGE, BY_CHANCE = 0.85, 0.01
MAX_INTERVALS = 150
_SAYINGS: dict[Trust, str] = {
    "good": "can be trusted",
    "partial": "can be trusted only in part",
    "poor": "cannot be trusted yet, being little better than guessing the average",
    "overconfident": "cannot be trusted yet, being too sure of itself",
    "unknown": f"cannot be judged on fewer than {JUDGED_FROM} trials",
    "flat": "has had nothing to learn, since every trial scored the same",
}


@dataclass(frozen=True)
class Guess:
    """A trial's mean result, and its prediction from the others with a 95% interval."""

    trial: int
    observed: float
    predicted: float
    low: float
    high: float
    inside: bool


@dataclass(frozen=True)
class Check:
    """`explained` is 1 - (squared error) / (variance between trials), on the GP's scale."""

    quantity: str
    trust: Trust
    explained: float | None
    guesses: list[Guess]


@dataclass(frozen=True)
class FitData:
    """The objective's check, then each constraint's."""

    study: str
    checks: list[Check]


def why_no_fit(history: History) -> str | None:
    scored = (trial for trial in history.by_trial if history.score(trial) is not None)
    if len([*zip(scored, range(MIN_TRIALS), strict=False)]) < MIN_TRIALS or not is_scored(history):
        return f"It needs {MIN_TRIALS} trials with a score."
    return None


def fitted_surfaces(history: History) -> tuple["Belief", list[tuple[str, "Surface"]]]:
    """Today's belief, and its GPs by what they model: the objective, then each constraint."""
    from bo_service.search.posterior import fitted_belief

    belief, objective = fitted_belief(history), history.definition.objective
    assert belief is not None
    surfaces = [(objective.formula.text, belief.objective)]
    for limit, surface in zip(objective.constraints, belief.constraints, strict=True):
        shared = surface.quantity.is_share
        name = f"the share of runs with {limit.text}" if shared else limit.formula.text
        surfaces.append((name, surface))
    return belief, surfaces


def check_surface(quantity: str, surface: "Surface") -> Check:
    from scipy.special import bdtr

    from bo_service.search.diagnostics import leave_one_out

    found = leave_one_out(surface)
    errors, reach = found.observed - found.predicted, QUANTILE * found.sd
    inside, count = np.abs(errors) <= reach, len(errors)
    varies = np.ptp(found.observed) > 1e-9
    explained = float(1 - (errors**2).mean() / found.observed.var()) if varies else None
    trust: Trust
    if explained is None:
        trust = "flat"
    elif count < JUDGED_FROM:
        trust = "unknown"
    elif inside.mean() < LEAST_COVERAGE and bdtr(inside.sum(), count, COVERAGE) < BY_CHANCE:
        trust = "overconfident"
    else:
        trust = "good" if explained >= GOOD else "partial" if explained >= PARTIAL else "poor"
    sign = 1 if surface.quantity.is_share else surface.quantity.sign
    warped = found.observed, found.predicted, found.predicted - reach, found.predicted + reach
    observed, predicted, *ends = (sign * surface.warp.undo(values) for values in warped)
    columns = found.trials, observed, predicted, *np.sort(ends, axis=0), inside
    guesses = [Guess(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    return Check(quantity, trust, explained, guesses)


def fit_view(history: History) -> Figure:
    belief, surfaces = fitted_surfaces(history)
    data = FitData(history.name, [check_surface(*pair) for pair in surfaces])
    captions = [
        *map(_verdict, data.checks),
        "Each trial is predicted without any of its own runs. The hyperparameters were fitted to "
        "all the trials, which flatters the GP a little.",
        *(f"Note: {note}" for note in belief.notes),
    ]
    panels = [_panel(history, check) for check in data.checks]
    title = f"{history.name}: can the GP be trusted?"
    return Figure(data, Chart(title, captions, panels, min(2, len(panels))))


def _verdict(check: Check) -> str:
    saying = f"The GP of {check.quantity} {_SAYINGS[check.trust]}."
    if check.explained is None or check.trust == "unknown":
        return saying
    inside = sum(guess.inside for guess in check.guesses)
    share = "over 99%" if check.explained > 0.99 else f"{max(0, check.explained):.0%}"
    advice = " More seeds or trials may help." if check.trust in ("poor", "partial") else ""
    return (
        f"{saying} It predicts {share} of the variation between trials that it has not seen, and "
        f"{inside:,} of {len(check.guesses):,} fall inside its 95% intervals.{advice}"
    )


def _panel(history: History, check: Check) -> Panel:
    table = np.array([(g.observed, g.predicted, g.low, g.high) for g in check.guesses])
    observed, _, low, high = table.T
    limits = limits_around(table[:, :2])
    marks: list[Mark] = []
    if len(table) <= MAX_INTERVALS:
        bars = segments(observed, observed), segments(low, high)
        marks.append(Line("95% interval", *bars, GREY, width=0.9))
    marks.append(Line("a perfect prediction", np.array(limits), np.array(limits), INK, dashed=True))
    inside = [_spot(guess) for guess in check.guesses if guess.inside]
    outside = [_spot(guess) for guess in check.guesses if not guess.inside]
    groups = [
        ("inside its interval", OBSERVED.among(len(table)), inside),
        ("outside it", BREAKS.among(len(table)), outside),
    ]
    marks += trial_markers(history, groups, limits, limits)
    return Panel(check.quantity, Scale("observed", limits), Scale("predicted", limits), marks)


def _spot(guess: Guess) -> Spot:
    outcome = f"observed {number(guess.observed)}; predicted {number(guess.predicted)}"
    return guess.trial, guess.observed, guess.predicted, outcome
