"""Train many seeds in stacks, and report."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeAlias

from bo_agents.datasets.experience import Experience, Report, random_stream
from bo_agents.offline.experience import LogExperience
from bo_agents.offline.files import Source, open_log
from bo_agents.policies.actor import Actor
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.network import QFunction
from bo_agents.spibb.replay import Problem
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.stacking import device_for, share_out
from bo_agents.spibb.variants import ConstrainedPolicy, Rule, problem
from bo_agents.threads import map_on_cores

Member: TypeAlias = Experience | LogExperience


def train(
    settings: DqnSettings, seeds: Sequence[int], confirming: bool = False
) -> Iterator[list[Report]]:
    stacks = _stacks(settings, seeds, confirming)
    for step in range(1, settings.reports + 1):
        if all(stack.device == "cpu" for stack in stacks):
            results = map_on_cores(partial(Stack.report, step=step), stacks)
        else:
            # A GPU takes one stack at a time, and the cores share that stack's data and episodes.
            results = [stack.report(step) for stack in stacks]
        yield [report for reports in results for report in reports]


def trained_policy(settings: DqnSettings, seed: int) -> Actor:
    """The policy whose result `train(settings, [seed], confirming=True)` reports."""
    [stack] = _stacks(settings, [seed], True)
    [[(member, q)]] = map_on_cores(stack.advance, [settings.reports])
    policy = stack.policy(member, q)
    # A diverged network raises here, and not in the hands of its user.
    policy(member.data.states[:1])
    return member.actor(policy)


class Stack:
    """Seeds that train together. Between reports it keeps their networks but not their data."""

    def __init__(
        self, settings: DqnSettings, seeds: Sequence[int], confirming: bool, device: str
    ) -> None:
        self.settings, self.seeds, self.confirming, self.device = (
            settings,
            seeds,
            confirming,
            device,
        )
        self.rule = Rule.of(settings)
        self._learner: Learner | None = None

    def report(self, step: int) -> list[Report]:
        return map_on_cores(lambda pair: pair[0].report(self.policy(*pair)), self.advance(step))

    def advance(self, step: int) -> list[tuple[Member, QFunction]]:
        """Train up to report `step`, counted from 1."""
        members, problems = zip(*map_on_cores(self._prepare, self.seeds), strict=True)
        [networks] = map_on_cores(partial(self._fit, step), [problems])
        return list(zip(members, networks, strict=True))

    def policy(self, member: Member, q: QFunction) -> ConstrainedPolicy:
        counts = member.counts if self.rule.constrains else None
        return ConstrainedPolicy(q, self.rule, member.baseline, counts)

    def _prepare(self, seed: int) -> tuple[Member, Problem]:
        settings = self.settings
        member = (
            LogExperience(settings, self.confirming)
            if settings.dataset
            else Experience(settings, seed)
        )
        return member, problem(settings, member.evidence(self.rule.constrains, self.rule.kappa > 0))

    def _fit(self, step: int, problems: Sequence[Problem]) -> list[QFunction]:
        settings, first = self.settings, problems[0]
        features, actions = first.data.states.shape[1], first.baseline.shape[1]
        rngs = [random_stream(seed, "training", settings.dataset_seed) for seed in self.seeds]
        learner = self._learner or Learner(settings, features, actions, rngs, self.device)
        self._learner = learner if step < settings.reports else None
        return learner.fit(problems, until=settings.updates * step / settings.reports)


def _stacks(settings: DqnSettings, seeds: Sequence[int], confirming: bool) -> list[Stack]:
    if settings.dataset:
        log = open_log(Source.of(settings))
        settings = settings.for_log(log.lengths.mean(), len(log.state_names))
        rows, columns = len(log), len(log.state_names) + len(log.action_names)
    else:
        spaces = settings.environment().spaces
        rows, columns = settings.dataset_size, spaces.features + spaces.actions
    device = device_for(settings, len(seeds))
    shares = share_out(seeds, settings, rows, columns, device)
    return [Stack(settings, members, confirming, device) for members in shares]
