"""The settings that every batch agent shares: where its data come from, and how it is judged."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from bo_agents.envs import Environment, Helicopter, find_environment

# How far ahead a task needs an agent to look, and how many of its episodes are affordable.
TASK_DEFAULTS: dict[str, dict[str, Any]] = {
    "helicopter": {},
    "noisy-cartpole": {},
    "pendulum": {"discount": 0.95, "evaluation_episodes": 200},
    "gridworld": {"discount": 0.95},
}
GYMNASIUM_DEFAULTS = {"discount": 0.99, "evaluation_episodes": 100}
LOG_DEFAULTS = {"discount": 0.97}
ONLY_FOR_ENVIRONMENTS = (
    "env",
    "noise_factor",
    "dataset_size",
    "dataset_seed",
    "evaluation_episodes",
)


class TaskSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    env: str = Field(
        default="helicopter",
        description="Built-in environment or Gymnasium id, for the data and the evaluation.",
    )
    noise_factor: float = Field(
        default=1.0, ge=0, le=100, description="Multiplies the helicopter's noise."
    )
    baseline: str | None = Field(
        default=None, description="File or policy folder to use in place of the usual baseline."
    )
    dataset_size: int = Field(
        default=10_000, ge=1, le=200_000, description="Transitions logged from the baseline."
    )
    dataset_seed: int | None = Field(
        default=None, ge=0, description="Gives every seed this dataset, in place of its own."
    )
    discount: float = Field(
        default=0.9, ge=0, le=1, description="Discount in training; evaluation is undiscounted."
    )
    evaluation_episodes: int = Field(
        default=1000, ge=1, le=100_000, description="Episodes played for each report."
    )

    @classmethod
    def presets(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Defaults that depend on other settings. `given` has not been validated."""
        env = given.get("env", cls.model_fields["env"].default)
        return TASK_DEFAULTS.get(str(env), GYMNASIUM_DEFAULTS)

    @model_validator(mode="before")
    @classmethod
    def _fill_presets(cls, given: Any) -> Any:
        return cls.presets(given) | given if isinstance(given, dict) else given

    @field_validator("env")
    @classmethod
    def _check_env(cls, name: str) -> str:
        find_environment(name)
        return name

    @field_validator("noise_factor")
    @classmethod
    def _check_noise_factor(cls, factor: float, info: ValidationInfo) -> float:
        if factor != 1 and info.data.get("env", "helicopter") != "helicopter":
            raise ValueError(f"only helicopter has one. Remove it for {info.data['env']}.")
        return factor

    @field_validator("baseline")
    @classmethod
    def _check_baseline(cls, name: str | None) -> str | None:
        if name is None:
            return None
        path = Path(name)
        if not path.exists():
            raise ValueError(f"there is no file or folder {name}.")
        if not (path / "policy.json").is_file() and path.suffix != ".safetensors":
            raise ValueError(
                f"{name} is neither a .safetensors file nor a saved policy's folder. Pickles are "
                "never read: write the weights with safetensors.torch.save_file."
            )
        return name

    def environment(self) -> Environment:
        if self.env == "helicopter":
            return Helicopter(self.noise_factor)
        return find_environment(self.env)


class DataSettings(TaskSettings):
    """For the agents that can take a user's log, and that need pseudo-counts."""

    dataset: str | None = Field(
        default=None, min_length=1, description="A log to train from, in place of `env`."
    )
    columns: dict[str, str | list[str]] | str | None = Field(
        default=None, description="The log's own names for obs, action, reward and so on."
    )
    counts: Literal["auto", "distance", "learned"] = Field(
        default="auto", description="The kind of pseudo-count; auto is the paper's on its tasks."
    )
    radius_scale: float = Field(
        default=1.0, ge=0.01, le=100, description="Multiplies the pseudo-counts' radius."
    )

    @classmethod
    def presets(cls, given: dict[str, Any]) -> dict[str, Any]:
        return super().presets(given) if given.get("dataset") is None else LOG_DEFAULTS

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.dataset is None and self.columns is not None:
            raise ValueError("columns names the columns of a log. Add dataset, or remove it.")
        for name in ONLY_FOR_ENVIRONMENTS:
            if self.dataset is not None and name in self.model_fields_set:
                raise ValueError(
                    f"{name} is for a simulator, and dataset replaces that. Remove one."
                )
        return self
