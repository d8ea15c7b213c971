"""Ax's objectives and outcome constraints as formulas."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from bo_service.core.formula import quote
from bo_service.core.records import Report

Node = Mapping[str, Any]
_SIGNS = {"LEQ": "<=", "GEQ": ">="}


def read_goals(objective: Node, metrics: Collection[str]) -> list[tuple[str, str]]:
    """A direction and a formula for each objective."""
    if "objectives" in objective:
        return [goal for part in objective["objectives"] for goal in read_goals(part, metrics)]
    if "expression" not in objective:
        return [("minimize" if objective["minimize"] else "maximize", _sum(objective))]
    # Ax's expressions hold names such as eval/loss bare, so only the known names tell them apart.
    names = "|".join(map(re.escape, sorted(metrics, key=len, reverse=True))) or "(?!)"
    text = re.sub(rf"(?<![\w.])({names})(?![\w.])", lambda m: quote(m[1]), objective["expression"])
    goals = []
    for part in re.split(r",(?=(?:[^`]*`[^`]*`)*[^`]*$)", text):
        negated = re.fullmatch(r"-\s*(`[^`]+`|[^\W\d][\w.]*)", part.strip())
        goals.append(("minimize", negated[1]) if negated else ("maximize", part.strip()))
    return goals


def read_constraints(config: Node, baseline: Report) -> tuple[list[str], list[str]]:
    """The constraints, and notes on what could not be kept. `baseline` is the status quo's."""
    constraints, notes = [], []
    for node in config.get("outcome_constraints") or ():
        left, bound = _sum(node), node["bound"]
        if node["relative"]:
            base = baseline.get(node["metric"]["name"]) if "metric" in node else None
            if base is None or base != base:
                notes.append(
                    f"The constraint on {left} is relative to a status quo that has no value for "
                    "it, so it is not kept. State it with --subject-to."
                )
                continue
            bound = base + abs(base) * bound / 100
            notes.append(f"The relative constraint on {left} is fixed at the status quo's value.")
        constraints.append(f"{left} {_SIGNS[node['op']['name']]} {bound:.15g}")
    if config.get("objective_thresholds"):
        notes.append("Objective thresholds are not kept. For a hard limit, pass --subject-to.")
    return constraints, notes


def _sum(node: Node) -> str:
    """One metric, or a weighted sum of several."""
    if "metric" in node:
        return quote(node["metric"]["name"])
    terms = zip(node["weights"], node["metrics"], strict=True)
    text = " + ".join(f"{weight:.15g} * {quote(metric['name'])}" for weight, metric in terms)
    return text.replace(" + -", " - ")
