"""A study's results, as users read them."""

from bo_service.results.best import Best, answer_json, best_raw, choice_of, nearest, policy_runs
from bo_service.results.rescoring import check_scorable, rescored
from bo_service.results.status import show_json, status_of
from bo_service.results.tables import runs_table, shown_state, trial_records, trials_table

__all__ = [
    "Best",
    "answer_json",
    "best_raw",
    "check_scorable",
    "choice_of",
    "nearest",
    "policy_runs",
    "rescored",
    "runs_table",
    "show_json",
    "shown_state",
    "status_of",
    "trial_records",
    "trials_table",
]
