"""Optuna's SQLite store, read without Optuna and never written to."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from bo_service.core.errors import InputError, suggest
from bo_service.core.formula import quote
from bo_service.core.space import is_number
from bo_service.exchange.findings import STATES, Entry, Findings, Options, UnsettledError, listed
from bo_service.exchange.optuna_space import Distribution, parameter

KIND = "an Optuna store"
_NOT_FINITE = {"INF_POS": math.inf, "INF_NEG": -math.inf, "NAN": math.nan}
Metrics = dict[int, dict[str, float]]


def read_optuna(path: Path, options: Options) -> Findings:
    options.refuse(KIND, "param", "metric", "decimal")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            # One transaction, so that a study which is still running is seen at one moment.
            database.execute("BEGIN")
            return _Study(database, *_choose(database, options.study)).findings()
    except InputError:
        raise
    except (sqlite3.Error, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"this Optuna store cannot be read ({error}). If it is from before Optuna 3, run "
            "`optuna storage upgrade` on a copy of it; otherwise copy it again."
        ) from None


def _choose(database: sqlite3.Connection, wanted: str | None) -> tuple[int, str]:
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    if "trial_params" not in tables:
        raise InputError(
            "this SQLite file is not Optuna's. To move a study between two of our stores, "
            "`export` it as JSON and import that."
        )
    studies = dict(database.execute("SELECT study_name, study_id FROM studies ORDER BY study_id"))
    if wanted is None and len(studies) > 1:
        raise UnsettledError(
            f"it holds {len(studies)} studies ({listed(studies, 30)}). Pick one with --study:",
            [["--study", name] for name in list(studies)[:10]],
        )
    name = next(iter(studies), "") if wanted is None else wanted
    if name not in studies:
        raise InputError(f"it holds no study named {name!r}. {suggest(name, studies)}")
    return studies[name], name


class _Study:
    def __init__(self, database: sqlite3.Connection, study: int, name: str) -> None:
        self.database, self.study, self.name = database, study, name
        self.notes: list[str] = []
        self.value_is_reward = False

    def findings(self) -> Findings:
        params, space = self._params()
        results = self._attributes()
        ways = [way.lower() for (way,) in self._own("direction", "study_directions", "objective")]
        names = self._objective_names(len(ways), {name for r in results.values() for name in r})
        limits = self._add_constraints(results)
        for trial, objective, value, kind in self._each(
            "objective, value, value_type", "trial_values"
        ):
            results[trial][names[objective]] = _NOT_FINITE.get(kind, value)
        curves: dict[int, list[dict[str, float]]] = defaultdict(list)
        for trial, value, kind in self._each(
            "intermediate_value, intermediate_value_type",
            "trial_intermediate_values",
            "ORDER BY trial_id, step",
        ):
            curves[trial].append({names[0]: _NOT_FINITE.get(kind, value)})
        entries = [
            Entry(
                params[trial],
                _reports(curves.get(trial, ()), results.get(trial)),
                _status(state),
                started=_clock(start),
                finished=_clock(end),
            )
            for trial, state, start, end in self._own(
                "trial_id, state, datetime_start, datetime_complete", "trials", "number"
            )
        ]
        goals = [(way, quote(n)) for way, n in zip(ways, names, strict=True) if way != "not_set"]
        name = None if self.name.startswith("no-name-") else self.name
        return Findings(KIND, entries, name, space, goals, limits, self.notes, self.value_is_reward)

    def _own(self, columns: str, table: str, order: str) -> Iterator[Any]:
        query = f"SELECT {columns} FROM {table} WHERE study_id = ? ORDER BY {order}"
        return self.database.execute(query, [self.study])

    def _each(self, columns: str, table: str, rest: str = "") -> Iterator[Any]:
        """The rows that the study's trials have in a table, each led by its trial's id."""
        joined = f"{table} JOIN trials USING (trial_id) WHERE study_id = ? {rest}"
        return self.database.execute(f"SELECT trial_id, {columns} FROM {joined}", [self.study])

    def _params(self) -> tuple[dict[int, dict[str, Any]], dict[str, dict[str, Any]]]:
        params: dict[int, dict[str, Any]] = defaultdict(dict)
        used: dict[str, dict[str, Distribution]] = defaultdict(dict)
        read = cache(Distribution.read)
        for trial, name, stored, text in self._each(
            "param_name, param_value, distribution_json", "trial_params"
        ):
            used[name][text] = distribution = read(text)
            params[trial][name] = distribution.value(stored)
        space = {}
        for name, kinds in used.items():
            tried = [row[name] for row in params.values() if name in row]
            space[name] = parameter(kinds.values(), tried)
            if len(kinds) > 1:
                self.notes.append(f"{name} had {len(kinds)} distributions; the space spans them.")
            if "low" in space[name] and any(each.step for each in kinds.values()):
                self.notes.append(f"{name} is a plain range: new trials ignore its step.")
        return params, space

    def _attributes(self) -> Metrics:
        found: Metrics = defaultdict(dict)
        for trial, key, text in self._each("key, value_json", "trial_user_attributes"):
            if is_number(value := json.loads(text)):
                found[trial][key] = float(value)
        return found

    def _objective_names(self, count: int, attributes: set[str]) -> list[str]:
        given = dict(self._own("key, value_json", "study_system_attributes", "key"))
        if "study:metric_names" in given:
            return list(json.loads(given["study:metric_names"]))
        if count > 1:
            return [f"values_{i}" for i in range(count)]
        self.value_is_reward = "reward" not in attributes
        return ["reward" if self.value_is_reward else "value"]

    def _add_constraints(self, results: Metrics) -> list[str]:
        """Optuna keeps them as one list or under a key each. They are met at or below zero."""
        names: dict[str, None] = {}
        for trial, key, text in self._each(
            "key, value_json", "trial_system_attributes", "AND key LIKE 'constraints%'"
        ):
            value, (_, named, label) = json.loads(text), key.partition(":")
            for suffix, amount in [(label, value)] if named else enumerate(value or ()):
                names[f"constraint_{suffix}"] = None
                results[trial][f"constraint_{suffix}"] = float(amount)
        return [f"{quote(name)} <= 0" for name in names]


def _reports(
    curve: Sequence[dict[str, float]], result: dict[str, float] | None
) -> tuple[dict[str, float], ...]:
    """A result that only repeats the last intermediate value is not a step of its own."""
    if not result:
        return tuple(curve)
    if curve and all(result.get(name, value) == value for name, value in curve[-1].items()):
        return (*curve[:-1], curve[-1] | result)
    return (*curve, result)


def _status(state: str) -> str:
    if state.lower() not in STATES:
        raise ValueError(f"a trial is in the unknown state {state}")
    return state.lower()


def _clock(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None
