"""What opens from the trial table: a trial's runs, and each one's curves, error and log."""

import json
from pathlib import Path
from typing import Any

from bo_service.core.history import History
from bo_service.core.records import Run
from bo_service.plots import view
from bo_service.plots.metrics import usable
from bo_service.report.snapshot import drawn
from bo_service.results import shown_state
from bo_service.trainers.output import plain_lines
from bo_service.wording import count, duration, number

LOG_BYTES = 64_000
_STREAMS = {"stdout": "Standard output", "stderr": "Standard error"}
_SUMMARISED_METRICS = 4


def trial_details(history: History, trial: int, runs: list[Run]) -> dict[str, Any]:
    values = history.trials[trial].values
    facts = [(name, json.dumps(value, ensure_ascii=False)) for name, value in values.items()]
    if (score := history.score(trial)) is not None:
        facts.append((f"score ({history.definition.objective.formula.text})", number(score)))
    return {
        "trial": trial,
        "state": history.state(trial),
        "facts": facts,
        "runs": [_outline(run) for run in runs],
    }


def _outline(run: Run) -> dict[str, Any]:
    metrics = list(run.result.items())[:_SUMMARISED_METRICS]
    parts = [
        *(["for the verdict"] if run.purpose == "confirm" else []),
        *(f"{name} {number(value)}" for name, value in metrics),
        *([count(len(run.reports), "report")] if len(run.reports) > 1 else []),
        *([duration(run.seconds)] if run.seconds else []),
    ]
    return {
        "run": run.number,
        "name": f"Run {run.number}" if run.seed is None else f"Seed {run.seed}",
        "state": shown_state(run),
        "failed": shown_state(run) == "failed",
        "summary": " · ".join(parts),
        "revision": run.revision,
    }


def run_curves(history: History, run: Run, columns: int | None = None) -> dict[str, Any] | None:
    """One report makes no curve, and nor does a run that diverged from the start."""
    if len(run.reports) < 2 or not any(usable(row, name) for row in run.reports for name in row):
        return None
    return drawn(view(history, "run", run=run.number), columns)


def run_texts(run: Run, folder: Path, log_bytes: int = LOG_BYTES) -> list[tuple[str, str]]:
    texts = [("Error", run.error or "")]
    texts += [
        (title, _tail(folder / f"{stream}.log", log_bytes)) for stream, title in _STREAMS.items()
    ]
    texts.append(("Last report", "\n".join(f"{k} = {v!r}" for k, v in run.result.items())))
    return [text for text in texts if text[1]]


def _tail(log: Path, size: int) -> str:
    if not size or log.is_symlink() or not log.is_file():
        return ""
    with log.open("rb") as file:
        skipped = file.seek(max(0, file.seek(0, 2) - size))
        lines = plain_lines(file.read(size))
    return "\n".join(
        [f"[{skipped:,} earlier bytes are in {log.name}]", *lines] if skipped else lines
    )
