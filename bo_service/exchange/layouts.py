"""The tables that known tools write, told apart by their headers."""

import re
from collections.abc import Collection
from dataclasses import dataclass

# Columns that tell a run's story, by their names in lower case.
STATE_COLUMNS = ("state", "status", "trial_status")
_LABELS = (
    r"unnamed: \d+|#|index|number|no\.?|(trial|run|arm|experiment)([ _]?(id|index|name|number))?"
    r"|id|name|notes?|comments?|tags|user|date|timestamp|created|(start|end)[ _]time"
)


@dataclass(frozen=True)
class Layout:
    """Each pattern matches a whole column name in any case, and its group is what we call it.

    Without a `params` pattern, the header does not say which columns are parameters.
    """

    kind: str
    labels: str = _LABELS
    params: str | None = None
    metrics: str | None = None
    seconds: str | None = None

    def is_label(self, column: str) -> bool:
        return bool(re.fullmatch(self.labels, column, re.I | re.S))


def marked(pattern: str | None, column: str) -> str | None:
    """What the pattern calls the column; None where it does not match."""
    match = re.fullmatch(pattern, column, re.I | re.S) if pattern else None
    return match and next(group for group in match.groups() if group)


OURS = Layout(
    "a bo-service CSV export",
    "trial|purpose|error|maximize|minimize|subject_to",
    r"params\.(.+)",
    r"metrics\.(.+)",
    "seconds",
)
OPTUNA = Layout(
    "Optuna's trials_dataframe",
    rf"{_LABELS}|datetime_start|datetime_complete|duration|system_attrs_(?!constraints).*",
    "params_(.+)",
    r"(value|values_\d+)|values?_(.+)|user_attrs_(.+)",
)
RAY = Layout(
    "a Ray Tune table",
    rf"{_LABELS}|done|pid|hostname|node_ip|logdir|experiment_tag|checkpoint_dir_name|warmup_time"
    r"|should_checkpoint|time_this_iter_s|\w+_since_restore",
    "config[/.](.+)",
    "(.+)",
    "time_total_s",
)
WANDB = Layout(
    "a Weights & Biases table",
    rf"{_LABELS}|sweep|group|job type|hostname|description|commit|github|gpu count|gpu type"
    r"|updated|_wandb.*|_timestamp|_runtime",
    metrics="(.+/.+|_step)",
    seconds="runtime",
)
PREFIXED = Layout("a table", params=r"params\.(.+)", metrics=r"metrics\.(.+)|(.+)")
PLAIN = Layout("a table")


def recognise(columns: Collection[str]) -> Layout:
    names = {column.lower() for column in columns}

    def marks_params(layout: Layout) -> bool:
        return any(marked(layout.params, name) for name in names)

    if marks_params(OURS):
        return OURS if {"trial", "purpose", "state"} <= names else PREFIXED
    if marks_params(OPTUNA) and any(re.match("values?(_|$)", name) for name in names):
        return OPTUNA
    if marks_params(RAY):
        return RAY
    return WANDB if "name" in names and len(names & {"runtime", "created", "sweep"}) > 1 else PLAIN
