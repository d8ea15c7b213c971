"""Counts over a whole study. They are carried from each revision to the next, so that a decision
costs the same however long the study is."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bo_service.core.records import Decision, Run

_RECENT_KEYS = 128


@dataclass(frozen=True)
class Tally:
    """`lengths` counts the search runs by their `pause_after`, and `earlier` those of them that
    were imported or began before the revision `edited`. `bare` holds the trials with no search run.
    """

    edited: int
    earlier_trials: int
    imported_runs: int
    imported_trials: int
    running: Mapping[int, Run] = field(default_factory=dict)
    lengths: Counter[int | None] = field(default_factory=Counter)
    earlier: Counter[int | None] = field(default_factory=Counter)
    bare: frozenset[int] = frozenset()
    kinds: Counter[str] = field(default_factory=Counter)
    kinds_since_edit: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, edited: int, trials: int, runs: Sequence[Run], decisions: Sequence[Decision]
    ) -> "Tally":
        earlier = [run for run in runs if in_search(run) and _began_before(run, edited)]
        imported = [run.trial for run in earlier if run.decision is None]
        empty = cls(edited, len({run.trial for run in earlier}), len(imported), len(set(imported)))
        return empty.after(range(trials), (), runs, decisions)

    def after(
        self,
        new_trials: Iterable[int],
        replaced: Sequence[Run],
        runs: Sequence[Run],
        decisions: Sequence[Decision],
    ) -> "Tally":
        running, lengths, earlier = dict(self.running), self.lengths.copy(), self.earlier.copy()
        for step, some in ((-1, replaced), (1, runs)):
            for run in filter(in_search, some):
                lengths[run.pause_after] += step
                earlier[run.pause_after] += step * _began_before(run, self.edited)
        for run in runs:
            if run.state == "running":
                running[run.number] = run
            else:
                running.pop(run.number, None)
        kinds, since = self.kinds.copy(), self.kinds_since_edit.copy()
        for decision in decisions:
            kinds[decision.kind] += 1
            since[decision.kind] += decision.revision > self.edited
        bare = self.bare.union(new_trials) - {run.trial for run in runs if in_search(run)}
        return replace(
            self,
            running=running,
            lengths=lengths,
            earlier=earlier,
            bare=bare,
            kinds=kinds,
            kinds_since_edit=since,
        )


@dataclass(frozen=True)
class Keys:
    """A frozen set that is seldom copied as it grows."""

    settled: frozenset[Hashable]
    recent: frozenset[Hashable] = frozenset()

    def __contains__(self, key: Hashable) -> bool:
        return key in self.recent or key in self.settled

    def plus(self, keys: Iterable[Hashable]) -> "Keys":
        recent = self.recent.union(keys)
        if len(recent) > _RECENT_KEYS:
            return Keys(self.settled | recent)
        return Keys(self.settled, recent)


def in_search(run: Run) -> bool:
    return run.purpose == "search" and run.state != "excused"


def _began_before(run: Run, revision: int) -> bool:
    return run.decision is None or (bool(run.marks) and run.marks[0][0] < revision)
