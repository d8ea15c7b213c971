"""Numbers, the winner and its verdict in plain words, for the terminal and the page alike."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bo_service.core.verdict import Verdict
    from bo_service.results import Best

FEW_RUNS = 5
VERDICT_COLUMNS = ("", "estimate", "95% interval")


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:z.4g}"


def value_text(value: Any) -> str:
    return number(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def params_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in params.items())


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 0.1):.{0 if seconds >= 1 else 1}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def count(amount: float, noun: str) -> str:
    return f"{round(amount, 1):g} {noun}{'' if amount == 1 else 's'}"


def chance_text(chance: float) -> str:
    """A model is never certain. Rounding down keeps a near miss below the 90% that it missed."""
    if chance > 0.99:
        return "over 99%"
    return f"{int(100 * chance)}%" if chance >= 0.01 else "under 1%"


def answer_headlines(best: "Best | None") -> list[str]:
    if best is None:
        return ["No winner: no trial inside the space has a score yet."]
    if best.feasible:
        return [f"Best: trial {best.trial}, with {params_text(best.params)}"]
    return [
        "No winner: no trial is feasible with a chance of 90% or more.",
        f"Nearest miss: trial {best.trial}, with {params_text(best.params)}",
    ]


def answer_details(best: "Best", objective: str) -> Iterator[str]:
    yield (
        f"{objective}: {number(best.estimate)} ± {best.error:.2g} by the model; "
        f"raw score {number(best.score)} over {count(best.runs, 'run')}"
    )
    for text, value in best.constraints.items():
        yield f"{text}: {number(value)} by the model"
    if best.constraints:
        yield (
            f"chance that the constraints are met: {chance_text(best.chance)}, as the model "
            "believes from the search's runs; a verdict on fresh seeds overrides it"
        )
    if best.feasible and best.raw_trial != best.trial:
        raw = f"{number(best.raw_score)}, in trial {best.raw_trial}"
        yield from f"The best raw score is {raw}: {best.passed_over}.".splitlines()
    for note in best.notes:
        yield f"Note: {note}"
    if best.estimated:
        yield "Each score is an offline estimate from held-out episodes of the log."


def verdict_headline(verdict: "Verdict", estimated: bool) -> str:
    kind = " (an offline estimate, on episodes that the search never saw)" if estimated else ""
    return f"Verdict on {count(verdict.runs, 'fresh seed')}{kind}: {verdict.outcome}"


def verdict_details(verdict: "Verdict", estimated: bool) -> Iterator[str]:
    if verdict.beats_baseline is False:
        advice = "keep the baseline" if estimated else "keep the baseline, or confirm on more seeds"
        yield f"No gain is shown: {advice}."
    for check in verdict.checks:
        yield f"{check.claim}: {check.outcome}"
    if not verdict.checks:
        yield "With no constraint or baseline to judge, this says only that the runs finished."


def verdict_rows(verdict: "Verdict") -> list[list[str]]:
    return [
        [name, number(found.mean), _interval_text(found.low, found.high)]
        for name, found in {**verdict.metrics, **verdict.formulas}.items()
        if not (name.startswith("importance_") and _has_few_episodes(verdict))
    ]


def _interval_text(low: float | None, high: float | None) -> str:
    if low is None:
        return "needs 2 runs"
    return "no spread in these runs" if low == high else f"{number(low)} to {number(high)}"


def verdict_caveats(verdict: "Verdict", estimated: bool) -> Iterator[str]:
    if verdict.runs < FEW_RUNS:
        yield f"Intervals from fewer than {FEW_RUNS} runs are very wide; `confirm` adds more."
    if estimated:
        yield "The intervals allow for noise, and not for the estimator's bias."
    if estimated and _has_few_episodes(verdict):
        yield "With under 10 effective episodes, importance sampling is no check on that bias."


def _has_few_episodes(verdict: "Verdict") -> bool:
    weighted = verdict.metrics.get("effective_episodes")
    return weighted is not None and weighted.mean < 10
