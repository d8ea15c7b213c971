"""The posterior, trial by trial, on scales that hold still."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.plots.chart import Chart
from bo_service.plots.figure import Figure
from bo_service.plots.layers import Scales, layer_titles, shared_scales
from bo_service.plots.posterior_chart import PosteriorCharts
from bo_service.plots.posterior_data import PosteriorData, posterior_data
from bo_service.plots.slicing import shown_names
from bo_service.search.moments import is_scored, scored_moments

if TYPE_CHECKING:
    from bo_service.search.posterior import Posterior

KEPT_STEPS = 64
GIF_FRAMES = 40
# The scales come from the last step and a few early ones, which are cheap and differ most.
EARLY_STEPS = (3, 5, 9, 20)
# Those that the scales need, and the one in hand. A large study's take many megabytes each.
KEPT_POSTERIORS = len(EARLY_STEPS) + 2


class Player:
    """The steps of one history, over one or two of its parameters."""

    def __init__(
        self,
        history: History,
        params: Sequence[str] | None = None,
        posteriors: Callable[[int], "Posterior"] | None = None,
    ) -> None:
        self.history = history
        self.params = shown_names(history.definition, params)
        objective = history.definition.objective
        self.layers = layer_titles(
            objective.formula.text, bool(objective.maximize), bool(objective.subject_to)
        )
        self._posteriors = posteriors or lru_cache(KEPT_POSTERIORS)(partial(_posterior, history))
        self._data = lru_cache(KEPT_STEPS)(partial(_sliced, self._posteriors, self.params))
        self._scales: dict[str, Scales] = {}
        self._shown: PosteriorCharts | None = None

    def over(self, params: Sequence[str] | None) -> "Player":
        """Other slices of the same GPs, which are not fitted again."""
        return Player(self.history, params, self._posteriors)

    @cached_property
    def _definitions(self) -> dict[int, Definition]:
        moments = scored_moments(self.history).items()
        return {after: then for after, then in moments if then.space.keys() >= set(self.params)}

    @cached_property
    def steps(self) -> list[int]:
        """The numbers of trials after which there is a posterior over these parameters."""
        return list(self._definitions)

    def frame(self, after: int | None = None, layer: str | None = None) -> Figure:
        """One layer, or all of them. A step from before any constraint was set shows its mean in
        place of the chance of meeting them."""
        data = self._data(len(self.history.trials) if after is None else after)
        if layer == "feasible" and layer in self.layers and not data.constraints:
            layer = "mean"
        shown = self._shown
        if shown is None or shown.data is not data:
            shown = self._shown = PosteriorCharts(data, self._scales_of(data.objective))
        return Figure(data, shown.chart(layer))

    def _scales_of(self, objective: str) -> Scales | None:
        """An edit of the objective changes the units, so each objective has its own."""
        if objective not in self._scales:
            definitions = self._definitions.items()
            steps = [n for n, then in definitions if then.objective.formula.text == objective]
            if not steps:
                return None
            chosen = {steps[-1], *(steps[i - 1] for i in EARLY_STEPS if i < len(steps))}
            self._scales[objective] = shared_scales([self._data(n) for n in sorted(chosen)])
        return self._scales[objective]


def spread(steps: Sequence[int], most: int) -> list[int]:
    """Some of the steps, evenly spread, which end with the last."""
    places = np.linspace(len(steps) - 1, 0, min(most, len(steps))).round()
    return [steps[int(place)] for place in places[::-1]]


def _posterior(history: History, after: int | None) -> "Posterior":
    from bo_service.search.posterior import posterior_after

    return posterior_after(history, after)


def _sliced(
    posteriors: Callable[[int], "Posterior"], params: Sequence[str], after: int
) -> PosteriorData:
    return posterior_data(posteriors(after), params)


def why_no_posterior(history: History) -> str | None:
    return None if is_scored(history) else "No trial has a score yet. Run the study first."


def posterior_choices(history: History) -> dict[str, list[str]]:
    player = Player(history)
    params = dict.fromkeys([*player.params, *history.definition.space])
    return {"params": list(params), "layer": list(player.layers)}


def posterior_view(
    history: History,
    after: int | None = None,
    params: Sequence[str] | None = None,
    layer: str | None = None,
) -> Figure:
    """One step on its own scales, which nothing later can change. Its GIF plays up to it."""
    data = posterior_data(_posterior(history, after), params)

    def frames() -> list[Chart]:
        names = [axis.name for axis in data.axes]
        if not history.definition.space.keys() >= set(names):
            raise InputError(f"{history.name}: a GIF needs parameters that are still being tuned.")
        player = Player(history, names)
        steps = spread([step for step in player.steps if step <= data.after], GIF_FRAMES)
        return [player.frame(step, layer).chart for step in steps]

    return Figure(data, PosteriorCharts(data).chart(layer), frames)
