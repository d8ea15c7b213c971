"""A study's agent: checked against the definition, and trained."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError, as_input_errors, suggest
from bo_service.core.space import Params, wanted_values
from bo_service.trainers.agent import Agent, check_settings, find_agent, located
from bo_service.trainers.clock import Clock
from bo_service.trainers.protocol import Job, Training, as_report


def prepared(agent: Agent, params: Params, folder: str | None) -> dict[str, Any]:
    """The settings as the agent is given them. From now on, a module that they name is looked for
    in that folder too, after everywhere else."""
    base = str(Path(folder or ".").absolute())
    if any(agent.names_module(*pair) for pair in params.items()) and base not in sys.path:
        sys.path.append(base)
    return located(agent, params, folder)


class AgentTrainer:
    """An agent may import or start what a setting names, merely to check it. So make one only for
    a definition that is approved."""

    def __init__(self, definition: Definition) -> None:
        assert definition.agent is not None
        self._agent, self._definition = find_agent(definition.agent), definition
        self._settings = self._prepared(definition.settings)
        self._checked_place: Params = {}
        self.stacks = self._agent.stacks

    def start(self, jobs: Sequence[Job]) -> Training:
        # An edit may have moved the study to a GPU. A worker without one leaves, and fails no run.
        with as_input_errors(self._definition.name):
            self.check_placement(jobs[0].params)
        return Clock(self._definition.budget.minutes_per_run, len(jobs)).timing(self._train(jobs))

    def _train(self, jobs: Sequence[Job]) -> Training:
        params, seeds = self._prepared(jobs[0].params), [job.seed for job in jobs]
        options: dict[str, object] = {}
        if jobs[0].confirming and self._definition.estimated:
            options["confirming"] = True
        if self._agent.checkpoints:
            options["folders"] = [job.folder for job in jobs]
        for reports in self._agent.train(params, seeds, **options):
            yield [as_report(report) for report in reports]

    def close(self) -> None:
        """An agent bounds its own caches."""

    def checked(self) -> Definition:
        """The definition, with what only its agent can know filled in. What the agent would refuse
        on any machine is refused, so a study for a GPU can be opened where there is none."""
        agent, definition = self._agent, self._definition
        variants = [agent.unplaced(params) for params in self._variants()]
        self._check_metrics()
        for params in variants:
            agent.check(params)
            agent.check_metrics(params, definition.needed_metrics)
        facts = {
            "fingerprint": agent.fingerprint(self._settings),
            "estimated": any(map(agent.estimates, variants)),
        }
        return definition.model_copy(update=facts)

    def check_placement(self, params: Params | None = None) -> None:
        """Refuse a place to train that this machine lacks: the definition's, or one run's."""
        given = self._settings if params is None else params
        place = {name: given[name] for name in self._agent.placement if name in given}
        if place and place != self._checked_place:
            self._agent.check(self._variants()[0] if params is None else self._prepared(params))
            self._checked_place = place

    def full_settings(self) -> dict[str, Any]:
        """The fixed settings, and what the agent uses for the rest, which may depend on them."""
        used = check_settings(self._agent, self._settings, "[settings]").model_dump(mode="json")
        return used | self._definition.settings

    def _prepared(self, params: Params) -> dict[str, Any]:
        return prepared(self._agent, params, self._definition.folder)

    def _variants(self) -> list[Params]:
        """The settings with each task or file that the space offers. On the way, each listed value
        and both ends of each range are validated."""
        agent, settings = self._agent, self._definition.settings
        check_settings(agent, self._settings, "[settings]")
        variants: list[Params] = []
        for name, entry in self._definition.space.items():
            if name in agent.placement:
                raise InputError(
                    f"[space] {name}: it says only where a run trains. Move it under [settings]."
                )
            conditions = {parent: wanted_values(wanted)[0] for parent, wanted in entry.when.items()}
            for value in entry.extremes:
                tried = self._prepared({**conditions, **settings, name: value})
                check_settings(agent, tried, "[space]")
                variants += [tried] if name in (*agent.modules, *agent.paths) else []
            whole = agent.settings.model_fields[name].annotation is int
            if whole and entry.choices is None and entry.type != "int":
                raise InputError(
                    f'[space] {name}: the agent needs a whole number. Add type = "int".'
                )
        return variants or [self._settings]

    def _check_metrics(self) -> None:
        definition, known = self._definition, self._agent.metrics
        for place, metrics in (
            ("[objective]", definition.objective.metrics),
            ("[budget] max_total", definition.budget.max_total),
        ):
            for metric in metrics:
                if metric not in known:
                    raise InputError(
                        f"{place}: {definition.agent} reports no {metric}. {suggest(metric, known)}"
                    )
