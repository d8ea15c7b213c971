"""What a tuner, or a user, sees of an agent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel

from bo_agents.task import TaskSettings

Params = Mapping[str, object]


@dataclass(frozen=True)
class Agent:
    """docs/adding-an-agent.md explains the members that a tuner reads."""

    settings: type[BaseModel]
    module: str
    """Holds `train(settings, seeds)` and `trained_policy(settings, seed)`. It is imported on first
    use, so that checking settings does not pay for importing torch."""

    modules: ClassVar[tuple[str, ...]] = ("env",)
    placement: ClassVar[tuple[str, ...]] = ()

    def train(
        self, params: Params, seeds: Sequence[int], **options: object
    ) -> Iterator[list[dict[str, float]]]:
        """Train one policy for each seed. Yields `reports` times, each time one report a seed.

        An agent that reads logs takes `confirming`, which scores on the episodes that are kept for
        the verdict. One that checkpoints takes `folders`, one for each seed.
        """
        settings = self.settings.model_validate(dict(params))
        return import_module(self.module).train(settings, seeds, **options)

    def save_policy(self, params: Params, seed: int, folder: str | PathLike[str]) -> None:
        """Train that seed, and write its policy for `bo_agents.load_policy`."""
        from bo_agents.policies.files import write_policy

        settings = self.settings.model_validate(dict(params))
        policy = import_module(self.module).trained_policy(settings, seed)
        origin = {"settings": settings.model_dump(exclude=self._unrecorded(params)), "seed": seed}
        write_policy(policy, Path(folder), origin)

    def _unrecorded(self, params: Params) -> set[str]:
        """The settings that say nothing about a policy."""
        return set(self.placement)


@dataclass(frozen=True)
class BatchAgent(Agent):
    """One that learns from the transitions that a baseline has logged."""

    settings: type[TaskSettings]

    metrics: ClassVar[tuple[str, ...]] = ("reward", "baseline_reward", "improvement")
    paths: ClassVar[tuple[str, ...]] = ("baseline",)
    # A seed's dataset and counts are cached.
    shares_seeds = True

    def fingerprint(self, params: Params) -> str | None:
        """A digest of the files that the settings name, so that a changed one is noticed."""
        if not any(params.get(name) for name in self.paths):
            return None
        from bo_agents.offline.files import fingerprint

        return fingerprint(self.settings.model_validate(dict(params)))
