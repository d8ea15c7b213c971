"""The default engine: which run would tell most."""

from dataclasses import replace

import torch

from bo_service.core.budget import Spending
from bo_service.core.history import History
from bo_service.core.records import Decision
from bo_service.search.belief import believe, for_proposals
from bo_service.search.choice import winner
from bo_service.search.decide import EXHAUSTED
from bo_service.search.design import generator, sobol_point
from bo_service.search.knobs import K
from bo_service.search.observations import screen_length
from bo_service.search.proposal import propose
from bo_service.search.threads import one_thread

MAX_PAUSED = K("paused", 8)


def allocate(history: History, spent: Spending, can_pause: bool) -> Decision:
    with one_thread():
        return _allocate(history, spent, can_pause)


def _allocate(history: History, spent: Spending, can_pause: bool) -> Decision:
    definition = history.definition
    seeds = definition.seeds
    step = screen_length(history) if can_pause else None
    short = step / history.full_length if step else 1.0
    paused = [run for run in history.search_runs if run.state == "paused"]
    can_start = spent.trials_left > 0 and spent.runs_left >= (seeds or 1)
    d = len(definition.space)
    size = max(5, min(d + 4, K("n0", 10)))
    if step:
        size = max(size, min(K("nmax", 40), K("dshare", 0.3) * spent.horizon / short))
    belief = None
    if len(history.by_trial) >= size or not can_start or len(paused) > MAX_PAUSED * 100:
        xi = definition.search.xi
        belief = believe(history, xi.start + (xi.end - xi.start) * spent.progress if xi else 0.0)
    if belief is None:
        params = sobol_point(history) if can_start else None
        if params is None:
            return Decision("end", reason=EXHAUSTED if can_start else spent.limit)
        return Decision("design", params=params, runs=1 if step else seeds or 1, pause_after=step)

    def made(decision: Decision) -> Decision:
        return replace(decision, gp=belief.stored(), choice=winner(belief), notes=belief.notes)

    hopeful = for_proposals(belief)
    racing = not seeds and (spent.runs >= (1 - K("race", 0.25)) * spent.horizon or not can_start)
    if racing and spent.runs_left >= 1:
        mean, cov = belief.objective.gp.joint(belief.tried[belief.finishers])
        sd = cov.diagonal().clamp_min(1e-12).sqrt()
        if K("racer", "kg") == "kg":
            shift = (
                cov
                / (cov.diagonal() + belief.objective.gp.kernel.final_noise / K("look", 3)).sqrt()
            )
            z = torch.special.ndtri((torch.arange(32, dtype=torch.float64) + 0.5) / 32)
            gain = (mean[:, None, None] + shift[:, :, None] * z).amax(0).mean(-1) + 1e-9 * (
                mean + sd
            )
        else:
            gain = mean + K("ucb", 1.5) * sd
        return made(Decision("seed", belief.finishers[int(gain.argmax())], runs=1))
    proposal = propose(hopeful, generator(history)) if can_start else None
    if paused and spent.runs_left >= 1 - short - 1e-9:
        values = hopeful.log_acquisition(hopeful.tried[[run.trial for run in paused]]).numpy()
        run = paused[int(values.argmax())]
        complete = len(belief.finishers)
        if (
            proposal is None
            or values.max() + K("cont", 0.7) > proposal[1]
            or complete < K("promote", 0.12) * size + 1
        ):
            return made(Decision("continue", run.trial, resumes=run.number, runs=(seeds or 1) - 1))
    if proposal is None:
        return Decision("end", reason=EXHAUSTED if can_start else spent.limit)
    params = belief.encoding.params(proposal[0])
    pause = step if K("short", 1) else None
    return made(
        Decision("propose", params=params, runs=1 if pause else seeds or 1, pause_after=pause)
    )
