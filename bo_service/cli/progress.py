"""Progress while a study runs: a line for each trial, and on a terminal a live bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from bo_service.cli.pace import Pace
from bo_service.core.budget import confirm_size, room_under_caps
from bo_service.core.history import History
from bo_service.core.records import Decision, Run
from bo_service.results import best_raw
from bo_service.wording import count, duration, number, params_text


class Reporter:
    def __init__(self, history: History, console: Console, bar: Progress) -> None:
        self._console, self._bar = console, bar
        self._task = bar.add_task("starting", total=1)
        self._revision = history.revision
        self._decisions = len(history.decisions)
        self._notes: set[str] = set()
        self._leader = best_raw(history, feasible=True)
        if history.decisions:
            self._follow(history.decisions[-1])
        self._pace, self._training = Pace(history), False

    def say(self, line: str) -> None:
        self._console.out(line, highlight=False)

    def __call__(self, history: History) -> None:
        for decision in history.decisions[self._decisions :]:
            self._announce(history, decision)
        changed = [r for r in history.runs if r.revision > self._revision and r.state != "running"]
        self._pace.count(history, changed)
        if not self._training and any(run.lease for run in history.running):
            # The seconds that a worker takes to start say nothing of its pace.
            self._pace, self._training = Pace(history), True
        ended = {run.trial: run for run in changed}
        self._revision, self._decisions = history.revision, len(history.decisions)
        busy = {run.trial for run in history.running}
        done = [
            run
            for trial, run in ended.items()
            if trial not in busy and run.purpose == "search" and run.state != "stopped"
        ]
        # Where no model names a leader, the best raw score that meets the constraints leads.
        if done and not history.decisions[-1].choice:
            rivals = [run.trial for run in done] + ([self._leader[0]] if self._leader else [])
            self._leader = best_raw(history, feasible=True, among=rivals)
        status, progress = self._status(history)
        for run in done:
            self.say(f"{_outcome(history, run)}  [{status}]")
        self._bar.update(self._task, description=status, completed=progress)

    def _follow(self, decision: Decision) -> None:
        if choice := decision.choice:
            self._leader = (choice.trial, choice.estimate) if choice.feasible else None

    def _announce(self, history: History, decision: Decision) -> None:
        self._follow(decision)
        for note in decision.notes:
            if note not in self._notes:
                self._notes.add(note)
                self.say(f"note: {note}")
        if decision.kind == "confirm" and history.decisions[decision.number - 1].kind != "confirm":
            seeds, room = decision.runs, room_under_caps(history) + decision.runs
            if history.definition.budget.max_total and seeds == 1:
                seeds = int(max(1, min(confirm_size(history), room)))
            cost = duration(seeds * _seconds_per_run(history))
            self.say(
                f"Confirming trial {decision.trial} on {count(seeds, 'fresh seed')}: about {cost}."
            )

    def _status(self, history: History) -> tuple[str, float]:
        leader = self._leader
        best = f"best so far {number(leader[1])}, trial {leader[0]}" if leader else "no best yet"
        if any(run.purpose == "confirm" for run in history.running):
            return f"confirming; {len(history.running)} to go", 1.0
        progress, left = self._pace.estimate(history)
        return best if left is None else f"{best}; about {duration(left)} left", progress


def _outcome(history: History, run: Run) -> str:
    runs = history.by_trial.get(run.trial, [run])
    failed = [other for other in runs if other.error]
    score = history.score(run.trial)
    if run.state == "paused":
        result = f"paused after {run.pause_after} of {history.full_length} reports"
    elif score is None and failed:
        result = f"failed: {(failed[-1].error or '').splitlines()[-1][:160]}"
    else:
        result = f"score {number(score)} over {count(len(runs), 'run')}"
        result += f", {len(failed)} failed" if failed else ""
    return f"trial {run.trial}: {params_text(history.trials[run.trial].params)} -> {result}"


def _seconds_per_run(history: History) -> float:
    whole = [run.seconds for run in history.runs if run.state == "complete" and run.seconds]
    return sum(whole) / len(whole) if whole else 0.0


@contextmanager
def reporting(history: History, to_stderr: bool) -> Iterator[Reporter]:
    console = Console(stderr=to_stderr)
    columns = SpinnerColumn(), BarColumn(24), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    )
    with bar:
        yield Reporter(history, console, bar)
