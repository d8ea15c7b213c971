"""Train seeds side by side: report, checkpoint, and go on from a checkpoint."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import zip_longest
from pathlib import Path

import torch

from bo_agents.devices import choose
from bo_agents.graphs import occupying
from bo_agents.lambda_ import checkpoint
from bo_agents.lambda_.learner import Learner
from bo_agents.lambda_.policy import Controller
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.policies.files import write_policy
from bo_agents.threads import map_on_cores

Report = dict[str, float]
FLEET = "fleet."
# Fewer do not pay for starting CUDA and recording the graphs.
GPU_UPDATES = 200
log = logging.getLogger(__name__)


def train(
    settings: LambdaSettings, seeds: Sequence[int], folders: Sequence[Path] | None = None
) -> Iterator[list[Report]]:
    """With `folders`, each seed keeps a checkpoint in its own, and leaves its policy there."""
    with ExitStack() as stack:
        runs = [
            stack.enter_context(closing(Run(settings, seed, folder)))
            for seed, folder in zip_longest(seeds, folders or ())
        ]
        for number in range(1, settings.reports + 1):
            yield map_on_cores(partial(Run.report, number=number), runs)
    for folder in folders or ():
        for path in checkpoint.newest_first(folder):
            path.unlink(missing_ok=True)


def trained_policy(settings: LambdaSettings, seed: int) -> Controller:
    """The policy whose result `train(settings, [seed])` reports."""

    device = device_for(settings)

    @torch.inference_mode(False)
    def learn(seed: int) -> Controller:
        with occupying(device), closing(Learner(settings, seed, device)) as learner:
            learner.train_until(1.0)
            return Controller(learner.policy)

    return map_on_cores(learn, [seed])[0]


def device_for(settings: LambdaSettings) -> str:
    # Safety-Gymnasium takes far longer than small updates, and seeds take turns on a GPU.
    small = not settings.images and settings.preset != "paper"
    waits = small and settings.env.startswith("Safety")
    return choose(settings.device, gpu_is_faster=settings.updates >= GPU_UPDATES and not waits)


class Run:
    def __init__(self, settings: LambdaSettings, seed: int, folder: Path | None) -> None:
        self.settings, self.seed, self.folder = settings, seed, folder
        self.device = device_for(settings)
        self._origin = {
            "settings": settings.model_dump(mode="json", exclude={"device"}),
            "seed": seed,
        }
        self._learner: Learner | None = None
        self._reports: list[Report] = []

    @torch.inference_mode(False)
    def report(self, number: int) -> Report:
        """Train up to that report, counted from 1, unless the checkpoint already holds it."""
        with occupying(self.device):
            if self._learner is None:
                self._learner = self._resumed() or Learner(self.settings, self.seed, self.device)
            if number > len(self._reports):
                self._advance(self._learner, number)
        return self._reports[number - 1]

    def close(self) -> None:
        if self._learner:
            self._learner.close()

    def _advance(self, learner: Learner, number: int) -> None:
        last = number == self.settings.reports
        learner.train_until(number / self.settings.reports)
        episodes = math.ceil(self.settings.evaluation_episodes / (1 if last else 3))
        self._reports.append(learner.report(episodes))
        if self.folder and last:
            write_policy(Controller(learner.policy), self.folder / "policy", self._origin)
        if self.folder:
            fleet = learner.collector.fleet.state() or {}
            arrays = checkpoint.gather(learner) | {FLEET + k: v for k, v in fleet.items()}
            facts = {"origin": self._origin, "reports": self._reports}
            checkpoint.write(self.folder, number, arrays, facts)

    def _resumed(self) -> Learner | None:
        for path in checkpoint.newest_first(self.folder) if self.folder else ():
            try:
                arrays, facts = checkpoint.read(path)
            except checkpoint.DamagedError as error:
                log.warning("%s is damaged (%s), so its steps are trained again.", path, error)
                continue
            if facts["origin"] != self._origin:
                log.warning("%s has other settings or another seed, and is not used.", path)
                continue
            self._reports = facts["reports"]
            fleet = {k.removeprefix(FLEET): v for k, v in arrays.items() if k.startswith(FLEET)}
            learner = Learner(self.settings, self.seed, self.device, restarts=len(self._reports))
            checkpoint.restore(learner, arrays)
            learner.collector.resume(fleet)
            return learner
        return None
