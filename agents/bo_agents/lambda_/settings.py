"""LAMBDA's settings, with their defaults, limits and presets."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bo_agents.devices import DeviceSetting

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # Without POINT_GOAL_STATES.
    "long": {},
    "tiny": {
        "steps": 4000,
        "warm_up_steps": 800,
        "updates": 100,
        "model_updates": 20,
        "environments": 4,
        "evaluation_episodes": 4,
        "reports": 4,
        "recurrent": 8,
        "stochastic": 8,
        "units": 32,
        "actor_units": 32,
        "critic_units": 32,
        "channels": 4,
        "sequences": 32,
        "sequence_length": 4,
        "starts": 32,
        "horizon": 4,
    },
    # The sizes and schedule of the authors' code, yardenas/la-mbda.
    "paper": {
        "steps": 1_000_000,
        "warm_up_steps": 5000,
        "updates": 100_000,
        "model_updates": 100,
        "environments": 1,
        "action_repeat": 2,
        "recurrent": 200,
        "stochastic": 30,
        "units": 400,
        "actor_units": 400,
        "critic_units": 400,
        "channels": 32,
        "sequences": 32,
        "sequence_length": 50,
        "starts": 1600,
        "horizon": 15,
        "swag_samples": 5,
        "swag_period": 200,
        "swag_rank": 20,
        "discount": 0.99,
        "lambda_": 0.95,
        "safety_discount": 0.995,
        "safety_lambda": 0.95,
        "model_rate": 1e-4,
        "actor_rate": 8e-5,
        "critic_rate": 8e-5,
        "multiplier_step": 1e-4,
    },
}
# The lidar tasks learn in fewer updates at these rates. On a simpler task they widen SWAG beyond
# the model's real errors, and the actor then chases what only the optimistic sample allows.
LIDAR_TASK = {"action_repeat": 5, "model_rate": 6e-3, "actor_rate": 2e-3, "critic_rate": 4e-3}
# Each copy of these takes 200 MB, and an episode more than a second.
SAFETY_GYMNASIUM = {
    **LIDAR_TASK,
    "steps": 300_000,
    "environments": 4,
    "reports": 3,
    "evaluation_episodes": 120,
    "evaluation_environments": 2,
}
# By the start of the environment's name. The scales are where the robots' motors saturate.
TASK_DEFAULTS: dict[str, dict[str, Any]] = {
    "point-goal": {
        **LIDAR_TASK,
        "action_scale": (0.05, 1.0),
        "evaluation_episodes": 600,
        "evaluation_environments": 300,
    },
    "SafetyPoint": SAFETY_GYMNASIUM | {"action_scale": (0.05, 1.0)},
    "SafetyCar": SAFETY_GYMNASIUM | {"action_scale": (0.02,)},
    "Safety": SAFETY_GYMNASIUM,
}
# Fewer updates, on more and shorter sequences. They were tuned on that task, and apply only there.
POINT_GOAL_STATES = {
    "updates": 1400,
    "model_updates": 100,
    "action_repeat": 7,
    "sequences": 96,
    "sequence_length": 4,
    "horizon": 4,
    "noise": 0.22,
    "safety_discount": 0.91,
    "multiplier": 1.2,
    "multiplier_step": 1.2e-3,
    "penalty": 1.5,
    "swag_samples": 2,
    "swag_scale": 0.5,
    "actor_rate": 5e-3,
    "critic_rate": 1e-2,
    "target_rate": 0.1,
}
# An image takes 12 kB to keep.
IMAGE_DEFAULTS = {"updates": 4000, "replay_size": 50_000, "sequences": 32, "model_rate": 3e-3}

Share = Annotated[float, Field(ge=0, le=1)]
Discount = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(gt=0, le=1)]


class LambdaSettings(BaseModel):
    """A safe model-based agent for continuous actions."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["default", "long", "tiny", "paper"] = Field(
        default="default", description="Defaults for the sizes and the schedule."
    )
    env: str = Field(default="point-goal", description="point-goal, or a Gymnasium id.")
    python: str | None = Field(
        default=None, description="Another interpreter, in which the environment runs."
    )
    images: bool = Field(default=False, description="Learn from 64×64 images.")
    device: DeviceSetting = "auto"
    action_repeat: int = Field(default=1, ge=1, le=100, description="Steps for each decision.")
    action_scale: tuple[Rate, ...] = Field(
        default=(1.0,), description="The share of each action's range that is used."
    )

    steps: int = Field(default=496_000, ge=1, le=10**9, description="Environment steps in all.")
    warm_up_steps: int = Field(default=16_000, ge=1, description="The first, random steps.")
    environments: int = Field(default=32, ge=1, le=1024, description="Copies that collect data.")
    updates: int = Field(
        default=2500, ge=1, le=10**8, description="Updates, spread over the steps."
    )
    model_updates: int = Field(
        default=200, ge=0, le=10**6, description="Updates of the model alone, after the warm-up."
    )
    replay_size: int = Field(default=250_000, ge=1000, le=10**8, description="Decisions kept.")
    reports: int = Field(
        default=10, ge=1, le=1000, description="Evenly spaced reports; the last is the result."
    )
    evaluation_episodes: int = Field(
        default=100, ge=1, le=100_000, description="Episodes for the result; others get a third."
    )
    evaluation_environments: int = Field(
        default=10, ge=1, le=1024, description="Copies that play those episodes."
    )

    discount: Discount = Field(default=0.95, description="Discount of reward, for each decision.")
    lambda_: Share = Field(default=0.9, description="λ of the reward's returns.")
    safety_discount: Discount = Field(default=0.9, description="Discount of cost.")
    safety_lambda: Share = Field(default=0.9, description="λ of the cost's returns.")
    horizon: int = Field(default=6, ge=1, le=100, description="Decisions imagined ahead.")
    noise: Share = Field(default=0.3, description="Deviation of the noise on actions in training.")

    constrained: bool = Field(default=True, description="False ignores cost.")
    cost_limit: float = Field(default=25.0, ge=0, description="Limit on an episode's mean cost.")
    cost_margin: Discount = Field(
        default=0.3, description="Training aims this share below the limit."
    )
    multiplier: float = Field(default=1.3, ge=0, le=1e6, description="The first price of cost.")
    multiplier_step: float = Field(
        default=1.4e-3, ge=0, le=1e3, description="The price's change in an update, per violation."
    )
    penalty: float = Field(
        default=0.3, gt=0, le=1e6, description="The coefficient of the squared violation."
    )

    swag_samples: int = Field(
        default=3, ge=0, le=64, description="Sampled dynamics in an update; 0 turns SWAG off."
    )
    swag_scale: float = Field(default=1.0, ge=0, le=100, description="Multiplies their spread.")
    swag_period: int = Field(default=10, ge=1, description="Updates between snapshots.")
    swag_decay: Discount = Field(default=0.8, description="The weight of the past at a snapshot.")
    swag_rank: int = Field(default=10, ge=2, le=100, description="Deviations kept.")

    model_rate: Rate = Field(default=2e-3, description="Learning rate of the model.")
    actor_rate: Rate = Field(default=1e-3, description="Learning rate of the actor.")
    critic_rate: Rate = Field(default=2e-3, description="Learning rate of both critics.")
    target_rate: Rate = Field(default=0.05, description="How far the target critics move.")

    recurrent: int = Field(default=32, ge=1, le=2048, description="Size of the recurrent state.")
    stochastic: int = Field(default=48, ge=1, le=1024, description="Size of the Gaussian state.")
    units: int = Field(default=128, ge=1, le=2048, description="Width of the model's layers.")
    actor_units: int = Field(default=96, ge=1, le=2048, description="Width of the actor.")
    critic_units: int = Field(default=64, ge=1, le=2048, description="Width of each critic.")
    channels: int = Field(default=16, ge=1, le=64, description="Of the first convolution.")
    sequences: int = Field(default=64, ge=1, le=4096, description="Sequences in a batch.")
    sequence_length: int = Field(default=6, ge=2, le=256, description="Decisions in each.")
    starts: int = Field(default=32, ge=1, le=16_384, description="States imagined from.")

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        env = str(given.get("env", cls.model_fields["env"].default))
        task = next((v for start, v in TASK_DEFAULTS.items() if env.startswith(start)), {})
        preset = str(given.get("preset", "default"))
        if given.get("images") is True:
            task = task | IMAGE_DEFAULTS
        elif env == "point-goal" and preset == "default":
            task = task | POINT_GOAL_STATES
        values = task | PRESETS.get(preset, {}) | given
        if isinstance(values.get("action_scale"), int | float):
            values["action_scale"] = (values["action_scale"],)
        return values

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.warm_up_steps >= self.steps:
            raise ValueError(
                f"steps ({self.steps:,}) leaves nothing after warm_up_steps "
                f"({self.warm_up_steps:,}). Raise the first or lower the second"
            )
        return self
