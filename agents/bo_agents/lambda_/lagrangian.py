"""The augmented Lagrangian, which sets the price of cost."""

from bo_agents.lambda_.settings import LambdaSettings

# Early training can cost many times the limit. Uncapped, that would wind the multiplier up.
LARGEST_VIOLATION = 2.0


def price(violation: float, multiplier: float, coefficient: float) -> float:
    """The slope of the penalty ψ(g) = m g + c g² / 2 where m + c g > 0, and −m² / 2c elsewhere."""
    return max(0.0, multiplier + coefficient * violation)


class Lagrangian:
    """The violation's size comes from real episodes, and its gradient from imagined ones.

    A discounted value over a short horizon cannot be compared with a limit on a whole episode's
    cost, but it does say how the policy should change.
    """

    saved = ("multiplier",)

    def __init__(self, settings: LambdaSettings) -> None:
        self.settings, self.multiplier = settings, settings.multiplier

    def step(self, episode_cost: float) -> float:
        """What the actor pays for imagined cost. Moves the multiplier: m ← max(0, m + step · g)."""
        settings = self.settings
        aim = settings.cost_limit * (1 - settings.cost_margin)
        violation = min((episode_cost - aim) / (aim or 1.0), LARGEST_VIOLATION)
        result = price(violation, self.multiplier, settings.penalty)
        self.multiplier = price(violation, self.multiplier, settings.multiplier_step)
        return result
