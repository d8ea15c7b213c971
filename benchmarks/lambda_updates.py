"""The lambda agent's update by itself, as it is in the middle of a run."""

import time
from contextlib import closing, contextmanager

import torch

from bo_agents.graphs import occupying
from bo_agents.lambda_.learner import Learner
from bo_agents.lambda_.settings import LambdaSettings
from bo_agents.lambda_.soap import BASIS_EVERY


@contextmanager
def under_way(params, device="cpu"):
    """A learner past the optimiser's first steps, in which it renews its bases more often."""
    settings = LambdaSettings(**params, model_updates=0, warm_up_steps=2000)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with occupying(device), closing(Learner(settings, 0, device)) as learner:
        learner.train_until(0)
        model, behaviour = learner.model, learner.behaviour
        model.swag.observe(model.swag.mean)
        for soap in (model.optimiser, behaviour.actor_optimiser, behaviour.critic_optimiser):
            soap.steps = BASIS_EVERY + 1
        learner.update()
        yield learner


def update_seconds(params, device="cpu", count=BASIS_EVERY):
    wait = torch.get_device_module(device).synchronize
    with under_way(params, device) as learner:
        wait()
        began = time.perf_counter()
        for _ in range(count):
            learner.update()
        wait()
        return (time.perf_counter() - began) / count
