"""Each agent's settings, with their defaults and limits."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class DqnSettings(BaseModel):
    """Plain DQN on a fixed dataset."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    env: Literal["helicopter"] = Field(
        default="helicopter", description="Environment that supplies the data and the evaluation."
    )
    dataset_size: int = Field(
        default=10_000, ge=1, le=200_000, description="Transitions logged from the baseline."
    )
    discount: float = Field(
        default=0.9, ge=0, le=1, description="Discount in training; evaluation is undiscounted."
    )
    width: int = Field(default=64, ge=1, le=512, description="Units in each hidden layer.")
    depth: int = Field(default=2, ge=1, le=4, description="Hidden layers.")
    loss: Literal["squared", "huber"] = Field(
        default="squared", description="Loss on the Bellman error."
    )
    learning_rate: float = Field(
        default=0.03, gt=0, le=1, description="AdamW's rate before warm-up and decay."
    )
    warm_up: float = Field(
        default=0.3, ge=0, le=1, description="Share of the updates over which the rate rises."
    )
    weight_decay: float = Field(default=0.0, ge=0, le=1, description="AdamW's weight decay.")
    updates: int = Field(default=800, ge=1, le=1_000_000, description="Gradient updates.")
    batch_size: int = Field(default=192, ge=1, le=4096, description="Transitions in an update.")
    target_rate: float = Field(
        default=0.3, gt=0, le=1, description="How far the target network moves in each update."
    )
    evaluation_episodes: int = Field(
        default=1000, ge=1, le=100_000, description="Episodes played for each report."
    )
    reports: int = Field(
        default=1, ge=1, le=1000, description="Evenly spaced reports; the last is the result."
    )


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
