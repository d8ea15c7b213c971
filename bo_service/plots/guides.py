"""The lines and markers that the views of raw runs share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bo_service.core.history import History
from bo_service.plots.chart import INK, VERMILION, Limits, Line, Markers, Symbol
from bo_service.plots.limits import within
from bo_service.plots.wording import trial_text

OFF_SCALE = "Values far off the scale lie on the panel's edge."
# A trial's number, its place across and up, and how it did in words.
Spot = tuple[int, float, float, str]


@dataclass(frozen=True)
class Levels:
    """What a metric is held against. `limits` has each constraint's text and its limit."""

    limits: Sequence[tuple[str, float]]
    baseline: float | None

    @property
    def values(self) -> list[float]:
        own = [] if self.baseline is None else [self.baseline]
        return own + [limit for _, limit in self.limits]

    def lines(self, ends: Limits, upright: bool = False) -> Iterator[Line]:
        """Each across the panel, between those `ends`."""
        own = [] if self.baseline is None else [("baseline", self.baseline, INK)]
        limits = [(f"limit: {text}", limit, VERMILION) for text, limit in self.limits]
        for name, value, colour in (*own, *limits):
            along, level = np.array(ends), np.full(2, value)
            x, y = (level, along) if upright else (along, level)
            yield Line(name, x, y, colour, dashed=True)


def trial_markers(
    history: History, groups: Sequence[tuple[str, Symbol, Sequence[Spot]]], x: Limits, y: Limits
) -> Iterator[Markers]:
    """Each group has a label and a symbol. One that is empty is left out."""
    for label, symbol, spots in groups:
        if spots:
            trials, across, up, outcomes = zip(*spots, strict=True)
            params = (history.definition.params_of(history.trials[n].values) for n in trials)
            names = list(map(trial_text, trials, outcomes, params))
            yield Markers(label, within(across, x), within(up, y), symbol, names, trials)
