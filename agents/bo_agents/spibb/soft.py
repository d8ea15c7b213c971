"""Soft-SPIBB's policy improvement (Nadjahi, Laroche and Tachet des Combes, 2019), solved exactly.

In each state, maximise Σ π Q subject to Σ e |π − π_b| ≤ ε, where e = 1 / √count. With a price λ on
the constraint the best policy has a closed form, so this linear programme is a search over λ.
"""

import torch
from torch import Tensor

from bo_agents.spibb.bellman import hide_untrusted

# The search meets each corner of the problem at most once, and rarely needs ten steps.
MAX_STEPS = 32
TOLERANCE = 1e-6


def soft_errors(counts: Tensor) -> Tensor:
    """e = 1 / √count; 0 stands for an action never seen, whose probability may not change."""
    return counts.rsqrt().where(counts > 0, 0)


def soft_spibb_policy(q: Tensor, baseline: Tensor, errors: Tensor, epsilon: float) -> Tensor:
    """The best policy within the budget. All three and the result are `... x actions`."""
    seen = errors.sign()
    free, offers = baseline * seen, hide_untrusted(q, seen)

    def best_change(price: Tensor) -> Tensor:
        """Each action gives all its mass to the best receiver, if the gain pays for both errors."""
        charges = price * errors
        level, receiver = (offers - charges).max(-1, keepdim=True)
        given = free * (q + charges < level)
        return (-given).scatter_add_(-1, receiver, given.sum(-1, keepdim=True))

    def cost(change: Tensor) -> Tensor:
        return (errors * change.abs()).sum(-1, keepdim=True)

    # The answer lies between a change that keeps to the budget and one that does not.
    safe, bold = torch.zeros_like(q), best_change(q.new_zeros(()))
    safe_cost, bold_cost = cost(safe), cost(bold)
    searching = bold_cost > epsilon
    slack = TOLERANCE * q.abs().amax(-1, keepdim=True)
    for _ in range(MAX_STEPS):
        # A CUDA graph cannot stop early. The further steps change nothing.
        if q.is_cpu and not searching.any():
            break
        # At this price the two are equally good. If nothing is better, it is the optimal price.
        price = ((bold - safe) * q).sum(-1, keepdim=True) / (bold_cost - safe_cost)
        change = best_change(price)
        spent = cost(change)
        gain = ((change - safe) * q).sum(-1, keepdim=True) - price * (spent - safe_cost)
        searching &= gain > slack
        over = searching & (spent > epsilon)
        within = searching ^ over
        bold, bold_cost = change.where(over, bold), spent.where(over, bold_cost)
        safe, safe_cost = change.where(within, safe), spent.where(within, safe_cost)
    share = ((epsilon - safe_cost) / (bold_cost - safe_cost)).where(bold_cost > epsilon, 1)
    return (baseline + safe.lerp(bold, share)).clamp_(min=0)
