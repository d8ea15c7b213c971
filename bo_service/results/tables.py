"""Trials and runs, as records and as pandas tables."""

from typing import TYPE_CHECKING, Any

from bo_service.core.history import History
from bo_service.core.records import Run

if TYPE_CHECKING:
    import pandas as pd


def shown_state(run: Run) -> str:
    return "failed" if run.state == "excused" else run.state


def trial_records(history: History) -> list[dict[str, Any]]:
    """Search runs only. Excused runs are listed until their trial has been run again."""
    excused: dict[int, list[Run]] = {}
    for run in history.runs:
        if run.state == "excused" and run.error:
            excused.setdefault(run.trial, []).append(run)
    return [
        {
            "number": trial.number,
            "state": history.state(trial.number),
            "params": dict(trial.params),
            "score": history.score(trial.number),
            "runs": [
                {
                    "seed": run.seed,
                    "state": shown_state(run),
                    "metrics": dict(run.result),
                    "error": run.error,
                }
                for run in history.by_trial.get(trial.number) or excused.get(trial.number, [])
            ],
        }
        for trial in history.trials
    ]


def trials_table(history: History) -> "pd.DataFrame":
    """A row a trial: its parameters, and each metric's mean over its complete runs."""
    own, params, means = [], [], []
    for trial in history.trials:
        runs = history.by_trial.get(trial.number, [])
        results = [run.result for run in runs if run.state == "complete"]
        state, score = history.state(trial.number), history.score(trial.number)
        own.append(
            [trial.number, state, score, len(runs), sum(run.state == "failed" for run in runs)]
        )
        params.append(trial.values)
        columns = {
            name: [r[name] for r in results if name in r] for result in results for name in result
        }
        means.append({name: sum(values) / len(values) for name, values in columns.items()})
    return _table(["number", "state", "score", "runs", "failed_runs"], own, params, means).astype(
        {"score": float}
    )


def runs_table(history: History) -> "pd.DataFrame":
    """A row a run, confirmation runs included: its parameters and its last report."""
    runs = history.runs
    own = [
        [r.trial, r.seed, r.purpose, shown_state(r), len(r.reports), r.seconds, r.error]
        for r in runs
    ]
    columns = ["trial", "seed", "purpose", "state", "reports", "seconds", "error"]
    return _table(
        columns, own, [history.trials[r.trial].values for r in runs], [r.result for r in runs]
    )


def _table(
    columns: list[str], own: list[list[Any]], params: list[Any], metrics: list[Any]
) -> "pd.DataFrame":
    """A name that is already taken gets the prefix `params.` or `metrics.`."""
    import pandas as pd

    table = pd.DataFrame(own, columns=columns)
    for prefix, rows in (("params", params), ("metrics", metrics)):
        part = pd.DataFrame(rows, index=table.index)
        taken = {name: f"{prefix}.{name}" for name in part.columns if name in table.columns}
        table = pd.concat([table, part.rename(columns=taken)], axis=1)
    return table
