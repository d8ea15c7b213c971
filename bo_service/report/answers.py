"""Every question that a report's page can ask, with its answer.

A study may have any number of trials, so the dearer parts have budgets.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations, islice, product
from typing import Any

from bo_service.core.errors import InputError
from bo_service.core.records import Run
from bo_service.core.storage import Storage
from bo_service.plots.player import spread
from bo_service.report.overview import changes, overview
from bo_service.report.runs import run_curves, run_texts, trial_details
from bo_service.report.snapshot import Json, Snapshot

MAX_STEPS, MIN_STEPS, MAX_PAIRS, MAX_VARIANTS, MAX_CURVES = 40, 8, 6, 12, 200
# A step costs more the more trials it has seen.
STEPS_TIMES_TRIALS = 8000
LOG_BYTES, ALL_LOGS_BYTES = 8000, 4_000_000
Answer = tuple[str, Json, Json | list[Json]]


def answers(snapshot: Snapshot, store: Storage, logs: bool) -> Iterator[Answer]:
    history = snapshot.history
    yield "overview", {}, overview(history, store.now()) | {"changes": changes(history)}
    yield "answer", {}, snapshot.answer()
    views: list[Json] = [view | {"choices": _trimmed(view["choices"])} for view in snapshot.views()]
    yield "views", {}, views
    for view in (view for view in views if not view["why_not"]):
        yield from _view(snapshot, view["kind"], view["choices"])
    yield from _player(snapshot)
    yield from _trials(snapshot, store, logs)


def _trimmed(choices: dict[str, list[Any]]) -> dict[str, list[Any]]:
    kept = {name: list(values[:MAX_VARIANTS]) for name, values in choices.items()}
    while math.prod(map(len, kept.values())) > MAX_VARIANTS:
        max(kept.values(), key=len).pop()
    return kept


def _view(snapshot: Snapshot, kind: str, choices: dict[str, list[Any]]) -> Iterator[Answer]:
    for values in product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        query = {"kind": kind, **options}
        try:
            found = snapshot.view(kind, None, options)
        except InputError as error:
            found = {"refused": str(error)}
        yield "view", query, found
        if found.get("panels", 1) > 1:
            yield "view", query | {"columns": 1}, snapshot.view(kind, 1, options)


def _player(snapshot: Snapshot) -> Iterator[Answer]:
    first = snapshot.player()
    if not first["steps"]:
        yield "player", {}, first
        return
    others = (list(p) for p in combinations(first["names"], 2) if set(p) != set(first["params"]))
    pairs = [first["params"], *islice(others, MAX_PAIRS - 1)]
    most = min(MAX_STEPS, max(MIN_STEPS, STEPS_TIMES_TRIALS // len(snapshot.history.trials)))
    steps, reels = spread(first["steps"], most), []
    for pair in pairs:
        reel: Json = snapshot.player(pair) | {"pairs": pairs}
        # The other pairs share as many steps as the first has, and take them from among its own,
        # so that each GP is fitted once.
        share = most if pair is pairs[0] else max(2, most // (len(pairs) - 1))
        reel["steps"] = spread(sorted({*steps} & {*reel["steps"]}) or reel["steps"], share)
        reels.append(reel)
        yield "player", {"params": pair}, reel
    yield "player", {}, reels[0]
    for after in sorted({step for reel in reels for step in reel["steps"]}, reverse=True):
        for reel in (reel for reel in reels if after in reel["steps"]):
            for layer in (None, *reel["layers"]):
                query = {"params": reel["params"], "after": after, "layer": layer}
                yield "frame", query, snapshot.frame(reel["params"], after, layer)


def _trials(snapshot: Snapshot, store: Storage, logs: bool) -> Iterator[Answer]:
    """The winner's runs come first, then failed ones, then the rest from the best score down."""
    history, best = snapshot.history, snapshot.best
    groups: dict[int, list[Run]] = defaultdict(list)
    for run in history.runs:
        groups[run.trial].append(run)
    for trial in history.trials:
        details = trial_details(history, trial.number, groups[trial.number])
        yield "trial", {"trial": trial.number}, details

    def rank(trial: int) -> tuple[bool, bool, float]:
        score, sign = history.score(trial), history.definition.objective.formula.sign
        failed = any(run.error for run in groups[trial])
        return not (best and best.trial == trial), not failed, -sign * (score or 0.0)

    room = ALL_LOGS_BYTES if logs else 0
    for place, run in enumerate(chain.from_iterable(groups[n] for n in sorted(groups, key=rank))):
        folder = store.run_folder(history, run)
        left_out = ["curves"] if place >= MAX_CURVES and len(run.reports) > 1 else []
        if room <= 0 and any(folder.glob("std*.log")):
            left_out.append("log")
        texts = run_texts(run, folder, LOG_BYTES if room > 0 else 0)
        room -= sum(len(text) for _, text in texts)
        found = {
            "texts": texts,
            "figure": run_curves(history, run, 1) if place < MAX_CURVES else None,
            "note": f"This report leaves out its {' and '.join(left_out)}." if left_out else None,
        }
        yield "run", {"run": run.number}, found
