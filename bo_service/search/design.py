"""Points that are chosen without a model."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from bo_service.core.history import History
from bo_service.core.space import Params, params_key, value_key
from bo_service.core.statistics import Array
from bo_service.search.encoding import Encoding, Points, middle_of

# A space is searched value by value for an untried point only if it is this small.
MAX_LISTED = 100_000
BLOCK = 32


def generator(history: History) -> np.random.Generator:
    """Seeded by the study and the decision's number. Endings and verdicts are not counted, so
    that a study that is given more budget goes on as if it had never ended."""
    made = len(history.decisions) - history.tally.kinds["end"] - history.tally.kinds["confirm"]
    return np.random.default_rng([history.definition.seed, made])


def asked_for(history: History) -> dict[str, Any] | None:
    """The first of the user's `try_first` configurations that no trial matches yet.

    Parameters that it leaves out get the middle of their range, or their first choice.
    """
    definition = history.definition
    wanted = [*definition.try_first, *definition.search.borrowed]
    if not wanted:
        return None
    middle = {name: middle_of(entry) for name, entry in definition.space.items()}
    done = history.tried
    # Each such decision has taken the first that was untried.
    for given in wanted[history.tally.kinds_since_edit["first"] :]:
        fits = (
            name for name in given if name in middle and definition.space[name].holds(given[name])
        )
        typed = {name: _as_listed(history, name, given[name]) for name in fits}
        params = definition.params_of(middle | typed)
        if params_key(params) not in done:
            return params
    return None


def _as_listed(history: History, name: str, value: Any) -> Any:
    entry = history.definition.space[name]
    return next(
        (point for point in entry.points if value_key(point) == value_key(value)), entry.cast(value)
    )


def sobol_point(history: History) -> Params | None:
    """The next untried point of the study's scrambled Sobol sequence.

    With many parameters nearly every uniform point has some at an extreme, where training seldom
    works. So ranges are sampled from a Beta distribution that narrows as they grow in number.
    """
    from torch.quasirandom import SobolEngine

    engine = SobolEngine(len(history.definition.space), scramble=True, seed=history.definition.seed)
    engine.fast_forward(history.tally.kinds["design"])
    shape = np.clip(1 + (len(history.definition.space) - 2) / 3, 1, 3.5)
    return _first_untried(history, engine.draw(BLOCK).double().numpy(), shape)


def random_point(history: History) -> Params | None:
    return _first_untried(
        history, generator(history).random((BLOCK, len(history.definition.space)))
    )


def grid_point(history: History) -> Params | None:
    """The first combination of the parameters' values that has not been tried."""
    whole = all(entry.size <= MAX_LISTED for entry in history.definition.space.values())
    # Each design has taken the first that was untried.
    rest = _listed(history, history.tally.kinds_since_edit["design"] if whole else 0)
    return next((params for params in rest if params_key(params) not in history.tried), None)


def _first_untried(history: History, units: Array, shape: float = 1.0) -> Params | None:
    """None only where every point of the space has been tried."""
    # Without the trials, an encoding costs the same however long the study is.
    encoding = Encoding(History(history.uid, history.editions[-1:]))
    points = encoding.spread(units)
    if shape != 1:
        from scipy.special import betaincinv

        points = Points(points.places, betaincinv(shape, shape, points.positions))
    points = encoding.settle(points)
    drawn = (encoding.params(points, row) for row in range(len(points)))
    done = history.tried
    untried = (
        params
        for params in itertools.chain(drawn, _listed(history))
        if params_key(params) not in done
    )
    return next(untried, None)


def _listed(history: History, start: int = 0) -> Iterator[Params]:
    definition, rng = history.definition, generator(history)
    lists = []
    for entry in definition.space.values():
        if entry.choices is not None:
            lists.append(entry.choices)
        elif entry.size <= MAX_LISTED:
            low, high = entry.bounds
            lists.append([*entry.points, *range(int(low), int(high) + 1)])
        else:
            lists.append([*entry.points, entry.cast(rng.uniform(*entry.bounds))])
    for values in itertools.islice(itertools.product(*lists), start, start + MAX_LISTED):
        yield definition.params_of(dict(zip(definition.space, values, strict=True)))
