"""A table with a row for each run: Optuna's, Ray Tune's, Weights & Biases', ours or anyone's."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bo_service.core.errors import InputError, suggest
from bo_service.core.space import is_number, params_key
from bo_service.exchange import layouts
from bo_service.exchange.cells import BLANK, Cells, decimal_mark
from bo_service.exchange.findings import STATES, Entry, Findings, Options, listed
from bo_service.exchange.goal import ask_for_goal, has_goal, objective_of
from bo_service.exchange.grid import Grid, read_grid
from bo_service.exchange.layouts import Layout, marked
from bo_service.exchange.roles import Roles, assign, is_numeric


def read_table(text: str, options: Options) -> Findings:
    options.refuse("a table", "study")
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal {options.decimal}: the mark is a point or a comma.")
    grid = read_grid(text)
    layout = layouts.recognise(grid.columns)
    mark = options.decimal or decimal_mark(
        grid, (c for c in grid.columns if not layout.is_label(c))
    )
    cells = Cells(grid, mark, exact=layout is layouts.OURS)
    notes = [f"Rows above the header are skipped: {grid.title_rows}."] if grid.title_rows else []
    notes += ["Numbers are read with a decimal comma."] if mark == "," else []

    names = {c: marked(layout.params, c) or marked(layout.metrics, c) or c for c in grid.columns}
    claimed = {word.lower() for word in (*options.param, *options.metric)}
    free = {c.lower(): c for c in grid.columns if claimed.isdisjoint((c.lower(), names[c].lower()))}
    state = next((free[name] for name in layouts.STATE_COLUMNS if name in free), None)
    seeds = _seed_columns(grid, layout, {c: names[c] for c in free.values()})
    seconds = free.get(layout.seconds or "")
    names = {c: name for c, name in names.items() if c != state and c not in seeds}
    values = {column: cells.values(column) for column in names}
    if cells.exact:
        names = {c: name for c, name in names.items() if c != seconds and not layout.is_label(c)}

    goals, constraints = _stated_goal(cells, free) if cells.exact else ([], [])
    plain_value = layout is layouts.OPTUNA and "value" in free and "reward" not in names.values()
    if not goals and not has_goal(options):
        numeric = [n for c, n in names.items() if _may_be_metric(c, values[c], layout)]
        if layout is layouts.OPTUNA or "reward" not in map(str.lower, numeric):
            raise ask_for_goal(["value"] if plain_value else numeric)
        goals = [("maximize", "reward")]
        notes.append("The file states no objective, so reward is maximised. --maximize sets one.")
    needed = objective_of(options, names.values(), goals, constraints).metrics
    if plain_value:
        needed = ["value" if name == "reward" else name for name in needed]
    if seconds and seconds.lower() not in map(str.lower, needed):
        names.pop(seconds, None)
    # Our own export has no column for a metric that no run reported.
    reported = [name for name in needed if name in names.values() or not cells.exact]
    roles = assign(values, names, layout, options, reported)
    if plain_value:
        roles.metrics[free["value"]] = "reward"

    entries = _entries(cells, roles, state)
    if seconds and is_numeric(values[seconds]):
        for entry, taken in zip(entries, values[seconds], strict=True):
            entry.seconds = taken if is_number(taken) and math.isfinite(taken) else None
    if seeds:
        _add_seeds(entries, cells, seeds[0])
    if cells.exact:
        _add_our_columns(entries, cells, free)
    notes += _column_notes(roles, seeds, cells)
    return Findings(
        layout.kind,
        entries,
        goals=goals,
        constraints=constraints,
        notes=notes,
        value_is_reward=plain_value,
    )


def _may_be_metric(column: str, values: Sequence[Any], layout: Layout) -> bool:
    if layout.is_label(column) or marked(layout.params, column) or not is_numeric(values):
        return False
    return layout is not layouts.WANDB or values.count(values[0]) < len(values) or len(values) == 1


def _seed_columns(grid: Grid, layout: Layout, names: Mapping[str, str]) -> list[str]:
    """The runs' seeds first. Others, such as env.seed, would split a trial if they were tuned."""
    if layout in (layouts.OURS, layouts.OPTUNA):
        own = "seed" if layout is layouts.OURS else "user_attrs_seed"
        return [column for column in names if column.lower() == own]
    exact = [column for column, name in names.items() if name.lower() == "seed"]
    return exact or [
        column
        for column, name in names.items()
        if re.fullmatch(r".*[\W_]seed", name, re.I) and len(set(grid.columns[column])) > 1
    ]


