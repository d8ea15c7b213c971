"""The parts of a page that need the model, for one moment of a study under one objective."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

from bo_service import wording
from bo_service.core.budget import confirm_size
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.plots import VIEWS, Figure, Player, view
from bo_service.plots.page import CONFIG
from bo_service.results import Best, nearest

Json = dict[str, Any]
# The page has its own places for these.
_ELSEWHERE = {"posterior", "run"}


def last_event(history: History) -> int:
    """The last revision that is worth drawing anew. Reports count only while they are all there is
    to see, which is until a run has finished."""
    if not any(run.state == "complete" for run in history.runs):
        return history.revision
    changes = (run.marks[-1][0] for run in history.runs if run.marks)
    decided = history.decisions[-1].revision if history.decisions else 0
    return max(history.editions[-1].revision, decided, max(changes, default=0))


def drawn(figure: Figure, columns: int | None = None) -> Json:
    return {
        "title": figure.chart.title,
        "captions": list(figure.chart.captions),
        "panels": len(figure.chart.panels),
        "plot": figure.plotly(columns),
        "config": CONFIG,
    }


def _outline(history: History, kind: str) -> Json:
    found = VIEWS[kind]
    why_not = found.why_not(history)
    return {
        "kind": kind,
        "title": found.title,
        "why_not": why_not,
        "choices": {} if why_not else found.choices(history),
    }


class Snapshot:
    """Remembers what it has computed, and may be shared between threads."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._best = cache(partial(nearest, history))
        self._outline = cache(partial(_outline, history))
        self._player = lru_cache(8)(Player(history).over)
        self._view = lru_cache(32)(lambda kind, options: view(history, kind, **dict(options)))
        self._choosing = threading.Lock()

    @property
    def best(self) -> Best | None:
        with self._choosing:
            return self._best() if self.history.trials else None

    def answer(self) -> Json:
        best, objective = self.best, self.history.definition.objective.formula.text
        answer: Json = {"headlines": wording.answer_headlines(best), "details": []}
        if best is None:
            return answer
        answer["details"] = list(wording.answer_details(best, objective))
        answer |= {"trial": best.trial, "feasible": best.feasible}
        if verdict := best.verdict:
            answer["verdict"] = {
                "outcome": verdict.outcome,
                "headline": wording.verdict_headline(verdict, best.estimated),
                "details": list(wording.verdict_details(verdict, best.estimated)),
                "columns": wording.VERDICT_COLUMNS,
                "rows": wording.verdict_rows(verdict),
                "caveats": list(wording.verdict_caveats(verdict, best.estimated)),
            }
        elif best.feasible:
            answer["no_verdict"] = f"No verdict: {self._why_no_verdict(best)}."
        return answer

    def views(self) -> list[Json]:
        """Which charts there are, the quick ones first."""
        kinds = (kind for kind in VIEWS if kind not in _ELSEWHERE)
        return [self._outline(kind) for kind in sorted(kinds, key=lambda k: VIEWS[k].needs_gp)]

    def view(self, kind: str, columns: int | None, options: Json) -> Json:
        offered = self._outline(kind)["choices"] if kind in VIEWS.keys() - _ELSEWHERE else {}
        for name, value in options.items():
            if value not in offered.get(name, ()):
                raise InputError(f"{name}: the {kind} view does not offer {value!r}.")
        if kind == "curves" and self.best:
            options = {"trial": self.best.trial} | options
        return drawn(self._view(kind, tuple(sorted(options.items()))), columns)

    def player(self, params: Sequence[str] | None = None) -> Json:
        player = self._player(tuple(params or ()))
        return {
            "steps": player.steps,
            "params": player.params,
            "layers": player.layers,
            "names": list(self.history.definition.space),
        }

    def frame(self, params: Sequence[str], after: int, layer: str | None = None) -> Json:
        """All layers lie side by side, so that they fit on a screen with their controls."""
        figure = self._player(tuple(params)).frame(after, layer)
        found = drawn(figure, len(figure.chart.panels))
        return found | {"title": found["title"].removeprefix(f"{self.history.name}: ")}

    def _why_no_verdict(self, best: Best) -> str:
        history = self.history
        if runs := history.confirm_runs(best.trial):
            ended = sum(run.state != "running" for run in runs)
            return f"{ended} of its {len(runs)} runs on fresh seeds have ended"
        if history.editions[-1].revision <= history.revision and confirm_size(history):
            return "when the search ends, its winner is trained on fresh seeds"
        return "this trial has not been trained on fresh seeds"
