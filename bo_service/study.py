"""The public object, through which the command line works too."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bo_service.cluster import supervise_on_dask
from bo_service.core.definition import MAX_SEEDS
from bo_service.core.edits import set_budget, set_stopped
from bo_service.core.errors import InputError, StudyError
from bo_service.core.history import History
from bo_service.core.reading import read_dict
from bo_service.core.records import Decision, Report, Run
from bo_service.core.storage import Storage
from bo_service.core.verdict import Verdict
from bo_service.crew import check_count, supervise
from bo_service.location import open_store
from bo_service.opening import Source, open_study
from bo_service.results import (
    Best,
    check_scorable,
    choice_of,
    nearest,
    policy_runs,
    rescored,
    runs_table,
    trials_table,
)
from bo_service.trainers.approval import approve, relocate
from bo_service.trainers.inline import TrainFunction
from bo_service.trainers.protocol import Job, RunError, as_report, describe_failure, reports_of
from bo_service.trainers.selection import check_stored, make_trainer
from bo_service.worker.dispatcher import Dispatcher
from bo_service.worker.loop import Progress, Worker
from bo_service.worker.patience import patiently
from bo_service.worker.repeat import repeat
from bo_service.worker.saving import save_policy
from bo_service.worker.transitions import missing_metric, told

if TYPE_CHECKING:
    import pandas as pd

    from bo_service.plots import Figure


class Study:
    """One named tuning job in a store."""

    def __init__(self, store: Storage, history: History) -> None:
        self.store = store
        self._dispatcher = Dispatcher(store, history)

    @classmethod
    def open(cls, definition: Source, store: str | os.PathLike[str] | None = None) -> "Study":
        """Create a study or carry one on: from a file, a dict of its shape, or a stored name."""
        opened = open_store(store)
        return cls(opened, open_study(opened, definition, launched=True))

    @classmethod
    def import_file(
        cls,
        path: str | os.PathLike[str],
        name: str | None = None,
        store: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> "Study":
        """A new study from another tuner's history, or from our own JSON export."""
        from bo_service.exchange import import_study

        opened = open_store(store)
        return cls(opened, import_study(opened, Path(path), name, **options).history)

    @property
    def name(self) -> str:
        return self._dispatcher.history.name

    @property
    def history(self) -> History:
        """Everything that is stored, as it is now."""
        return self._dispatcher.refresh()

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self._dispatcher.history.trials)} trials>"

    def run(
        self,
        train: TrainFunction | None = None,
        progress: Progress | None = None,
        *,
        workers: int | None = None,
        dask: Any = None,
        checked: bool = False,
    ) -> Best | None:
        """Search until the budget is spent, then train the winner on fresh seeds.

        More than one of `workers` are each a process, here or on the cluster `dask`: a scheduler's
        address, a cluster or a client. By default there is one here, or one for each of Dask's.
        `checked` says that the trainer's files have been checked just now, as `open` does.
        """
        check_count(workers)
        if train is not None and (dask is not None or (workers or 1) > 1):
            raise InputError(
                "a function that is passed to run() is called in this process alone. For more "
                'workers, name it in the definition, as in function = "train.py:train".'
            )
        if dask is not None:
            # Nothing trains on this machine, which may lack the cluster's GPUs.
            if not checked:
                check_stored(self.history.definition)
            self.lift_stop()
            supervise_on_dask(self._dispatcher, dask, workers, progress)
        else:
            trainer = make_trainer(self.history.definition, train, checked)
            self.lift_stop()
            if workers and workers > 1:
                supervise(self._dispatcher, workers, progress)
            else:
                Worker(self._dispatcher, trainer, progress).work()
        check_scorable(patiently(self._dispatcher.refresh))
        return patiently(self.best)

    def work(self, train: TrainFunction | None = None, progress: Progress | None = None) -> None:
        """Be one more worker, until the study is over or stopped."""
        trainer = make_trainer(patiently(self._dispatcher.refresh).definition, train)
        Worker(self._dispatcher, trainer, progress).work()

    def stop(self) -> None:
        """Ask every worker, on any machine, to leave its runs for a later `run`. Does not wait."""
        self._dispatcher.update(partial(set_stopped, True))

    def lift_stop(self) -> None:
        """Let workers and `ask` go on after a `stop`, without training anything here."""
        if self.history.control.stopped:
            self._dispatcher.update(partial(set_stopped, False))

    def approve(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Let this user's workers on this machine run the trainer, as this object last read it.

        `folder` is where the study's own folder is on this machine, if that differs.
        """
        history = self._dispatcher.history
        if folder is not None and not Path(folder).is_dir():
            raise InputError(f"there is no folder {folder}. Name the one that holds the trainer.")
        approve(history.definition, (trial.values for trial in history.trials))
        relocate(history.definition, None if folder is None else Path(folder))

    def set_budget(
        self, trials: int | None = None, runs: int | None = None, minutes: float | None = None
    ) -> None:
        """Set new totals. Opening the study's file again does not lower them."""
        given = {"trials": trials, "runs": runs, "minutes": minutes}
        totals = {key: value for key, value in given.items() if value is not None}
        written = self.history.definition.written()
        budget = read_dict(written | {"budget": written["budget"] | totals}, self.name).budget
        self._dispatcher.update(
            lambda history: set_budget(history, {key: getattr(budget, key) for key in totals})
        )

    def ask(self, confirm: bool = False) -> Job | None:
        """The next run to train; None when the budget is spent, or the study is stopped.

        With `confirm`, the verdict's runs are handed out once the search has ended.
        """
        run = self._dispatcher.ask(["search", "confirm"] if confirm else ["search"])
        if run is None:
            return None
        self._dispatcher.fetch_files([run])
        return self._dispatcher.job(run)

    def tell(
        self, job: Job, result: object = None, error: str | BaseException | None = None
    ) -> None:
        """Store a job's result (a number, a report or a list of reports), or why it failed."""
        history = self._dispatcher.history
        if job.run >= len(history.runs):
            history = self.history
        run = history.runs[job.run] if job.run < len(history.runs) else None
        if run is None or job.folder != self._dispatcher.job(run).folder:
            raise InputError(f"this job is not from {self.name}. Tell the study that was asked.")
        try:
            reports = () if error and result is None else tuple(map(as_report, reports_of(result)))
        except RunError as problem:
            raise InputError(f"tell: {problem} For a run that failed, pass error=.") from None
        if reports and not error and (missing := missing_metric(history, reports[-1])):
            raise InputError(f"tell: {missing}")
        why = describe_failure(error) if isinstance(error, BaseException) else error
        runs = [replace(run, attempt=job.attempt)]
        self._dispatcher.send_files(runs)
        if not self._dispatcher.write(runs, partial(told, reports, why, now=self.store.now())):
            raise InputError(
                f"trial {job.trial}, seed {job.seed} was already told, or handed out again."
            )

    def best(
        self,
        maximize: str | None = None,
        minimize: str | None = None,
        subject_to: list[str] | None = None,
    ) -> Best | None:
        """The model's choice; None when nothing is feasible. The arguments re-score the stored
        runs under another objective, and change nothing."""
        found = self.nearest(maximize, minimize, subject_to)
        return found if found and found.feasible else None

    def nearest(
        self,
        maximize: str | None = None,
        minimize: str | None = None,
        subject_to: list[str] | None = None,
    ) -> Best | None:
        """Like `best`, but where nothing is feasible, the nearest miss."""
        return nearest(rescored(self.history, maximize, minimize, subject_to))

    def confirm(
        self, seeds: int = 20, train: TrainFunction | None = None, progress: Progress | None = None
    ) -> Verdict | None:
        """Train the winner on that many more fresh seeds, and judge it on all that it has had."""
        history = self.history
        trainer = make_trainer(history.definition, train)
        choice, notes = choice_of(history)
        if choice is None or not choice.feasible:
            raise StudyError(
                f"{self.name} has no feasible trial to confirm. "
                "Search on, or loosen its constraints."
            )
        least = max(
            1, history.definition.objective.runs_needed - len(history.confirm_runs(choice.trial))
        )
        if not least <= seeds <= MAX_SEEDS:
            raise InputError(
                f"{self.name}: the verdict needs from {least} to {MAX_SEEDS} more seeds, "
                f"not {seeds}."
            )
        decision = Decision(
            "confirm", choice.trial, runs=seeds, choice=choice, notes=notes, seen=history.revision
        )
        self.lift_stop()
        # An interrupted confirmation is finished, not doubled.
        if not any(run.state == "running" for run in history.confirm_runs(choice.trial)):
            self._dispatcher.record(decision)
        Worker(self._dispatcher, trainer, progress).work(["confirm"])
        best = self.best()
        return best.verdict if best else None

    def rerun(
        self, trial: int, seed: int | None = None, train: TrainFunction | None = None
    ) -> list[tuple[Run, Report]]:
        """Train a trial's runs again from their seeds. Gives each stored run beside the new result,
        and stores nothing."""
        trainer = make_trainer(self.history.definition, train)
        return repeat(self._dispatcher, trainer, trial, seed)

    def save_policy(self, folder: str | os.PathLike[str], trial: int | None = None) -> Run:
        """Save the policy of the winner's best run, or that trial's: the `policy` folder that the
        run has left in its own. Where it has left none, an agent trains it again."""
        return save_policy(self._dispatcher, policy_runs(self.history, trial), Path(folder))

    def trials(self) -> "pd.DataFrame":
        return trials_table(self.history)

    def runs(self) -> "pd.DataFrame":
        return runs_table(self.history)

    def plot(
        self,
        after: int | None = None,
        params: Sequence[str] | None = None,
        *,
        kind: str = "posterior",
        maximize: str | None = None,
        minimize: str | None = None,
        subject_to: list[str] | None = None,
        **options: Any,
    ) -> "Figure":
        """One view of the study, by default the posterior after that many trials. An objective
        re-scores the stored runs, and changes nothing."""
        from bo_service.plots import view

        history = rescored(self.history, maximize, minimize, subject_to)
        return view(history, kind, after=after, params=params, **options)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the runs as CSV or the whole study as JSON, by the path's suffix."""
        from bo_service.exchange import export_study

        export_study(self.history, Path(path))

    def to_ax(self) -> Any:
        """An Ax `Client` that holds our trials."""
        from bo_service.search.ax_engine import to_ax

        return to_ax(self.history)

    def delete(self) -> None:
        """Remove the study, its runs and their folders, for good."""
        self.store.delete(self.history)
