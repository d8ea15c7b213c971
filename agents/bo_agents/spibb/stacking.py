"""Where a call's seeds train, and which of them train together."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from bo_agents.devices import choose
from bo_agents.spibb.learner import ROWS_AT_ONCE
from bo_agents.spibb.settings import DqnSettings


class Limits(NamedTuple):
    seeds: int
    activations: int
    data: int
    """Rows times features and actions."""
    multiple: int
    """The number of stacks is a multiple of this, so that cores finish together."""


# A core's activations should stay in its cache. A GPU needs large stacks.
LIMITS = {"cpu": Limits(8, 2**18, 2**23, 2), "cuda": Limits(512, 2**24, 2**26, 1)}
# In the updates of one seed at the default sizes: those that pay for starting CUDA.
GPU_UPDATES = 8000
DEFAULT_PRODUCTS = 192 * 64 * 64


def device_for(settings: DqnSettings, seeds: int) -> str:
    sizes = settings.hidden_sizes
    products = settings.batch_size * sum(a * b for a, b in pairwise(sizes))
    work = seeds * settings.updates * max(1, products / DEFAULT_PRODUCTS)
    return choose(settings.device, gpu_is_faster=work >= GPU_UPDATES)


def share_out(
    seeds: Sequence[int], settings: DqnSettings, rows: int, columns: int, device: str
) -> list[list[int]]:
    """Nearly equal stacks, for seeds that each have data of that size.

    The number of cores plays no part, because a stack's size can change its rounding.
    """
    limits = LIMITS[device]
    activations = sum(settings.hidden_sizes) * settings.batch_size
    data = max(rows, ROWS_AT_ONCE) * columns
    most = max(1, min(limits.seeds, limits.activations // activations, limits.data // data))
    count = min(len(seeds), limits.multiple * math.ceil(len(seeds) / (limits.multiple * most)))
    edges = [len(seeds) * index // max(1, count) for index in range(count + 1)]
    return [list(seeds[first:last]) for first, last in pairwise(edges)]
