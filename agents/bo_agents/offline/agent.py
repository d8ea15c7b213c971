"""What a tuner sees of an agent that can also learn from a user's log."""

from dataclasses import dataclass

from bo_agents.agent import BatchAgent, Params
from bo_agents.devices import require
from bo_agents.task import ONLY_FOR_ENVIRONMENTS, DataSettings

ESTIMATE_METRICS = (
    "reward_error",
    "baseline_reward_error",
    "improvement_error",
    "importance_reward",
    "importance_weight",
    "effective_episodes",
    "unsupported",
)


@dataclass(frozen=True)
class LogAgent(BatchAgent):
    """Imports are deferred, so that checking settings pays for neither pandas nor torch."""

    settings: type[DataSettings]

    metrics = (*BatchAgent.metrics, *ESTIMATE_METRICS)
    paths = ("dataset", *BatchAgent.paths)
    placement = ("device",)

    def estimates(self, params: Params) -> bool:
        """Whether the metrics are offline estimates, and not returns that were played."""
        return params.get("dataset") is not None

    def check(self, params: Params) -> None:
        """Raises ValueError for a device, a log or a baseline that training could not use."""
        settings = self.settings.model_validate(dict(params))
        require(str(params.get("device", "auto")))
        if settings.dataset is None:
            return
        from bo_agents.offline.files import Source, open_log

        open_log(Source.of(settings))
        if settings.baseline is not None:
            from bo_agents.offline.experience import LogExperience
            from bo_agents.threads import map_on_cores

            map_on_cores(lambda confirming: LogExperience(settings, confirming), [False, True])

    def describe(self, params: Params) -> dict[str, object]:
        """What was read from the log, and how well each action is covered."""
        settings = self.settings.model_validate(dict(params))
        if settings.dataset is None:
            raise ValueError("there is no log to describe. Set dataset.")
        from bo_agents.offline.files import Source, read_source

        # A log that cannot be read is refused before torch is imported.
        read_source(Source.of(settings))
        from bo_agents.offline.facts import describe
        from bo_agents.threads import map_on_cores

        return map_on_cores(describe, [settings])[0]

    def _unrecorded(self, params: Params) -> set[str]:
        return {*self.placement, *(ONLY_FOR_ENVIRONMENTS if self.estimates(params) else ())}
