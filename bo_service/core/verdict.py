"""How the chosen trial did on seeds that the search never used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bo_service.core.definition import Definition, Objective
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
    """`formulas` has the objective, and whatever a check is about, where that is no bare metric.

    `beats_baseline` says whether a gain is shown; it is None where there is no baseline.
    """

    outcome: Outcome
    runs: int
    failures: int
    metrics: Mapping[str, Interval]
    formulas: Mapping[str, Interval]
    checks: tuple[Check, ...]
    beats_baseline: bool | None


def judge(definition: Definition, runs: Sequence[Run]) -> Verdict | None:
    """The verdict from a trial's confirmation runs; None until they have all ended."""
    if not runs or any(run.state == "running" for run in runs):
        return None
    objective, estimated = definition.objective, definition.estimated
    results = [run.result for run in runs if run.state == "complete"]
    metrics = {}
    for name in dict.fromkeys(name for result in results for name in result if "`" not in name):
        mean = parse_formula(quote(name), 1)
        finite = [result for result in results if mean.covers(result)]
        if finite and not (estimated and name.endswith("_error")):
            metrics[name] = interval(mean, finite, estimated)

    beats = _baseline(objective, metrics)
    formulas = {}
    for formula in (*objective.formulas, *(claim.formula for claim in beats)):
        if all(map(formula.covers, results)) and len(results) >= formula.term.runs_needed:
            formulas[formula.text] = interval(formula, results, estimated)
    checks = [
        _check(claim, formulas.get(claim.formula.text), claim in beats)
        for claim in (*objective.constraints, *beats)
    ]
    beaten = checks[-1].outcome == "pass" if beats else None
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
        beaten,
    )


def _baseline(objective: Objective, metrics: Mapping[str, Interval]) -> list[Constraint]:
    if objective.baseline is not None:
        text = f"{objective.formula.text} {'>' if objective.maximize else '<'} {objective.baseline}"
        return [Constraint(text, objective.formula, objective.baseline)]
    if {"reward", "baseline_reward"} <= metrics.keys():
        paired = "improvement > 0" if "improvement" in metrics else "reward > baseline_reward"
        return [parse_constraint(paired)]
    return []


def _check(claim: Constraint, found: Interval | None, strictly: bool) -> Check:
    if found is None or found.low is None or found.high is None:
        return Check(claim.text, "inconclusive")
    worst, best = sorted(map(claim.margin, (found.low, found.high)))
    met = worst > 0 if strictly else worst >= 0
    return Check(claim.text, "pass" if met else "fail" if best < 0 else "inconclusive")
