"""Each agent's settings, with their defaults and limits."""

from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field

from bo_agents.devices import DeviceSetting
from bo_agents.envs import SIMULATORS
from bo_agents.task import DataSettings

# From the authors' code, rems75/SPIBB-DQN. What `recipe` alone switches is in learner.py.
PAPER_RECIPE: dict[str, Any] = {
    "width": 32,
    "depth": 3,
    "loss": "huber",
    "learning_rate": 0.01,
    "warm_up": 0.0,
    "batch_size": 32,
    "target_rate": 1.0,
    "target_period": 11,
}
PAPER_CARTPOLE = {"learning_rate": 2.5e-4, "target_period": 1000}
PAPER_PASSES = 500
# A Gymnasium task may last hundreds of steps, over which the gaps between actions are small beside
# their values. That takes more and gentler updates.
GYMNASIUM_RECIPE = {"updates": 4000, "learning_rate": 0.005, "target_rate": 0.1}
# The quick defaults were tuned on tasks within these limits.
QUICK_EPISODE_LENGTH, QUICK_FEATURES = 100, 8


class DqnSettings(DataSettings):
    """Plain DQN on a fixed dataset."""

    recipe: Literal["fast", "paper"] = Field(
        default="fast", description="Ours, or the authors' network, optimiser and schedule."
    )
    width: int = Field(default=64, ge=1, le=512, description="Units in each hidden layer.")
    depth: int = Field(default=2, ge=1, le=4, description="Hidden layers.")
    loss: Literal["squared", "huber"] = Field(
        default="squared", description="Loss on the Bellman error."
    )
    learning_rate: float = Field(
        default=0.03, gt=0, le=1, description="The optimiser's rate before warm-up and decay."
    )
    warm_up: float = Field(
        default=0.3, ge=0, le=1, description="Share of the updates over which the rate rises."
    )
    weight_decay: float = Field(default=0.0, ge=0, le=1, description="Decoupled weight decay.")
    updates: int = Field(default=800, ge=1, le=100_000_000, description="Gradient updates.")
    batch_size: int = Field(default=192, ge=1, le=4096, description="Transitions in an update.")
    target_rate: float = Field(
        default=0.3, gt=0, le=1, description="How far the target network moves in each update."
    )
    target_period: int = Field(
        default=8, ge=1, le=1000, description="Updates for which the target network stands still."
    )
    reports: int = Field(
        default=1, ge=1, le=1000, description="Evenly spaced reports; the last is the result."
    )
    device: DeviceSetting = "auto"

    @classmethod
    def presets(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("recipe") != "paper":
            built_in = str(given.get("env", "helicopter")) in SIMULATORS
            return super().presets(given) | ({} if built_in else GYMNASIUM_RECIPE)
        presets = super().presets(given) | PAPER_RECIPE
        if given.get("env") == "noisy-cartpole":
            presets |= PAPER_CARTPOLE
        # A bad size is left for its own field to refuse.
        with suppress(TypeError, ValueError, ArithmeticError):
            values = {"dataset_size": cls.model_fields["dataset_size"].default} | presets | given
            passes = PAPER_PASSES * int(values["dataset_size"]) // int(values["batch_size"])
            presets["updates"] = max(1, passes)
        return presets

    def for_log(self, mean_length: float, features: int) -> Self:
        """Long episodes or many columns get the Gymnasium recipe, in what the user has not set."""
        if mean_length <= QUICK_EPISODE_LENGTH and features <= QUICK_FEATURES:
            return self
        unset = GYMNASIUM_RECIPE.keys() - self.model_fields_set
        return self.model_copy(update={name: GYMNASIUM_RECIPE[name] for name in unset})

    @property
    def hidden_sizes(self) -> list[int]:
        """The authors' network is four times as wide in the middle."""
        inner = 4 * self.width if self.recipe == "paper" else self.width
        return [inner if 0 < layer < self.depth - 1 else self.width for layer in range(self.depth)]


class SpibbSettings(DqnSettings):
    """DQN that follows the baseline wherever the data are thin."""

    n_wedge: float = Field(
        default=5.0, ge=0, description="N∧: actions with a lower pseudo-count follow the baseline."
    )


class RamdpSettings(DqnSettings):
    """DQN on rewards that are lowered wherever the data are thin."""

    kappa: float = Field(
        default=0.1, ge=0, le=1e6, description="κ: each reward loses κ / √pseudo-count."
    )


class SoftSpibbSettings(DqnSettings):
    """DQN that strays from the baseline only as far as the data allow."""

    epsilon: float = Field(
        default=0.5, ge=0, le=1e6, description="ε: the limit on Σ |π − π_b| / √pseudo-count."
    )


class AnyDqnSettings(SpibbSettings, SoftSpibbSettings, RamdpSettings):
    """Any of the four, so that a study can choose. Each ignores the others' settings."""

    algorithm: Literal["spibb-dqn", "soft-spibb-dqn", "ramdp", "dqn"] = Field(
        default="spibb-dqn", description="Which agent to train."
    )
