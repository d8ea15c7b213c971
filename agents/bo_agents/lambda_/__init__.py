"""LAMBDA: a model-based agent that is optimistic about reward and pessimistic about cost."""

from collections.abc import Collection
from dataclasses import dataclass

from bo_agents.agent import Agent, Params
from bo_agents.devices import require
from bo_agents.envs.control import check_environment, gives_cost
from bo_agents.lambda_.settings import LambdaSettings

__all__ = ["LAMBDA"]


@dataclass(frozen=True)
class LambdaAgent(Agent):
    metrics = ("reward", "cost", "cost_regret", "steps", "multiplier")
    paths = programs = ("python",)
    placement = ("device",)
    stacks = False
    checkpoints = True

    def check(self, params: Params) -> None:
        settings = LambdaSettings.model_validate(dict(params))
        require(settings.device)
        actions = check_environment(settings.env, settings.images, settings.python)
        if len(settings.action_scale) not in (1, actions):
            raise ValueError(
                f"action_scale has {len(settings.action_scale)} entries, and {settings.env} has "
                f"{actions} actions. Give one for each, or one for all."
            )

    def check_metrics(self, params: Params, metrics: Collection[str]) -> None:
        """A cost that was never given reads as 0, and any policy would pass as safe."""
        settings = LambdaSettings.model_validate(dict(params))
        if {"cost", "cost_regret"} & set(metrics) and not gives_cost(settings.env, settings.python):
            raise ValueError(
                f"the study uses cost, and {settings.env} gave none in a whole episode. Return "
                'info["cost"] at every step, 0 where there is none.'
            )


LAMBDA = LambdaAgent(LambdaSettings, "bo_agents.lambda_.training")
