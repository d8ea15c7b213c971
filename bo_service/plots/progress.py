"""One study's best so far, over the scores of its trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bo_service.core.history import History
from bo_service.plots.best_so_far import Step, best_so_far_panel, endings
from bo_service.plots.chart import BREAKS, FAILED, OBSERVED, Chart, Limits, Markers, Scale
from bo_service.plots.figure import Figure
from bo_service.plots.guides import OFF_SCALE, Levels, Spot, trial_markers
from bo_service.plots.limits import any_beyond, limits_around
from bo_service.plots.metrics import baseline_of, complete_runs, meets_constraints
from bo_service.plots.wording import outcome_text
from bo_service.wording import count


@dataclass(frozen=True)
class TrialScore:
    """`runs` had been spent when the trial's last run ended."""

    number: int
    runs: float
    state: str
    score: float | None
    feasible: bool


@dataclass(frozen=True)
class ProgressData:
    study: str
    objective: str
    baseline: float | None
    steps: list[Step]
    trials: list[TrialScore]


def why_no_progress(history: History) -> str | None:
    ended = any(run.state != "running" for run in history.search_runs)
    return None if ended else "No run has ended yet."


def progress_view(history: History) -> Figure:
    objective, ended = history.definition.objective, list(endings(history))
    formula, steps = objective.formula, [step for step, _ in ended]
    trials = [
        TrialScore(n, runs, history.state(n), history.score(n), meets_constraints(history, n))
        for n, runs in sorted({trial: step.runs for step, trial in ended}.items())
    ]
    baseline = objective.baseline
    if baseline is None and len(formula.term.metrics) == 1:
        (metric,) = formula.term.metrics
        results = (run.result for run in complete_runs(history))
        baseline = baseline_of(objective, metric, results) if formula.text == metric else None
    data = ProgressData(history.name, str(objective), baseline, steps, trials)

    levels, spent = Levels([], baseline), steps[-1].runs
    scores = np.array([trial.score for trial in trials], dtype=float)
    x = (0.0, 1.03 * spent or 1.0)
    y = limits_around(
        scores, [*levels.values, np.nan if steps[-1].best is None else steps[-1].best]
    )
    panel = best_so_far_panel(objective, x[1], {"best so far": [steps]})
    marks = [*_markers(history, trials, x, y), *levels.lines(x), *panel.marks]
    panel = replace(panel, x=Scale("runs spent", x), y=Scale(formula.text, y), marks=marks)
    captions = [
        f"The line is the best raw score{' within the constraints' if objective.subject_to else ''}"
        " so far. With noisy runs it is too hopeful, and it can fall when a lucky trial gets "
        "another seed.",
        *([] if steps[-1].best is not None else ["No trial qualifies yet."]),
        *([OFF_SCALE] if any_beyond(scores, y) else []),
    ]
    title = f"{history.name}: best so far, over {count(len(trials), 'trial')}"
    return Figure(data, Chart(title, captions, [panel]))


def _markers(
    history: History, trials: Sequence[TrialScore], x: Limits, y: Limits
) -> Iterator[Markers]:
    def spot(trial: TrialScore) -> Spot:
        height = y[0] if trial.score is None else trial.score
        return trial.number, trial.runs, height, outcome_text(trial.state, trial.score)

    scored, crowd = [trial for trial in trials if trial.score is not None], len(trials)
    groups = [
        ("a trial's score", OBSERVED.among(crowd), [spot(t) for t in scored if t.feasible]),
        ("breaks a constraint", BREAKS.among(crowd), [spot(t) for t in scored if not t.feasible]),
        ("failed", FAILED.among(crowd), [spot(t) for t in trials if t.state == "failed"]),
    ]
    return trial_markers(history, groups, x, y)
