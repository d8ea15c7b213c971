"""How near each agent's updates come to one core's fastest float32 matrix product."""

import time
import timeit
from functools import partial

import numpy as np
import torch
from harness import print_table
from lambda_updates import under_way
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from bo_agents.datasets.experience import Experience
from bo_agents.lambda_.soap import BASIS_EVERY
from bo_agents.spibb import SPIBB_DQN
from bo_agents.spibb.learner import Learner
from bo_agents.spibb.variants import problem

SIDES = (128, 256, 512, 1024)
# Torch counts only the form that makes a new tensor.
IN_PLACE = {torch.ops.aten.addmm_: lambda _, left, right, **__: 2 * left.numel() * right[1]}


def peak(convert):
    """Operations a second, at the best of several sizes."""
    rates = []
    for side in SIDES:
        square = convert(np.random.default_rng(0).random((side, side), np.float32))
        product = partial(square.__matmul__, square * 2)
        rates.append(2 * side**3 / min(timeit.repeat(product, number=1, repeat=30)))
    return max(rates)


def row(name, work, updates, best):
    """Only the operations of matrix products count, but the time is the whole update's."""
    with FlopCounterMode(display=False, custom_mapping=IN_PLACE) as counter:
        work()
    operations = counter.get_total_flops() / updates
    seconds = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3)) / updates
    rate = operations / seconds
    figures = f"{operations / 1e6:.1f}", f"{seconds * 1e3:.3g}", f"{rate / 1e9:.0f}"
    return [name, *figures, f"{rate / best:.0%}"]


def spibb_row(seeds, best):
    settings = SPIBB_DQN.settings()
    first = problem(settings, Experience(settings, 0).evidence(True, False))
    features, actions = first.data.states.shape[1], first.baseline.shape[1]

    def fit():
        rngs = [np.random.default_rng(seed) for seed in range(seeds)]
        Learner(settings, features, actions, rngs).fit([first] * seeds, settings.updates)

    return row(f"spibb-dqn, a stack of {seeds}", fit, seeds * settings.updates, best)


def lambda_row(name, params, best):
    with under_way(params) as learner:
        return row(name, lambda: [learner.update() for _ in range(BASIS_EVERY)], BASIS_EVERY, best)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    threadpool_limits(1)
    peaks = {"torch": peak(torch.from_numpy), "NumPy": peak(np.asarray)}
    print(", ".join(f"{name}'s peak is {rate / 1e9:.0f} GFLOP/s" for name, rate in peaks.items()))
    fastest = max(peaks.values())
    rows = [spibb_row(seeds, fastest) for seeds in (1, 10)]
    rows += [lambda_row("lambda", {}, fastest), lambda_row("images", {"images": True}, fastest)]
    print_table(["agent", "MFLOP an update", "ms", "GFLOP/s", "of the peak"], rows)
