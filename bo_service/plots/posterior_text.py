"""What a posterior plot says about itself: whose GP it is, and what the picture leaves out."""

from collections.abc import Iterator

from bo_service.plots.posterior_data import PosteriorData
from bo_service.plots.wording import MAX_NAMED, settings_text
from bo_service.wording import chance_text

_ORIGINS = {
    "design": "the start design",
    "try_first": "the list of settings to try first",
    "gp": "the GP of the study's own objective",
}


def title(data: PosteriorData) -> str:
    trials = "trial" if data.after == 1 else f"{data.after} trials"
    if data.proposed:
        return f"{data.study}: the GP that proposed trial {data.after}, from the first {trials}"
    if data.origin is None and not data.rescored:
        return f"{data.study}: a GP of the first {trials}"
    return f"{data.study}: the first {trials}, by a GP fitted afterwards, not used to decide"


def captions(data: PosteriorData) -> Iterator[str]:
    if data.origin and not data.proposed:
        origin = _ORIGINS.get(data.origin, f"the {data.origin} engine")
        yield f"Trial {data.after} came from {origin}, not from this GP."
    if data.held:
        yield _slice(data)
    if data.constraints:
        yield f"Constraints: {', '.join(data.constraints)}. {_chances(data)}"
    if data.xi:
        yield f"Only improvement beyond ξ = {data.xi:.4g} is counted."
    yield from (f"Note: {note}" for note in data.notes)


def _slice(data: PosteriorData) -> str:
    trial = next(t for t in (*data.trials, data.next) if t and t.number == data.through)
    role = ", the leader," if trial.number == data.leader else ""
    moved = [name for name, value in data.held.items() if trial.params.get(name, ...) != value]
    but = f" (that trial differs in {', '.join(moved[:MAX_NAMED])})" if moved else ""
    return (
        f"A slice through trial {trial.number}{role} at {settings_text(data.held)}{but}. "
        "The other trials are projected onto it."
    )


def _chances(data: PosteriorData) -> str:
    chance = data.leader_chance
    if chance is not None and chance > 0.5:
        return (
            "Expected Improvement is weighted by the chance of meeting them, "
            f"which this GP puts at {chance_text(chance)} for the leader. A verdict overrides it."
        )
    return (
        "No trial is likely to meet them yet, so the leader is only the nearest miss, and the "
        "chance of meeting them stands in for Expected Improvement."
    )
