"""All that the training loop knows of a task. It needs no simulator."""

from dataclasses import dataclass

from bo_agents.arrays import Floats
from bo_agents.datasets.transitions import Transitions


@dataclass(frozen=True)
class Evidence:
    data: Transitions
    next_baseline: Floats
    """π_b(· | x′), `rows x actions`."""
    next_counts: Floats | None = None
    """Ñ(x′, ·), `rows x actions`, for the two kinds of SPIBB."""
    taken_counts: Floats | None = None
    """Ñ(x, a) of each logged pair, for RaMDP."""