def _entries(cells: Cells, roles: Roles, state: str | None) -> list[Entry]:
    count = len(cells.grid.lines)
    for role in (roles.params, roles.metrics):
        if len(set(names := list(role.values()))) < len(names):
            twice = [column for column, name in role.items() if names.count(name) > 1]
            raise InputError(f"the columns {listed(twice)} would share a name. Rename one.")
    params = _rows({name: cells.parameters(c) for c, name in roles.params.items()}, count)
    results = _rows({name: cells.numbers(c) for c, name in roles.metrics.items()}, count)
    statuses = _statuses(cells.grid, state) if state else [None] * count
    for line, values, status in zip(cells.grid.lines, params, statuses, strict=True):
        if roles.params and not (values or status):
            raise InputError(f"line {line} has no parameter's value. Fill it in, or delete it.")
    return [
        Entry(values, (result,) if result else (), status)
        for values, result, status in zip(params, results, statuses, strict=True)
    ]


def _rows(columns: Mapping[str, Sequence[Any]], count: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            if value is not BLANK:
                row[name] = value
    return rows


def _statuses(grid: Grid, column: str) -> list[str | None]:
    cells = grid.columns[column]
    words = {
        cell: cell.strip().lower().removeprefix("trialstate.").replace(" ", "_")
        for cell in dict.fromkeys(cells)
    }
    for cell, word in words.items():
        if word and word not in STATES:
            hint = suggest(word, ("complete", "failed", "stopped"))
            raise InputError(
                f"{grid.place(column, cells.index(cell))} is not a state. {hint} If the column is "
                "a parameter, name it with --param."
            )
    return [words[cell] or None for cell in cells]


def _add_seeds(entries: Sequence[Entry], cells: Cells, column: str) -> None:
    for row, (entry, seed) in enumerate(zip(entries, cells.values(column), strict=True)):
        if is_number(seed) and seed % 1 == 0 and abs(seed) < 2**63:
            entry.seed = int(seed)
        elif seed is not BLANK and seed is not None and seed == seed:
            raise InputError(
                f"{cells.grid.place(column, row)} is not a seed. Write a whole number below 2^63, "
                "or rename the column."
            )
        entry.group = params_key(entry.params)


def _stated_goal(cells: Cells, free: Mapping[str, str]) -> tuple[list[tuple[str, str]], list[str]]:
    first = {key: cells.values(free[key])[0] for key in ("maximize", "minimize") if key in free}
    limits = cells.values(free["subject_to"])[0] if "subject_to" in free else []
    goals = [(way, text) for way, text in first.items() if isinstance(text, str)]
    return goals, limits if isinstance(limits, list) else []


def _add_our_columns(entries: Sequence[Entry], cells: Cells, free: Mapping[str, str]) -> None:
    trials, purposes = (cells.grid.columns[free[key]] for key in ("trial", "purpose"))
    errors = cells.values(free["error"]) if "error" in free else [BLANK] * len(entries)
    for entry, trial, purpose, error in zip(entries, trials, purposes, errors, strict=True):
        entry.group = (trial.strip(), entry.group or params_key(entry.params))
        entry.purpose = "confirm" if purpose.strip().lower() == "confirm" else "search"
        entry.error = None if error is BLANK else str(error)


def _column_notes(roles: Roles, seeds: Sequence[str], cells: Cells) -> Iterator[str]:
    yield from roles.notes
    if seeds and not cells.exact:
        yield f"{seeds[0]} holds seeds, so rows with equal parameters are runs of one trial."
    if roles.constant:
        yield (
            f"{len(roles.constant)} columns never vary, too many to keep as settings. To keep "
            "some, name them and the parameters with --param."
        )
    if left_out := [*roles.left_out, *seeds[1:]]:
        yield f"Columns left out: {listed(left_out)}. To keep one, use --param or --metric."
    for column, name in roles.metrics.items():
        if name == "training_iteration" and len(set(cells.numbers(column)) - {BLANK}) > 1:
            yield (
                "The runs differ in training_iteration. Ray does not mark those that it stopped "
                "early, so they count as complete."
            )
