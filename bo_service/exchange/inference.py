"""A space that holds the values tried, for whatever a file does not declare."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bo_service.core.errors import InputError
from bo_service.core.space import Params, is_number, value_key
from bo_service.exchange.findings import listed

Written = dict[str, Any]
MAX_GRID = 8
MAX_PARENT_VALUES = 20
LOG_RATIO = 20


@dataclass(frozen=True)
class Space:
    parameters: dict[str, Written]
    settings: dict[str, Any]
    inferred: tuple[str, ...]
    notes: tuple[str, ...]


def infer_space(
    declared: Mapping[str, Written], rows: Sequence[Params], whole: Sequence[Params]
) -> Space:
    """`rows` holds each trial's values; `whole` those of the trials that surely have them all."""
    shapes = dict.fromkeys(map(tuple, rows))
    names = dict.fromkeys([*declared, *(name for shape in shapes for name in shape)])
    if not names:
        raise InputError("no trial has a parameter. In a table, name their columns with --param.")
    space = {
        name: declared.get(name) or infer_parameter([row[name] for row in rows if name in row])
        for name in names
    }
    having = {name: sum(name in row for row in whole) for name in space}
    fixed = {
        name: entry["choices"][0]
        for name, entry in space.items()
        if len(entry.get("choices", ())) == 1 and having[name] == len(whole) and "when" not in entry
    }
    # A study needs something to tune, and a study file cannot spell null.
    settings = {k: v for k, v in fixed.items() if v is not None and len(fixed) < len(space)}
    space = {name: entry for name, entry in space.items() if name not in settings}
    notes, lacking = [], []
    for name in space:
        if having[name] == len(whole) or "when" in space[name]:
            continue
        if condition := _condition(name, space, having, whole):
            parent, values = condition
            kept = {key: value for key, value in space[parent].items() if key == "when"}
            space[parent] = {"choices": _few_values(space[parent]), **kept}
            space[name] = {**space[name], "when": {parent: values}}
            notes.append(f"{name} has a value only for some values of {parent}, hence its when.")
        else:
            lacking.append(f"{name} ({len(whole) - having[name]})")
    if lacking:
        notes.append(
            f"Some trials have no value for {listed(lacking)}. They inform the model, but cannot "
            "win."
        )
    inferred = tuple(name for name in space if name not in declared)
    return Space(space, settings, inferred, tuple(notes))


def infer_parameter(values: Sequence[Any]) -> Written:
    seen = distinct(values)
    numbers = sorted(value for value in seen if is_number(value))
    others = [value for value in seen if not is_number(value)]
    whole = all(isinstance(number, int) for number in numbers)
    # Batch sizes and widths come from short lists; a grid of real numbers samples a range.
    grid = whole and len(numbers) <= min(MAX_GRID, len(values) / 2)
    if len(numbers) < 2 or grid or (whole and max(-numbers[0], numbers[-1]) > 2**53):
        return {"choices": numbers + others}
    log = _spans_decades(numbers)
    if numbers[0] == 0 and len(numbers) > 3 and _spans_decades(numbers[1:]):
        log, numbers, others = True, numbers[1:], [0, *others]
    return ranged(numbers[0], numbers[-1], whole, log) | ({"also": others} if others else {})


def ranged(low: float, high: float, whole: bool, log: bool) -> Written:
    if low == high:
        return {"choices": [low]}
    return {"low": low, "high": high, "type": "int" if whole else "float", "log": log}


def distinct(values: Iterable[Any]) -> list[Any]:
    values = list(values)
    # `value_key` writes JSON for all but numbers, which is too slow to do for each row.
    if len(kinds := set(map(type, values))) == 1 and kinds <= {float, int, str, bool}:
        return list(dict.fromkeys(values))
    return list({value_key(value): value for value in values}.values())


def storable(value: Any) -> Any:
    """A space holds nan and inf only as text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _spans_decades(numbers: Sequence[float]) -> bool:
    """Whether sorted numbers lie more evenly on a log scale than on a linear one."""
    low, high, middle = numbers[0], numbers[-1], statistics.median(numbers)
    if low <= 0 or high < LOG_RATIO * low:
        return False
    on_log = (math.log(middle) - math.log(low)) / (math.log(high) - math.log(low))
    return len(numbers) == 2 or abs(on_log - 0.5) < abs((middle - low) / (high - low) - 0.5)


def _few_values(entry: Written) -> list[Any]:
    if entry.get("type") == "int" and entry["high"] - entry["low"] < MAX_PARENT_VALUES:
        return [*range(int(entry["low"]), int(entry["high"]) + 1), *entry.get("also", ())]
    return list(entry.get("choices", ()))


def _condition(
    name: str, space: Mapping[str, Written], having: Mapping[str, int], rows: Sequence[Params]
) -> tuple[str, list[Any]] | None:
    """The parameter, with the fewest values, that tells exactly when `name` has a value."""
    offered = {key: _few_values(entry) for key, entry in space.items()}
    # A parent is in more trials than its child, so that conditions cannot go in a circle.
    parents = [key for key in space if offered[key] and having[key] > having[name] > 0]
    for parent in sorted(parents, key=lambda key: len(offered[key])):
        if any(name in row and parent not in row for row in rows):
            continue
        on = set(map(value_key, distinct(row[parent] for row in rows if name in row)))
        off = distinct(row[parent] for row in rows if name not in row and parent in row)
        wanted = [value for value in offered[parent] if value_key(value) in on]
        if len(wanted) == len(on) and on.isdisjoint(map(value_key, off)):
            return parent, wanted
    return None
