"""Train many seeds: share them among stacks, run the stacks on the cores, and report."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from bo_agents.datasets.experience import Experience, Report, random_stream
from bo_agents.offline.experience import LogExperience
from bo_agents.offline.files import Source, open_log
from bo_agents.policies.actor import Actor
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.variants import ConstrainedPolicy, Rule, problem
from bo_agents.threads import map_on_cores

# Limits on one stack: its activations should stay in the core's cache, and its data in memory.
STACK_SEEDS = 8
STACK_ACTIVATIONS = 2**18
STACK_ROWS = 400_000


def train(
    settings: DqnSettings, seeds: Sequence[int], confirming: bool = False
) -> Iterator[list[Report]]:
    stacks = [Stack(settings, members, confirming) for members in share_out(seeds, settings)]
    for step in range(1, settings.reports + 1):
        results = map_on_cores(partial(Stack.report, step=step), stacks)
        yield [report for reports in results for report in reports]


def trained_policy(settings: DqnSettings, seed: int) -> Actor:
    """The policy whose result `train(settings, [seed], confirming=True)` reports."""
    [[(member, policy)]] = map_on_cores(Stack(settings, [seed], True).advance, [settings.reports])
    # A diverged network raises here, and not in the hands of its user.
    policy(member.data.states[:1])
    return member.actor(policy)


def share_out(seeds: Sequence[int], settings: DqnSettings) -> list[list[int]]:
    """An even number of nearly equal stacks.

    The number of cores plays no part, because a stack's size can change its rounding.
    """
    if not len(seeds):
        return []
    activations = sum(settings.hidden_sizes) * settings.batch_size
    rows = len(open_log(Source.of(settings))) if settings.dataset else settings.dataset_size
    most = min(STACK_SEEDS, STACK_ACTIVATIONS // activations, STACK_ROWS // rows)
    count = min(len(seeds), 2 * math.ceil(len(seeds) / (2 * max(1, most))))
    edges = [len(seeds) * index // count for index in range(count + 1)]
    return [list(seeds[first:last]) for first, last in pairwise(edges)]


class Stack:
    """Seeds that train together. Between reports it keeps their networks but not their data."""

    def __init__(self, settings: DqnSettings, seeds: Sequence[int], confirming: bool) -> None:
        if settings.dataset:
            log = open_log(Source.of(settings))
            settings = settings.for_log(log.lengths.mean(), len(log.state_names))
        self.settings, self.seeds, self.confirming = settings, seeds, confirming
        self._learner: Learner | None = None

    def report(self, step: int) -> list[Report]:
        return [member.report(policy) for member, policy in self.advance(step)]

    def advance(self, step: int) -> list[tuple[Experience | LogExperience, ConstrainedPolicy]]:
        """Train up to report `step`, counted from 1."""
        settings, rule = self.settings, Rule.of(self.settings)
        members = [
            LogExperience(settings, self.confirming)
            if settings.dataset
            else Experience(settings, seed)
            for seed in self.seeds
        ]
        evidence = [member.evidence(rule.constrains, rule.kappa > 0) for member in members]
        spaces = members[0].spaces
        rngs = [random_stream(seed, "training", settings.dataset_seed) for seed in self.seeds]
        learner = self._learner or Learner(settings, spaces.features, spaces.actions, rngs)
        problems = [problem(settings, each) for each in evidence]
        networks = learner.fit(problems, until=settings.updates * step / settings.reports)
        self._learner = learner if step < settings.reports else None
        return [
            (m, ConstrainedPolicy(q, rule, m.baseline, m.counts if rule.constrains else None))
            for m, q in zip(members, networks, strict=True)
        ]
