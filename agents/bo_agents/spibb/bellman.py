"""The equations of Laroche and Tachet des Combes, "SPIBB-DQN" (2019), section 2.

`trusted` is 1 for an action whose pseudo-count reaches N∧ and 0 for one in the bootstrapped set 𝔅.
"""

import torch
from torch import Tensor


def hide_untrusted(q: Tensor, trusted: Tensor) -> Tensor:
    # Finite, so that a state with no trusted action gives 0 × this = 0 below, and not NaN.
    return torch.add(q, trusted - 1, alpha=1e30)


def spibb_policy(q: Tensor, baseline: Tensor, trusted: Tensor) -> Tensor:
    """Keep the baseline on rarely seen actions; give the rest of its mass to the best trusted one.

    All three and the result are `... x actions`.
    """
    free = baseline * trusted
    best = hide_untrusted(q, trusted).argmax(-1, keepdim=True)
    return (baseline - free).scatter_add(-1, best, free.sum(-1, keepdim=True))


def spibb_value(q: Tensor, baseline: Tensor, trusted: Tensor) -> Tensor:
    """Σ_{a ∈ 𝔅} π_b(a) Q(a) + (Σ_{a ∉ 𝔅} π_b(a)) max_{a ∉ 𝔅} Q(a): the value of `spibb_policy`.

    All three are `... x actions`; the result is `...`. It needs no argmax, which is slow.
    """
    free = baseline * trusted
    return ((baseline - free) * q).sum(-1) + free.sum(-1) * hide_untrusted(q, trusted).amax(-1)


def bellman_target(rewards: Tensor, discounts: Tensor, values: Tensor) -> Tensor:
    """y = r + γ V(x′), where `discounts` is γ, or 0 where the episode terminated. All are `...`."""
    return torch.addcmul(rewards, discounts, values)


def ramdp_rewards(rewards: Tensor, counts: Tensor, kappa: float) -> Tensor:
    """r − κ / √Ñ(x, a). A logged pair counts itself, so Ñ ≥ 1."""
    return rewards - kappa / counts.sqrt()
