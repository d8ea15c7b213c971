"""Train many seeds: share them among stacks, run the stacks on the cores, and report."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from bo_agents.envs.episodes import Policy
from bo_agents.spibb.experience import Experience, random_stream
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.replay import Replay
from bo_agents.spibb.settings import DqnSettings
from bo_agents.spibb.variants import acting_policy, problem
from bo_agents.threads import map_on_cores

Report = dict[str, float]

# Limits on one stack: its activations should stay in the core's cache, and its data in memory.
STACK_SEEDS = 8
STACK_ACTIVATIONS = 2**18
STACK_ROWS = 400_000


def train(settings: DqnSettings, seeds: Sequence[int]) -> Iterator[list[Report]]:
    stacks = [Stack(settings, members) for members in share_out(seeds, settings)]
    for step in range(1, settings.reports + 1):
        results = map_on_cores(partial(Stack.advance, step=step), stacks)
        yield [report for reports in results for report in reports]


def share_out(seeds: Sequence[int], settings: DqnSettings) -> list[list[int]]:
    """An even number of nearly equal stacks.

    The number of cores plays no part, because a stack's size can change its rounding.
    """
    if not len(seeds):
        return []
    activations = settings.width * settings.depth * settings.batch_size
    most = min(STACK_SEEDS, STACK_ACTIVATIONS // activations, STACK_ROWS // settings.dataset_size)
    count = min(len(seeds), 2 * math.ceil(len(seeds) / (2 * max(1, most))))
    edges = [len(seeds) * index // count for index in range(count + 1)]
    return [list(seeds[first:last]) for first, last in pairwise(edges)]


class Stack:
    """Seeds that train together. Between reports it keeps their networks but not their data."""

    def __init__(self, settings: DqnSettings, seeds: Sequence[int]) -> None:
        self.settings, self.seeds = settings, seeds
        self._learner: Learner | None = None

    def advance(self, step: int) -> list[Report]:
        """Train up to report `step`, counted from 1, and evaluate."""
        settings = self.settings
        members = [Experience(settings.env, settings.dataset_size, seed) for seed in self.seeds]
        problems = [problem(settings, member) for member in members]
        learner = self._learner or Learner(
            settings,
            features=members[0].data.states.shape[1],
            actions=members[0].env.actions,
            rngs=[random_stream(seed, "training") for seed in self.seeds],
        )
        replay = Replay(problems, settings.discount)
        while learner.updates < settings.updates * step / settings.reports:
            learner.train_round(replay)
        self._learner = learner if step < settings.reports else None

        reports = []
        for index, member in enumerate(members):
            q = learner.q_function(index, problems[index].units)
            policy = acting_policy(settings, member, q)
            reports.append(_report(member, policy, settings.evaluation_episodes))
        return reports


def _report(experience: Experience, policy: Policy, episodes: int) -> Report:
    baseline = experience.baseline_reward(episodes)
    try:
        reward = experience.evaluate(policy, episodes)
    except FloatingPointError:
        reward = math.nan
    return {"reward": reward, "baseline_reward": baseline, "improvement": reward - baseline}
