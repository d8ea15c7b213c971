"""A policy for one-hot states."""

from dataclasses import dataclass

from bo_agents.arrays import Floats


@dataclass(frozen=True)
class TablePolicy:
    table: Floats  # cells x actions

    def __call__(self, states: Floats) -> Floats:
        return self.table[states.argmax(axis=1)]
