"""What a tuner, or a user, sees of an agent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bo_agents.spibb.settings import DqnSettings


@dataclass(frozen=True)
class Agent:
    settings: type[DqnSettings]
    metrics: tuple[str, ...] = ("reward", "baseline_reward", "improvement")
    shares_seeds: bool = True
    """Using the same seeds again saves work: a seed's dataset and counts are cached."""

    def train(
        self, params: Mapping[str, object], seeds: Sequence[int]
    ) -> Iterator[list[dict[str, float]]]:
        """Train one policy for each seed. Yields `reports` times, each time one report a seed."""
        settings = self.settings.model_validate(dict(params))
        # Deferred, so that checking settings does not pay for importing torch.
        from bo_agents.spibb.training import train

        return train(settings, seeds)
