"""A whole study at one revision. Everything else is derived from it."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from bo_service.core.definition import Definition
from bo_service.core.formula import Formula
from bo_service.core.records import Choice, Control, Decision, Edition, Report, Run, State, Trial
from bo_service.core.space import params_key, value_key
from bo_service.core.tally import Keys, Tally, in_search

Record = TypeVar("Record", Edition, Trial, Run, Decision)
_number = attrgetter("number")
_TRIAL_STATES: tuple[State, ...] = ("running", "complete", "paused", "stopped")


@dataclass(frozen=True)
class Change:
    """Records to add, or to put in place of those with the same numbers.

    A `receipt` is a key and an answer, stored with them so that a request can be safely repeated.
    """

    editions: Sequence[Edition] = ()
    trials: Sequence[Trial] = ()
    runs: Sequence[Run] = ()
    decisions: Sequence[Decision] = ()
    control: Control | None = None
    receipt: tuple[str, Any] | None = None


@dataclass(frozen=True)
class History:
    """Each tuple is indexed by its records' numbers.

    `seconds` is the time during which any worker was at work, as of the clock time `ticked`.
    """

    uid: str
    editions: tuple[Edition, ...] = ()
    trials: tuple[Trial, ...] = ()
    runs: tuple[Run, ...] = ()
    decisions: tuple[Decision, ...] = ()
    revision: int = 0
    seconds: float = 0.0
    ticked: float = 0.0
    control: Control = Control()  # noqa: RUF009

    @property
    def definition(self) -> Definition:
        return self.editions[-1].definition

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def search_runs(self) -> list[Run]:
        return list(filter(in_search, self.runs))

    @cached_property
    def by_trial(self) -> dict[int, list[Run]]:
        """The search runs of each trial that has any."""
        groups: dict[int, list[Run]] = {}
        for run in self.search_runs:
            groups.setdefault(run.trial, []).append(run)
        return groups

    @cached_property
    def running(self) -> list[Run]:
        return [run for _, run in sorted(self.tally.running.items())]

    @cached_property
    def tally(self) -> Tally:
        edited = self.editions[-1].revision if self.editions else 0
        return Tally.of(edited, len(self.trials), self.runs, self.decisions)

    @cached_property
    def tried(self) -> Keys:
        """The `params_key` of each trial that today's definition could have made."""
        return Keys(frozenset(self._keys(self.trials)))

    def _keys(self, trials: Sequence[Trial]) -> Iterator[Hashable]:
        for trial in filter(self.inside, trials):
            yield params_key(self.definition.params_of(trial.values))

    @cached_property
    def first_curve(self) -> tuple[Report, ...]:
        """The reports of our first complete run, which show what a whole run is like."""
        whole = (run for run in self.search_runs if run.state == "complete")
        return next((run.reports for run in whole if run.decision is not None), ())

    @property
    def full_length(self) -> int:
        return len(self.first_curve)

    @property
    def ending(self) -> Decision | None:
        """The decision that ended the search, unless an edit has opened it again."""
        last = next((d for d in reversed(self.decisions) if d.kind != "confirm"), None)
        if last and last.kind == "end" and last.revision > self.editions[-1].revision:
            return last
        return None

    @property
    def frozen_choice(self) -> Choice | None:
        """The stored winner, while nothing that bears on it has changed."""
        last = self.decisions[-1] if self.decisions else None
        if last is None or last.kind not in ("end", "confirm"):
            return None
        changed = max(self.editions[-1].revision, *(r.revision for r in self.search_runs), 0)
        return last.choice if changed <= last.revision else None

    def confirm_runs(self, trial: int) -> list[Run]:
        return [run for run in self.runs if run.purpose == "confirm" and run.trial == trial]

    def state(self, trial: int) -> State:
        states = {run.state for run in self.by_trial.get(trial, ())}
        return next((state for state in _TRIAL_STATES if state in states), "failed")

    def results(self, trial: int, formula: Formula) -> list[Report]:
        runs = self.by_trial.get(trial, ())
        return [r.result for r in runs if r.state == "complete" and formula.covers(r.result)]

    def score(self, trial: int, formula: Formula | None = None) -> float | None:
        """The objective, or another formula, over the trial's complete runs."""
        formula = formula or self.definition.objective.formula
        results = self.results(trial, formula)
        value = formula(results) if len(results) >= formula.term.runs_needed else math.nan
        return value if math.isfinite(value) else None

    def inside(self, trial: Trial) -> bool:
        """Whether today's definition could have made this trial."""
        values, settings = trial.values, self.definition.settings
        for name, entry in self.definition.space.items():
            wanted = not entry.when or entry.applies({**settings, **values})
            if wanted and not (name in values and entry.holds(values[name])):
                return False
        shared = settings.keys() & values.keys()
        return all(value_key(values[name]) == value_key(settings[name]) for name in shared)

    def merged(self, change: Change, **head: Any) -> "History":
        """`head` gives new values for `revision`, `seconds` and `ticked`."""
        after = replace(
            self,
            **head,
            control=change.control or self.control,
            editions=_merge(self.editions, change.editions),
            trials=_merge(self.trials, change.trials),
            runs=_merge(self.runs, change.runs),
            decisions=_merge(self.decisions, change.decisions),
        )
        if self._only_goes_on(change):
            vars(after).update(self._carried(change))
        return after

    def _only_goes_on(self, change: Change) -> bool:
        """False for the rare changes after which everything is counted afresh."""
        return not (
            change.editions
            or any(trial.number < len(self.trials) for trial in change.trials)
            or any(decision.number < len(self.decisions) for decision in change.decisions)
            or any(run.state == "excused" or run.decision is None for run in change.runs)
        )

    def _carried(self, change: Change) -> Iterator[tuple[str, object]]:
        """Those of the cached properties that are in use, brought up to date."""
        if "tally" in vars(self):
            old = [self.runs[run.number] for run in change.runs if run.number < len(self.runs)]
            new = (trial.number for trial in change.trials)
            yield "tally", self.tally.after(new, old, change.runs, change.decisions)
        if "tried" in vars(self):
            yield "tried", self.tried.plus(self._keys(change.trials))
        if "by_trial" in vars(self):
            groups = self.by_trial.copy()
            for run in sorted(filter(in_search, change.runs), key=_number):
                others = (
                    other for other in groups.get(run.trial, ()) if other.number != run.number
                )
                groups[run.trial] = sorted([*others, run], key=_number)
            yield "by_trial", groups

    def advanced(self, stamped: Change, now: float, working_since: float | None) -> "History":
        """The next revision, made at the time `now` by one who has worked since then, if at all."""
        worked = max(0.0, now - max(self.ticked, working_since or now))
        return self.merged(
            stamped, revision=self.revision + 1, seconds=self.seconds + worked, ticked=now
        )

    def stamp(self, change: Change) -> Change:
        """The change as it is stored: at the next revision, with its changes of state marked."""
        revision = self.revision + 1

        def marked(run: Run) -> Run:
            same = run.marks and run.marks[-1][1] == run.state
            mark = () if same else ((revision, run.state, len(run.reports)),)
            return replace(run, revision=revision, marks=run.marks + mark)

        return Change(
            [replace(edition, revision=revision) for edition in change.editions],
            [replace(trial, revision=revision) for trial in change.trials],
            [marked(run) for run in change.runs],
            [replace(decision, revision=revision) for decision in change.decisions],
            change.control,
            change.receipt,
        )

    def as_of(self, revision: int) -> "History":
        """The study as a decision at that revision saw it."""
        runs = []
        for run in self.runs:
            if marks := tuple(mark for mark in run.marks if mark[0] <= revision):
                at, state, reports = marks[-1]
                reports_then = run.reports[:reports]
                runs.append(
                    replace(run, state=state, reports=reports_then, marks=marks, revision=at)
                )
        return replace(
            self,
            editions=tuple(e for e in self.editions if e.revision <= revision),
            trials=self.trials[: max((run.trial + 1 for run in runs), default=0)],
            runs=tuple(runs),
            decisions=tuple(d for d in self.decisions if d.revision <= revision),
            revision=revision,
        )

    def renamed(self, name: str) -> "History":
        editions = (
            replace(edition, definition=edition.definition.model_copy(update={"name": name}))
            for edition in self.editions
        )
        return replace(self, editions=tuple(editions))

    def first(self, count: int) -> "History":
        """Only the first trials, for histories that were imported at one revision."""
        runs = tuple(run for run in self.runs if run.trial < count)
        return replace(self, trials=self.trials[:count], runs=runs)


def _merge(old: tuple[Record, ...], new: Sequence[Record]) -> tuple[Record, ...]:
    if not new:
        return old
    new = sorted(new, key=_number)
    if new[0].number >= len(old):
        return old + tuple(new)
    records = list(old)
    for record in new:
        records[record.number : record.number + 1] = [record]
    return tuple(records)
