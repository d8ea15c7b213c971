"""Π_b-SPIBB for finite tasks: policy iteration in the model that the dataset suggests."""

from typing import Any

from pydantic import Field, field_validator, model_validator

from bo_agents.agent import BatchAgent
from bo_agents.envs import find_environment
from bo_agents.task import TaskSettings

__all__ = ["SPIBB_TABULAR", "TabularSettings"]


class TabularSettings(TaskSettings):
    env: str = Field(
        default="gridworld", description="gridworld, or a Gymnasium id with Discrete observations."
    )
    discount: float = Field(
        default=0.95, ge=0, lt=1, description="Discount in training; evaluation is undiscounted."
    )
    n_wedge: float = Field(
        default=10.0, ge=0, description="N∧: actions with a lower count follow the baseline."
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_logs(cls, given: Any) -> Any:
        if isinstance(given, dict) and "dataset" in given:
            raise ValueError("spibb-tabular takes no log. Use the agent spibb-dqn with dataset.")
        return given

    @field_validator("env")
    @classmethod
    def _check_discrete(cls, name: str) -> str:
        if not find_environment(name).spaces.cells:
            raise ValueError(f"{name} has continuous observations. Use the agent spibb-dqn.")
        return name


SPIBB_TABULAR = BatchAgent(TabularSettings, "bo_agents.tabular.training")
