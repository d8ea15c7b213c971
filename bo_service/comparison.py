"""One study under several engines, at an equal budget of runs."""

import math
import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from bo_service.core.budget import spending
from bo_service.core.definition import Definition, Objective, Search
from bo_service.core.errors import InputError, suggest
from bo_service.core.history import History
from bo_service.core.reading import read_dict, read_file
from bo_service.core.records import Edition
from bo_service.opening import Source
from bo_service.plots import Figure
from bo_service.plots.best_so_far import MEANING, Step, best_at, best_so_far, best_so_far_panel
from bo_service.plots.chart import Chart
from bo_service.study import Study
from bo_service.trainers.inline import TrainFunction
from bo_service.trainers.selection import check_own, make_trainer

ENGINES: tuple[str, ...] = get_args(Search.model_fields["engine"].annotation)
DEFAULT_ENGINES = ("botorch", "random", "spsa")
MAX_REPEATS = 1000


@dataclass(frozen=True)
class Repeat:
    """One stored study. `best` is its best so far at the end of the budget, and `estimate` our
    model's estimate for its winner; each is None where nothing is feasible."""

    study: str
    runs: float
    best: float | None
    estimate: float | None
    steps: list[Step]


@dataclass(frozen=True)
class Spread:
    """A mean and its standard error, over the `count` repeats that have a value."""

    mean: float | None
    error: float | None
    count: int


@dataclass(frozen=True)
class Standing:
    engine: str
    best: Spread
    estimate: Spread
    repeats: list[Repeat]


@dataclass(frozen=True)
class Comparison:
    """`runs` is each study's budget, and `objective` is written as in a study file."""

    name: str
    objective: dict[str, Any]
    runs: float
    engines: list[Standing]

    def plot(self) -> Figure:
        """Best so far against runs spent."""
        count = len(self.engines[0].repeats)
        spread = (
            f"Lines are means over {count} repeats, drawn where all have a best; "
            "bands run from the worst repeat to the best."
            if count > 1
            else "One repeat each: differences may be luck."
        )
        groups = {s.engine: [repeat.steps for repeat in s.repeats] for s in self.engines}
        panel = best_so_far_panel(Objective(**self.objective), self.runs, groups)
        title = f"{self.name}: engines compared at {self.runs:g} runs each"
        return Figure(self, Chart(title, [MEANING, spread], [panel]))


def compare(
    definition: Source,
    engines: Sequence[str] = DEFAULT_ENGINES,
    repeats: int = 3,
    store: str | os.PathLike[str] | None = None,
    train: TrainFunction | None = None,
    progress: Callable[[Repeat], None] | None = None,
) -> Comparison:
    """Run, or carry on, the studies `NAME.ENGINE.REPEAT`. `definition` is a file or a dict.

    Repeat `i` has the definition's seed plus `i` under every engine.
    """
    if isinstance(definition, Mapping):
        original = read_dict(definition, "the definition")
    else:
        original = read_file(Path(definition))
    found: dict[str, list[Repeat]] = {engine: [] for engine in engines}
    _check(original, list(found), repeats)
    if train is None and original.trainer:
        check_own(original, original.name)
    else:
        make_trainer(original, train).close()
    runs, budget = _equal_budget(original)
    written = original.written()
    # Repeat by repeat, so that an interrupted comparison has treated the engines alike.
    for number in range(repeats):
        for engine, done in found.items():
            own = {
                "name": f"{original.name}.{engine}.{number}",
                "seed": original.seed + number,
                "budget": budget,
                "search": written.get("search", {}) | {"engine": engine},
            }
            done.append(_run(Study.open(written | own, store), train, runs))
            if progress:
                progress(done[-1])
    standings = [
        Standing(engine, _spread([r.best for r in done]), _spread([r.estimate for r in done]), done)
        for engine, done in found.items()
    ]
    return Comparison(original.name, written["objective"], runs, standings)


def _check(definition: Definition, engines: Sequence[str], repeats: int) -> None:
    if not engines:
        raise InputError(f"engines: none is named. Choose among {', '.join(ENGINES)}.")
    for engine in engines:
        if engine not in ENGINES:
            raise InputError(f"engines: there is no engine {engine}. {suggest(engine, ENGINES)}")
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats: {repeats} is not allowed. Choose from 1 to {MAX_REPEATS}.")
    if "ax" in engines:
        from bo_service.search.ax_engine import to_ax

        # A missing Ax should be heard of before the other engines have spent their runs.
        to_ax(_unstarted(definition))


def _equal_budget(definition: Definition) -> tuple[float, dict[str, Any]]:
    runs = spending(_unstarted(definition)).horizon
    if math.isinf(runs):
        raise InputError(
            f"{definition.name}: [budget] engines are compared at an equal number of runs, "
            "which minutes cannot give. Set runs or trials."
        )
    budget = definition.written()["budget"] | {"minutes": None, "confirm": 0}
    # Without fixed seeds, engines spend different numbers of runs on a trial.
    return runs, budget if definition.seeds else budget | {"trials": None, "runs": int(runs)}


def _unstarted(definition: Definition) -> History:
    return History("", (Edition(0, definition, 0.0),))


def _run(study: Study, train: TrainFunction | None, runs: float) -> Repeat:
    winner, history = study.run(train), study.history
    steps = best_so_far(history)
    best = float(best_at(steps, np.array(runs)))
    return Repeat(
        study.name,
        spending(history).runs,
        best if math.isfinite(best) else None,
        winner.estimate if winner else None,
        steps,
    )


def _spread(values: Sequence[float | None]) -> Spread:
    known = [value for value in values if value is not None]
    error = statistics.stdev(known) / math.sqrt(len(known)) if len(known) > 1 else None
    return Spread(statistics.mean(known) if known else None, error, len(known))
