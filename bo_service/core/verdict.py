"""How the chosen trial did on seeds that the search never used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bo_service.core.definition import Objective
from bo_service.core.formula import Constraint, parse_constraint, parse_formula, quote
from bo_service.core.intervals import Interval, interval
from bo_service.core.records import Run

Outcome = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Check:
    """One claim about the winner."""

    claim: str
    outcome: Outcome


@dataclass(frozen=True)
class Verdict:
    """`formulas` has the objective, and whatever a check is about, where that is no bare metric."""

    outcome: Outcome
    runs: int
    failures: int
    metrics: Mapping[str, Interval]
    formulas: Mapping[str, Interval]
    checks: tuple[Check, ...]


def judge(objective: Objective, runs: Sequence[Run]) -> Verdict | None:
    """The verdict from a trial's confirmation runs; None until they have all ended."""
    if not runs or any(run.state == "running" for run in runs):
        return None
    results = [run.result for run in runs if run.state == "complete"]
    metrics = {}
    for name in dict.fromkeys(name for result in results for name in result if "`" not in name):
        mean = parse_formula(quote(name), 1)
        if finite := [result for result in results if mean.covers(result)]:
            metrics[name] = interval(mean, finite)

    beats = _baseline(objective, metrics)
    formulas = {}
    for formula in (*objective.formulas, *(claim.formula for claim in beats)):
        if all(map(formula.covers, results)) and len(results) >= formula.term.runs_needed:
            formulas[formula.text] = interval(formula, results)
    checks = [
        _check(claim, formulas.get(claim.formula.text), claim in beats)
        for claim in (*objective.constraints, *beats)
    ]
    if failures := len(runs) - len(results):
        outcome: Outcome = "fail" if 2 * failures >= len(runs) else "inconclusive"
        checks.append(Check(f"every run finishes ({failures} of {len(runs)} failed)", outcome))
    outcomes = {check.outcome for check in checks}
    passed = (
        len(results) > 1 and objective.formula.text in formulas and "inconclusive" not in outcomes
    )
    return Verdict(
        "fail" if "fail" in outcomes else "pass" if passed else "inconclusive",
        len(runs),
        failures,
        metrics,
        {text: found for text, found in formulas.items() if text.strip("`") not in metrics},
        tuple(checks),
    )


def _baseline(objective: Objective, metrics: Mapping[str, Interval]) -> list[Constraint]:
    if objective.baseline is not None:
        text = f"{objective.formula.text} {'>' if objective.maximize else '<'} {objective.baseline}"
        return [Constraint(text, objective.formula, objective.baseline)]
    if {"reward", "baseline_reward"} <= metrics.keys():
        return [parse_constraint("reward > baseline_reward")]
    return []


def _check(claim: Constraint, found: Interval | None, strictly: bool) -> Check:
    if found is None or found.low is None or found.high is None:
        return Check(claim.text, "inconclusive")
    worst, best = sorted(map(claim.margin, (found.low, found.high)))
    met = worst > 0 if strictly else worst >= 0
    return Check(claim.text, "pass" if met else "fail" if best < 0 else "inconclusive")
