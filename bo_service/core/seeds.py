"""Seeds for runs. The search and the verdict draw from ranges that do not overlap."""

import hashlib

from bo_service.core.records import Purpose

_RANGE = 10**9
# Coprime with the range, so no seed repeats; large, so that `seed + i` for parallel environments
# does not meet another run's seed.
_STRIDE = 618_033_989


def run_seed(study_seed: int, purpose: Purpose, index: int) -> int:
    """The `index`-th seed for that purpose. All are below 2³¹."""
    start = int.from_bytes(hashlib.sha256(f"{study_seed} {purpose}".encode()).digest()[:8])
    return (start + index * _STRIDE) % _RANGE + (_RANGE if purpose == "confirm" else 0)
