"""Which trial another seed would tell most about."""

import math

import torch
from botorch.utils.sampling import draw_sobol_normal_samples
from torch import Tensor
from torch.special import log_ndtr

from bo_service.search.belief import VERY_PROBABLY, Belief
from bo_service.search.surface import Surface

CONTENDERS = 16
SAMPLES = 64
# One run seldom changes the winner, so a trial is valued by what a few more would show.
LOOK_AHEAD = 3


def best_contender(belief: Belief) -> tuple[int, float] | None:
    """A trial, and how much better the winner is expected to be after more of its seeds.

    This is the knowledge gradient (Frazier, Powell and Dayanik 2009) over the leading trials.
    """
    if not belief.finishers:
        return None
    mean, sd, log_chance = belief.standings
    worthless = float(mean.min()) - 1
    safe = log_chance >= math.log(VERY_PROBABLY)
    hope = (mean + 2 * sd - worthless).log() + (log_chance - math.log(0.3)).clamp_max(0)
    leaders = {
        *hope.argsort(descending=True, stable=True)[:CONTENDERS].tolist(),
        int(mean.masked_fill(~safe, -math.inf).argmax()),
    }
    trials = [belief.finishers[i] for i in sorted(leaders)]
    features = belief.tried[trials]
    draws = draw_sobol_normal_samples(
        1 + len(belief.constraints), SAMPLES // 2, dtype=torch.float64, seed=0
    )
    draws = torch.cat([draws, -draws]).T

    values, _ = _after_more_seeds(belief.objective, features, draws[0])
    chances = torch.zeros_like(values)
    for surface, draw in zip(belief.constraints, draws[1:], strict=True):
        means, deviations = _after_more_seeds(surface, features, draw)
        chances += log_ndtr((means - surface.threshold) / deviations)
    winners = values.masked_fill(chances < math.log(VERY_PROBABLY), worthless).amax(0).mean(-1)
    gains = winners - float(mean.masked_fill(~safe, worthless).max())
    best = int((gains + 1e-9 * hope[sorted(leaders)]).argmax())
    return trials[best], float(gains[best])


def _after_more_seeds(surface: Surface, features: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
    """Posterior means and deviations, as `trials x trial that is run x draws`."""
    mean, covariance = surface.gp.joint(features)
    variance = covariance.diagonal().clamp_min(0)
    shifts = covariance / (variance + surface.gp.kernel.final_noise / LOOK_AHEAD).sqrt()
    left = (variance[:, None] - shifts.square()).clamp_min(1e-12).sqrt()
    return mean[:, None, None] + shifts[:, :, None] * draws, left[:, :, None]
