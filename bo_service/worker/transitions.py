"""How decisions and results change a study. Each is a pure function of the history."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bo_service.core.history import Change, History
from bo_service.core.records import Decision, Lease, Purpose, Report, Run, State, Trial
from bo_service.core.seeds import run_seed
from bo_service.trainers.machine import describe_machine

# Sobol's first four points fall in every quarter of each range, so a trainer that fails on all of
# them is more likely broken than badly set.
BROKEN_AFTER_TRIALS = 4
BROKEN_AFTER_RUNS = 10
BROKEN_ON_RESUME_AFTER_TRIALS = 6
# A run is blamed for no fewer deaths than this, and only once bad luck is this unlikely.
LEAST_DEATHS, BAD_LUCK = 6, 1e-6


def enact(history: History, decision: Decision, shared_seeds: bool) -> Change:
    """The trial and the runs that a decision starts, carries on and stops."""
    number = len(history.decisions)
    trials = [] if decision.params is None else [Trial(len(history.trials), decision.params)]
    trial = trials[0].number if trials else decision.trial
    runs = [replace(history.runs[stopped], state="stopped") for stopped in decision.stops]
    if decision.resumes is not None:
        runs.append(
            replace(
                history.runs[decision.resumes], state="running", pause_after=decision.pause_after
            )
        )
    if decision.runs:
        assert trial is not None
        purpose: Purpose = "confirm" if decision.kind == "confirm" else "search"
        if purpose == "confirm":
            used = sum(run.purpose == "confirm" for run in history.runs)
        elif shared_seeds:
            used = len(history.by_trial.get(trial, ()))
        else:
            used = history.tally.lengths.total()
        runs += [
            Run(
                len(history.runs) + i,
                trial,
                run_seed(history.definition.seed, purpose, used + i),
                purpose=purpose,
                decision=number,
                pause_after=decision.pause_after,
            )
            for i in range(decision.runs)
        ]
    return Change(
        trials=trials, runs=runs, decisions=[replace(decision, number=number, trial=trial)]
    )


def orphaned(history: History, run: Run, now: float) -> Run:
    """A free run, with its worker's death counted if it had one and did not give the run back.

    A worker that is killed from outside dies anywhere. One that its run kills never gets further.
    """
    if run.lease is None or run.lease.expires is None:
        return run
    reached = len(run.reports)
    deaths = (*run.deaths, reached) if reached <= max(run.deaths, default=0) else (reached,)
    if len(deaths) < LEAST_DEATHS or _death_rate(history) ** len(deaths) > BAD_LUCK:
        return replace(run, deaths=deaths)
    error = (
        f"the run lost its worker {len(deaths)} times in a row without getting further, so it is "
        "taken to be the cause: it may use up the memory, or crash the process."
    )
    return replace(run, state="failed", error=error, lease=None, finished=now, deaths=deaths)


def _death_rate(history: History) -> float:
    """The share of attempts that were lost by runs that proved harmless, as on machines that are
    often taken away."""
    lost = [len(run.deaths) for run in history.runs if run.state == "complete"]
    return sum(lost) / (sum(lost) + len(lost) + 1)


def leased(run: Run, lease: Lease, now: float) -> Run:
    """A new attempt. What a broken attempt reported since the run last paused is dropped."""
    kept = run.marks[-1][2] if run.marks else 0
    started = run.started or now
    return replace(
        run, lease=lease, attempt=run.attempt + 1, reports=run.reports[:kept], started=started
    )


def missing_metric(history: History, result: Report) -> str | None:
    """Why the study cannot use this result, if it lacks a metric."""
    for name in history.definition.needed_metrics:
        if name not in result:
            return (
                f"the study needs the metric {name}, which the run's last report lacks. "
                f"It holds: {', '.join(list(result)[:20])}."
            )
    return None


def finished(history: History, run: Run, error: str | None, now: float) -> Run:
    """The run once its trainer has ended.

    A metric that no run has ever reported is the study's mistake, and does not fail the run.
    """
    if error is None and not run.reports:
        error = "the trainer ended without a report."
    for name in history.definition.needed_metrics:
        if name not in run.result:
            if any(other.state == "complete" and name in other.result for other in history.runs):
                error = error or missing_metric(history, run.result)
        elif not math.isfinite(run.result[name]):
            error = error or f"{name} is {run.result[name]}."
    state: State = "failed" if error else "complete"
    return replace(run, state=state, error=error, lease=None, finished=now)


def told(
    reports: Sequence[Report],
    error: str | None,
    history: History,
    run: Run,
    now: float,
) -> Run:
    """A whole run that the user trained. Reports from before a pause stay as they were seen."""
    new = (*run.reports, *(reports[len(run.reports) :] or reports[-1:]))
    seconds = max(0.0, now - (run.started or now))
    whole = replace(run, reports=new, pause_after=None, seconds=seconds, machine=describe_machine())
    return finished(history, whole, error, now)


def broken_start(history: History, since: float, search_over: bool) -> Sequence[Run]:
    """Our first runs, or the first since a resume at the time `since`, if they have all failed and
    are enough to call the trainer broken. Runs that have not ended are among them.

    Each time that this happens more trials are needed, so that a space in which most settings
    crash is still searched.
    """
    ours = [run for run in history.search_runs if run.decision is not None]
    has_worked = any(run.state not in ("failed", "running") for run in ours)
    if has_worked:
        ours = [run for run in ours if run.state == "running" or (run.started or 0) >= since]
    if any(run.state not in ("failed", "running") for run in ours):
        return ()
    failed = [run for run in ours if run.state == "failed"]
    earlier = len({run.trial for run in history.runs if run.state == "excused"})
    trials = len({run.trial for run in failed}) - earlier
    if has_worked:
        return ours if trials >= BROKEN_ON_RESUME_AFTER_TRIALS else ()
    enough = trials >= BROKEN_AFTER_TRIALS or (trials > 2 and len(failed) >= BROKEN_AFTER_RUNS)
    return ours if failed and (enough or search_over) else ()
