"""CPU seconds for one SPIBB-DQN policy: ours, beside the authors' recipe as a plain PyTorch loop.

Ours pays for its dataset, its counts, and 1,000 episodes each of the policy and the baseline, with
an empty cache. The plain loop pays for its updates alone. Neither pays for imports.
"""

import copy
import importlib
import os
import statistics
import time
from itertools import pairwise

import torch
from torch import nn

from bo_agents.datasets.experience import CACHE, Experience
from bo_agents.spibb import SPIBB_DQN
from bo_agents.task import DataSettings

DATASET_SIZE, N_WEDGE, DISCOUNT = 10_000, 5, 0.9
PASSES, BATCH, TARGET_PERIOD = 500, 32, 11
WARM_UP_UPDATES, TIMED_UPDATES = 100, 2000


def authors_network() -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise([4, 32, 128, 32, 9]):
        linear = nn.Linear(inputs, outputs)
        nn.init.kaiming_uniform_(linear.weight)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def plain_seconds_per_update() -> float:
    """Double DQN on SPIBB's target, with a summed Huber loss and RMSprop."""
    experience = Experience(DataSettings(dataset_size=DATASET_SIZE), seed=0)
    data, evidence = experience.data, experience.evidence(next_counts=True, taken_counts=False)
    arrays = (data.states, data.actions, data.rewards, data.next_states, ~data.terminated)
    arrays += (evidence.next_baseline, evidence.next_counts >= N_WEDGE)
    columns = [torch.from_numpy(array).contiguous() for array in arrays]
    network = authors_network()
    target = copy.deepcopy(network)
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.01, alpha=0.95, eps=1e-7)

    def update(number: int) -> None:
        rows = torch.randint(DATASET_SIZE, (BATCH,))
        states, actions, rewards, after, going, baseline, trusted = (c[rows] for c in columns)
        with torch.no_grad():
            q = target(after)
            best = network(after).masked_fill(~trusted, -torch.inf).argmax(1, keepdim=True)
            value = (baseline * ~trusted * q).sum(1)
            value += (baseline * trusted).sum(1) * q.gather(1, best)[:, 0]
        predicted = network(states).gather(1, actions[:, None])[:, 0]
        wanted = rewards + DISCOUNT * going * value
        optimiser.zero_grad()
        nn.functional.huber_loss(predicted, wanted, reduction="sum").backward()
        optimiser.step()
        if number % TARGET_PERIOD == 0:
            target.load_state_dict(network.state_dict())

    for number in range(WARM_UP_UPDATES):
        update(number)
    start = time.process_time()
    for number in range(TIMED_UPDATES):
        update(number)
    return (time.process_time() - start) / TIMED_UPDATES


def our_cost(calls: int, seeds: int) -> tuple[float, float]:
    """CPU seconds per policy, and the policies' mean reward."""
    CACHE.clear()
    params = {"dataset_size": DATASET_SIZE, "n_wedge": N_WEDGE, "evaluation_episodes": 1000}
    rewards = []
    start = time.process_time()
    for first in range(0, calls * seeds, seeds):
        *_, reports = SPIBB_DQN.train(params, range(first, first + seeds))
        rewards += [report["reward"] for report in reports]
    return (time.process_time() - start) / len(rewards), statistics.mean(rewards)


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    importlib.import_module(SPIBB_DQN.module)

    per_update = plain_seconds_per_update()
    updates = PASSES * DATASET_SIZE // BATCH
    plain = per_update * updates
    print(f"Plain loop: {per_update * 1e6:.0f} µs an update x {updates:,} updates = {plain:.1f} s")
    for name, calls, seeds in (("one seed a call", 10, 1), ("10 seeds in one call", 1, 10)):
        seconds, reward = our_cost(calls, seeds)
        print(
            f"Ours, {name}: {seconds:.3f} s a policy, {plain / seconds:.0f} times less CPU;"
            f" mean reward {reward:.2f}"
        )


if __name__ == "__main__":
    main()
