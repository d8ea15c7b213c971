"""Fitting a belief to a history, or building again the one that a decision stored."""

import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from linear_operator.utils.errors import NanError, NotPSDError
from linear_operator.utils.warnings import NumericalWarning

from bo_service.core.formula import Constraint
from bo_service.core.history import History
from bo_service.core.statistics import Array
from bo_service.search.belief import Belief
from bo_service.search.encoding import Encoding
from bo_service.search.failures import Failures
from bo_service.search.kernel import Prior, prior_for
from bo_service.search.observations import Observations, has_failed, observe
from bo_service.search.outliers import without_outliers
from bo_service.search.surface import Quantity, Surface, fit_surface

# A page asks for the winner and for several views of one history, and each needs the same fit.
_recent: deque[Belief] = deque(maxlen=2)


def recent_belief(history: History) -> Belief | None:
    """`believe(history)`, fitted once. Call it within `one_thread`."""
    belief = next((known for known in _recent if known.history is history), None)
    if belief is None and (belief := believe(history)):
        _recent.append(belief)
    return belief


def believe(
    history: History, xi: float = 0.0, stored: Mapping[str, Any] | None = None
) -> Belief | None:
    """None until some run has a score. Each fit starts from the last search decision's."""
    objective = history.definition.objective
    formula, encoding = objective.formula, Encoding(history)
    features, plain = encoding.features(encoding.tried), prior_for(encoding, is_objective=False)
    rows = observe(history, formula, is_objective=True)
    name = f"{'maximize' if formula.sign > 0 else 'minimize'} {formula.text}"
    quantities = [
        Quantity(name, formula.sign, rows, features, prior_for(encoding, is_objective=True))
    ]
    quantities += [_constrained(history, limit, features, plain) for limit in objective.constraints]
    if not all(quantity.rows.results.any() for quantity in quantities):
        return None
    ended = [run for run in history.search_runs if run.state != "running"]
    finishing = np.array([not has_failed(run, formula) for run in ended], dtype=float)
    if not finishing.all():
        quantities.append(
            Quantity("finishing", 1, Observations.of(ended, finishing), features, plain, 0.5)
        )

    earlier = (decision.gp for decision in reversed(history.decisions) if decision.gp)
    last = stored or next(earlier, None)
    known = last["surfaces"] if last and last["inputs"] == encoding.labels else {}
    notes: list[str] = []
    main, *others = (_surface(q, known.get(q.name), bool(stored), notes) for q in quantities)
    failure = None if finishing.all() else Failures(history, others.pop())
    notes += _remarks(history, main)
    return Belief(
        history,
        encoding,
        main,
        tuple(others),
        failure,
        stored["xi"] if stored else xi,
        tuple(notes),
    )


def _constrained(history: History, limit: Constraint, features: Array, prior: Prior) -> Quantity:
    sign = limit.formula.sign
    quantity = Quantity(
        limit.text,
        sign,
        observe(history, limit.formula, False),
        features,
        prior,
        sign * limit.limit,
    )
    rows, edge = quantity.rows, sign * limit.limit
    if rows.values[rows.results].max(initial=-np.inf) != edge or sum(rows.values == edge) < 2:
        return quantity
    # The limit is the best value that there is, as in cost <= 0. No GP can be sure of lying on
    # such an edge, so it models the share of runs that reach it.
    shares = np.where(np.isfinite(rows.values), rows.values >= edge, rows.values)
    return replace(quantity, rows=replace(rows, values=shares), limit=0.5, is_share=True)


def _surface(
    quantity: Quantity, known: Mapping[str, Any] | None, replay: bool, notes: list[str]
) -> Surface:
    results = set(quantity.rows.runs[quantity.rows.results].tolist())
    # What was stored may have come from an import or from another machine, and not fit this GP.
    if known and (
        len(known["hyperparameters"]) != len(quantity.prior.hyperpriors[0])
        or results.issubset(known["set_aside"])
    ):
        known = None
    start = np.array(known["hyperparameters"]) if known else None
    set_aside = results.intersection(known["set_aside"]) if known else set()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NumericalWarning)
        try:
            surface = fit_surface(quantity, start, set_aside, refit=not replay)
            if not replay and quantity.limit is None:
                surface = without_outliers(surface)
        except (FloatingPointError, NanError, NotPSDError) as error:
            notes.append(
                f"the GP for {quantity.name} could not be fitted, so it keeps its prior: {error}"
            )
            surface = fit_surface(quantity, quantity.prior.hyperpriors[0], refit=False)
    if any(warning.category is NumericalWarning for warning in caught):
        notes.append(f"the GP for {quantity.name} needed jitter on its diagonal.")
    return surface


def _remarks(history: History, surface: Surface) -> Iterator[str]:
    values = surface.rows.values[surface.rows.results]
    if len(values) > 2 and values.min() == values.max():
        yield "every run has had the same score, so the search spreads out over the space."
    if surface.warp.is_cut(values).any():
        yield "some scores lie extremely far from the rest, and the GP sees them cut short."
    for number in surface.set_aside:
        run = history.runs[number]
        yield f"a run of trial {run.trial} is far from all around it, and the GP leaves it out."
    if surface.gp.sparse:
        yield "with this many runs the GP is a sparse variational one."
