"""What the search believed after a number of trials, in the user's units."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from bo_service.core.budget import spending
from bo_service.core.errors import InputError
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.core.space import Params
from bo_service.core.statistics import Array
from bo_service.search.belief import Belief
from bo_service.search.believing import believe, recent_belief
from bo_service.search.choice import choose, winner
from bo_service.search.encoding import OFF, Points
from bo_service.search.inspection import InspectedGP
from bo_service.search.moments import is_rescored, moment_after
from bo_service.search.plan import xi_now
from bo_service.search.surface import Surface
from bo_service.search.threads import one_thread


@dataclass(frozen=True)
class Prediction:
    """One entry a point. `improvement` is the Expected Improvement that the search maximises,
    weighted by the chances of meeting the constraints and of finishing."""

    mean: Array
    sd: Array
    improvement: Array
    feasible: Array | None


@dataclass(frozen=True)
class Posterior:
    """`history` is the study as it then was. `decision` is the one that made the next trial, if
    any has; `proposed` says whether this GP made that decision, or was fitted only to be shown."""

    after: int
    history: History
    decision: Decision | None
    proposed: bool
    rescored: bool
    belief: Belief
    leader: int | None

    def predict(self, rows: Sequence[Params]) -> Prediction:
        encoding = self.belief.encoding
        return self._at(encoding.settle(encoding.locate(rows)))

    def over_grid(
        self, held: Params, sides: Mapping[str, Sequence[Params]]
    ) -> tuple[Prediction, set[str]]:
        """At every combination of the sides' entries, the first side changing fastest, and the
        names that are in use at any. An empty entry stands for "unused", and comes first.

        The values are NaN where `when` rules a combination out.
        """
        encoding = self.belief.encoding
        # An unused parameter gets a value too, to see whether `when` really takes it away.
        filled = {**held, **{name: entries[-1][name] for name, entries in sides.items()}}
        picks = np.indices([len(entries) for entries in sides.values()]).T.reshape(-1, len(sides))
        points = encoding.locate([filled])[np.zeros(len(picks), dtype=int)]
        columns = [encoding.names.index(name) for name in sides]
        wanted = []
        for column, entries, pick in zip(columns, sides.values(), picks.T, strict=True):
            side = encoding.locate([{**filled, **entry} for entry in entries])
            points.places[:, column] = side.places[pick, column]
            points.positions[:, column] = side.positions[pick, column]
            wanted.append(np.array([bool(entry) for entry in entries])[pick])
        points = encoding.settle(points)
        used = points.places != OFF
        possible = (used[:, columns] == np.array(wanted).T).all(1)
        layers = vars(self._at(points)).values()
        found = Prediction(*(v if v is None else np.where(possible, v, np.nan) for v in layers))  # type: ignore[arg-type]
        return found, {encoding.names[column] for column in np.flatnonzero(used[possible].any(0))}

    def _at(self, points: Points) -> Prediction:
        belief = self.belief
        with one_thread():
            features = belief.features(points)
            unit = 1.0 if belief.incumbent is None else belief.objective.warp.scale
            mean, sd = belief.objective.estimate(features)
            improvement = unit * np.exp(belief.log_acquisition(features).numpy())
            feasible = belief.log_feasible(features).exp().numpy() if belief.constraints else None
        return Prediction(mean, sd, improvement, feasible)


def posterior_after(history: History, after: int | None = None) -> Posterior:
    moment = moment_after(history, after)
    then, decision = moment.history, moment.decision
    stored = decision.gp if decision and not moment.rescored else None
    with one_thread():
        belief = believe(then, stored=stored) if stored else fitted_belief(then)
        if belief is None:
            raise InputError(
                f"none of the first {moment.after} trials of {history.name} has a score yet. "
                "Choose a later one."
            )
        choice = winner(belief)
        return Posterior(
            moment.after,
            then,
            decision,
            stored is not None and decision is not None and decision.kind == "propose",
            moment.rescored,
            _inspected(belief.for_proposals()),
            choice.trial if choice else None,
        )


def fitted_belief(history: History) -> Belief | None:
    """The belief that the default engine would decide by, if it had to now."""
    with one_thread():
        belief = recent_belief(history)
    # ξ is in the units of the study's own objective.
    xi = 0.0 if is_rescored(history) else xi_now(history, spending(history))
    return replace(belief, xi=xi) if belief and xi else belief


def leader_of(history: History) -> int | None:
    """The model's choice, or the nearest miss."""
    choice, _ = choose(history)
    return choice.trial if choice else None


def _inspected(belief: Belief) -> Belief:
    def inspected(surface: Surface) -> Surface:
        return replace(surface, gp=InspectedGP(surface.gp))

    failure = copy(belief.failure)
    if failure:
        failure.surface = inspected(failure.surface)
    constraints = tuple(map(inspected, belief.constraints))
    return replace(
        belief, objective=inspected(belief.objective), constraints=constraints, failure=failure
    )
