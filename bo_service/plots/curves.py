"""How a trial's runs learnt, or one run."""

from collections.abc import Iterator, Sequence

import numpy as np

from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.records import Run
from bo_service.plots.chart import COLOURS, OBSERVED, Band, Chart, Line, Mark, Markers, Panel, Scale
from bo_service.plots.curves_data import MAX_POINTS, Curve, CurvesData, curves_data
from bo_service.plots.figure import Figure
from bo_service.plots.limits import full_limits, limits_around, padded, round_numbers, within
from bo_service.plots.wording import MAX_NAMED, settings_text
from bo_service.wording import count


def why_no_curves(history: History) -> str | None:
    return None if any(run.reports for run in history.runs) else "No run has reported anything yet."


def curves_view(
    history: History, trial: int | None = None, metrics: Sequence[str] | None = None
) -> Figure:
    """By default the model's choice. The verdict's runs are among its seeds."""
    leader = _leader(history) if trial is None else None
    if trial is None:
        latest = next(run.trial for run in reversed(history.runs) if run.reports)
        trial = latest if leader is None else leader
    _check_number(history, "trial", trial, len(history.trials))
    own = [run for run in history.runs if run.trial == trial and run.state != "excused"]
    started = [run for run in own if run.reports]
    if not started:
        raise InputError(f"{history.name}: no run of trial {trial} has reported anything.")
    # Runs that were cut short would bend the mean where they drop out of it.
    runs = [run for run in started if run.state == "complete"] or started
    data = curves_data(history, runs, metrics)
    captions = [_settings(history, trial)]
    if fresh := sum(run.purpose == "confirm" for run in runs):
        captions.append(f"Seeds from the search: {len(runs) - fresh}. From the verdict: {fresh}.")
    if len(runs) < len(own):
        failed = sum(run.state == "failed" for run in own if run not in runs)
        captions.append(
            f"Runs that are not complete are left out: {len(own) - len(runs)}, {failed} failed."
        )
    role = ", the leader," if trial == leader else ""
    title = f"{history.name}: trial {trial}{role} over {count(len(runs), 'seed')}"
    return Figure(data, _chart(data, title, captions))


def run_view(
    history: History, run: int | None = None, metrics: Sequence[str] | None = None
) -> Figure:
    """By default the latest run that has reported."""
    if run is None:
        run = next(other.number for other in reversed(history.runs) if other.reports)
    _check_number(history, "run", run, len(history.runs))
    shown = history.runs[run]
    if not shown.reports:
        raise InputError(f"{history.name}: run {run} has reported nothing, so it has no curves.")
    data = curves_data(history, [shown], metrics)
    state = "failed" if shown.state == "excused" else shown.state
    title = f"{history.name}: run {run}, of trial {shown.trial}{_seed(shown)} ({state})"
    return Figure(data, _chart(data, title, [_settings(history, shown.trial)]))


def _leader(history: History) -> int | None:
    if choice := history.frozen_choice:
        return choice.trial
    from bo_service.search.posterior import leader_of

    return leader_of(history)


def _check_number(history: History, noun: str, number: int, total: int) -> None:
    if not 0 <= number < total:
        raise InputError(
            f"{history.name} has no {noun} {number}. Choose a number from 0 to {total - 1}."
        )


def _seed(run: Run) -> str:
    return "" if run.seed is None else f" with seed {run.seed}"


def _settings(history: History, trial: int) -> str:
    return f"At {settings_text(history.trials[trial].values)}."


def _chart(data: CurvesData, title: str, captions: Sequence[str]) -> Chart:
    panels = [
        _results(data, curve) if _is_single(data, curve) else _over_time(data, curve)
        for curve in data.curves
    ]
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    return Chart(title, [*captions, *_remarks(data)], panels, columns)


def _is_single(data: CurvesData, curve: Curve) -> bool:
    """Whether each run has only its result to show."""
    known = sum(result is not None for result in curve.results)
    return known > 0 and sum(curve.count) == known


def _remarks(data: CurvesData) -> Iterator[str]:
    if single := [curve.metric for curve in data.curves if _is_single(data, curve)]:
        yield f"Each run reports {', '.join(single)} once, so there is a result but no curve."
    if data.thinned:
        yield f"Long curves are drawn through {MAX_POINTS:,} evenly spread reports."
    if data.left_out:
        more = ", …" if len(data.left_out) > MAX_NAMED else ""
        yield f"Also reported: {', '.join(data.left_out[:MAX_NAMED])}{more}."


def _over_time(data: CurvesData, curve: Curve) -> Panel:
    x, mean, low, high = map(np.array, (curve.x, curve.mean, curve.low, curve.high))
    across = full_limits(x)
    many = len(data.runs) > 1
    marks: list[Mark] = [Band("lowest to highest seed", x, low, high, COLOURS[0])] if many else []
    marks += [*curve.levels.lines(across), Line("mean" if many else "", x, mean, COLOURS[0])]
    if len(x) == 1:
        marks.append(Markers("", curve.x, curve.mean, OBSERVED, [f"{curve.mean[0]:z.5g}"]))
    up = padded(full_limits(np.concatenate([low, high, curve.levels.values])))
    ticks = None if data.along == "steps" else _whole_ticks(*across)
    return Panel(curve.metric, Scale(data.along, across, ticks), Scale("", up), marks)


def _results(data: CurvesData, curve: Curve) -> Panel:
    rows = zip(data.runs, data.seeds, curve.results, strict=True)
    known = sorted((value, run, seed) for run, seed, value in rows if value is not None)
    values = [value for value, _, _ in known]
    across, up = (0.5, len(known) + 0.5), limits_around(values, curve.levels.values)
    names = [f"run {run} (seed {seed}): {value:z.5g}" for value, run, seed in known]
    places = list(range(1, len(known) + 1))
    marks: list[Mark] = [*curve.levels.lines(across)]
    if len(known) > 1:
        marks.append(Line("mean", np.array(across), np.full(2, np.mean(values)), COLOURS[0]))
    marks.append(Markers("a run's result", places, within(values, up), OBSERVED, names))
    x = Scale("runs, from lowest to highest", across, _whole_ticks(*across))
    return Panel(curve.metric, x, Scale("", up), marks)


def _whole_ticks(low: float, high: float) -> list[tuple[float, str]]:
    return [(place, f"{place:,.0f}") for place in round_numbers(low, high, whole=True)]
