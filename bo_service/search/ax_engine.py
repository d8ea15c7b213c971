"""Ax as an engine. It stores nothing: each decision gets a new Client, fed with our trials."""

import json
import logging
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import torch

from bo_service.core.budget import Spending
from bo_service.core.definition import Definition
from bo_service.core.errors import InputError, install_command
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.core.space import Params, params_key, parents_first, value_key, wanted_values
from bo_service.search.decide import random_search
from bo_service.search.design import generator
from bo_service.search.threads import one_thread

# Ax parses the names of metrics as algebra, so formulas are given plain ones.
SCORE, CONSTRAINT = "score", "constraint_{}"
IN_RANGE = "range"


def ax_search(history: History, spent: Spending, can_pause: bool) -> Decision:
    client = to_ax(history)
    fallback = random_search(history, spent, can_pause)
    if fallback.kind == "end":
        # Ax would take many seconds to find that no point is left.
        return fallback
    try:
        with one_thread(), torch.enable_grad(), _quietly():
            if decision := _untried(client, history):
                return decision
        problem = "Ax proposed a point that was already tried"
    except Exception as error:
        # Extreme scores make its model raise errors of many kinds. None may end the study.
        problem = f"Ax gave no point ({type(error).__name__})"
    return replace(fallback, notes=(f"{problem}, so a random one took its place.",))


def _untried(client: Any, history: History) -> Decision | None:
    """A new Client starts its Sobol sequence over, so the points that we have are passed over."""
    space, done = AxSpace(history.definition), history.tried
    for _ in range(len(history.trials) + 1):
        ((index, arm),) = client.get_next_trials(max_trials=1).items()
        modelled = client.summarize(trial_indices=[index])["generation_node"].iloc[0] == "MBM"
        params = space.params(arm)
        if params_key(params) not in done:
            runs = history.definition.seeds or 1
            return Decision("propose" if modelled else "design", params=params, runs=runs)
        if modelled:
            break
        # Ax does not count a failed trial towards its start design.
        client.mark_trial_failed(index)
    return None


def to_ax(history: History) -> Any:
    """An Ax `Client` with the study's space, objective, constraints and the trials inside them."""
    if find_spec("ax") is None:
        command = install_command("ax-platform>=1.3,<1.4")
        raise InputError(f"{history.name}: Ax is not installed. Install it: {command}")
    with _quietly():
        from ax.api.client import Client

    definition = history.definition
    objective, space = definition.objective, AxSpace(definition)
    limits = {CONSTRAINT.format(i): limit for i, limit in enumerate(objective.constraints)}
    formulas = dict(zip([SCORE, *limits], objective.formulas, strict=True))
    # Ax seeds the global generators only while it proposes, and puts them back.
    client = Client(random_seed=int(generator(history).integers(2**31)))
    with _quietly():
        client.configure_experiment(space.configs(), name=history.name)
        client.configure_optimization(
            SCORE if objective.maximize else f"-{SCORE}",
            [
                f"{name} {'>=' if c.formula.sign > 0 else '<='} {c.limit!r}"
                for name, c in limits.items()
            ],
        )
        # With one seed for the whole study, Ax's Sobol points are those of one sequence.
        client.configure_generation_strategy(
            initialization_random_seed=definition.seed % 2**31,
            initialize_with_center=not history.trials,
            allow_exceeding_initialization_budget=True,
        )
        for trial in filter(history.inside, history.trials):
            index = client.attach_trial(space.arm(definition.params_of(trial.values)))
            scores = {name: history.score(trial.number, f) for name, f in formulas.items()}
            state = history.state(trial.number)
            if state == "failed":
                client.mark_trial_failed(index)
            elif state != "running" and None in scores.values():
                client.mark_trial_abandoned(index)
            elif state != "running":
                client.complete_trial(index, scores)
    return client


@contextmanager
def _quietly() -> Iterator[None]:
    """Ax logs a line for each trial that it is fed, and warns about its own numerical retries."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


class AxSpace:
    """Our space as Ax's tree of parameters.

    A range with `also` points becomes a choice between them and "range", which turns the range on.
    A tree can hang a parameter on one value of one parent only. Under any wider `when`, Ax always
    sees the parameter, and we drop it where it is not used.
    """

    def __init__(self, definition: Definition) -> None:
        self._definition, self._space = definition, definition.space
        self._branches: dict[str, tuple[str, Hashable]] = {}
        for name, entry in self._space.items():
            wanted = [(p, value_key(v)) for p in entry.when for v in wanted_values(entry.when[p])]
            if len(wanted) == 1 and wanted[0][0] in self._space:
                self._branches[name] = wanted[0]

    def configs(self) -> list[Any]:
        from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig

        configs = []
        for name, entry in self._space.items():
            labels = self._labels(name)
            children: dict[Any, list[str]] = {IN_RANGE: [name]} if entry.also else {}
            values = [*children, *labels.values()]
            for child, (parent, key) in self._branches.items():
                if parent == name:
                    children.setdefault(labels[key], []).append(self._head(child))
            if values:
                kind = type(values[0]).__name__
                configs.append(
                    ChoiceParameterConfig(
                        self._head(name), values, kind, kind != "str", children or None
                    )
                )
            if entry.choices is None:
                kind = type(entry.bounds[0]).__name__
                scaling = "log" if entry.log else None
                configs.append(RangeParameterConfig(name, entry.bounds, kind, scaling=scaling))
        return configs

    def arm(self, params: Params) -> dict[str, Any]:
        arm: dict[str, Any] = {}
        keys: dict[str, Hashable] = {}
        for name in parents_first(self._space):
            entry, branch = self._space[name], self._branches.get(name)
            if branch and branch not in keys.items():
                continue
            value = params.get(name, (entry.points or entry.bounds)[0])
            keys[name] = value_key(value)
            label = self._labels(name).get(keys[name])
            if entry.points:
                arm[self._head(name)] = IN_RANGE if label is None else label
            if label is None:
                arm[name] = entry.cast(value)
        return arm

    def params(self, arm: Params) -> dict[str, Any]:
        values = {}
        for name, entry in self._space.items():
            listed = dict(zip(self._labels(name).values(), entry.points, strict=True))
            if (label := arm.get(self._head(name))) in listed:
                values[name] = listed[label]
            elif name in arm:
                # Undoing a log scale can round to just outside the range.
                low, high = entry.bounds
                values[name] = entry.cast(min(max(arm[name], low), high))
        return self._definition.params_of(values)

    def _head(self, name: str) -> str:
        """The Ax parameter that is present whenever ours is."""
        return f"{name} (also)" if self._space[name].also else name

    def _labels(self, name: str) -> dict[Hashable, Any]:
        """Ax's value for each listed one. Its choices share a plain type, so others become JSON."""
        entry = self._space[name]
        kinds = set(map(type, entry.choices or ()))
        native = kinds in ({str}, {bool}, {int}, {float}, {int, float})
        convert = (float if float in kinds else kinds.pop()) if native else json.dumps
        return {value_key(point): convert(point) for point in entry.points}
