"""Ax's JSON, from `AxClient`, `Client` or `save_experiment`, read without Ax."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from bo_service.core.errors import InputError
from bo_service.core.records import Report
from bo_service.exchange.ax_goals import read_constraints, read_goals
from bo_service.exchange.findings import STATES, Entry, Findings, Options
from bo_service.exchange.inference import Written, ranged

KIND = "an Ax snapshot"
Node = Mapping[str, Any]


def read_ax(document: Node, options: Options) -> Findings:
    options.refuse(KIND, "param", "metric", "study", "decimal")
    try:
        return _findings(document.get("experiment", document))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"this Ax snapshot cannot be read: {cause}. Save it again with save_to_json_file."
        ) from None


def _findings(experiment: Node) -> Findings:
    space, notes = _space(experiment["search_space"])
    curves = _curves(experiment["data_by_trial"])
    trials = sorted(experiment["trials"].values(), key=lambda trial: trial["index"])
    entries = [entry for trial in trials for entry in _entries(trial, space, curves)]
    config = experiment["optimization_config"] or {}
    metrics = {name for curve in curves.values() for report in curve for name in report}
    metrics |= {metric["name"] for metric in experiment.get("tracking_metrics") or ()}
    quo = (experiment.get("status_quo") or {}).get("name")
    baseline = next((curve[-1] for (_, arm), curve in curves.items() if arm == quo), {})
    constraints, constraint_notes = read_constraints(config, baseline)
    goals = read_goals(config["objective"], metrics) if config else []
    name = experiment.get("name")
    return Findings(KIND, entries, name, space, goals, constraints, notes + constraint_notes)


def _space(search_space: Node) -> tuple[dict[str, Written], list[str]]:
    space: dict[str, Written] = {}
    notes = []
    for node in search_space["parameters"]:
        name, kind = node["name"], node["__type"]
        if kind == "RangeParameter":
            whole = node["parameter_type"]["name"] == "INT"
            space[name] = ranged(node["lower"], node["upper"], whole, node["log_scale"])
        elif kind in ("ChoiceParameter", "FixedParameter"):
            space[name] = {"choices": node["values"] if "values" in node else [node["value"]]}
        else:
            notes.append(f"{name} is a {kind}, and is left out: the trainer must work it out.")
    for node in search_space["parameters"]:
        for key, children in (node.get("dependents") or {}).items():
            # JSON's keys are text, whatever the parameter's type.
            spellings = ((v, (v, json.dumps(v))) for v in space[node["name"]]["choices"])
            values = [value for value, spelt in spellings if key in spelt]
            for child in space.keys() & set(children):
                space[child].setdefault("when", {}).setdefault(node["name"], []).extend(values)
    for node in search_space.get("parameter_constraints") or ():
        terms = (f"{weight:g} * {name}" for name, weight in node.get("constraint_dict", {}).items())
        text = node.get("inequality") or f"{' + '.join(terms) or node['__type']}"
        bound = f" <= {node['bound']:g}" if "constraint_dict" in node else ""
        notes.append(
            f"The parameter constraint {text}{bound} is not kept: new trials may break it."
        )
    return space, notes


def _curves(data_by_trial: Node) -> dict[tuple[int, str], tuple[Report, ...]]:
    """The reports of each trial's arms. A metric keeps its last value until it has a new one."""
    steps: dict[tuple[int, str], dict[float, dict[str, float]]] = defaultdict(dict)
    for index, attached in data_by_trial.items():
        for _, data in sorted(attached["value"], key=lambda pair: pair[0]):
            frame = json.loads(data["df"]["value"])
            keys = [info["key"] for info in data.get("map_key_infos") or ()]
            progress = frame.get(keys[0] if keys else "step", {})
            for row, metric in frame["metric_name"].items():
                step, mean = progress.get(row), frame["mean"][row]
                curve = steps[int(index), frame["arm_name"][row]]
                report = curve.setdefault(math.inf if step is None else step, {})
                report[metric] = math.nan if mean is None else float(mean)
    curves: dict[tuple[int, str], tuple[Report, ...]] = {}
    for arm, curve in steps.items():
        reports = [curve[step] for step in sorted(curve)]
        result = {name: value for report in reports for name, value in report.items()}
        curves[arm] = (*reports[:-1], result)
    return curves


def _entries(
    trial: Node, space: Mapping[str, Written], curves: Mapping[tuple[int, str], tuple[Report, ...]]
) -> Iterator[Entry]:
    """One for each arm: a batch trial has several."""
    status = trial["status"]["name"].lower()
    if status not in STATES:
        raise ValueError(f"trial {trial['index']} has the unknown status {status}")
    structs = [struct["generator_run"] for struct in trial.get("generator_run_structs") or ()]
    generated = [trial.get("generator_run"), *(trial.get("generator_runs") or structs)]
    arms = [arm for run in generated if run for arm in run["arms"]] + [trial.get("status_quo")]
    abandoned = trial.get("abandoned_arms_metadata") or ()
    why = trial.get("status_reason") or trial.get("failed_reason")
    for name, given in {arm["name"]: arm["parameters"] for arm in arms if arm}.items():
        yield Entry(
            {key: value for key, value in given.items() if key in space and value is not None},
            curves.get((trial["index"], name), ()),
            "abandoned" if name in abandoned else status,
            error=str(why) if why and STATES[status] == "failed" else None,
            started=_clock(trial.get("time_run_started")),
            finished=_clock(trial.get("time_completed")),
        )


def _clock(node: Node | None) -> float | None:
    return datetime.fromisoformat(node["value"]).timestamp() if node else None
