"""A generated tuning problem: 8 mixed parameters, learning curves, noise and a limit on cost.

It needs only the standard library, so that it is also a trainer that starts at once.
"""

import math
import random
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

REPORTS, LIMIT = 10, 25
KINDS = ("log", "real", "log", "real", "int", "log int", "choice", "choice")


@cache
def space_of(problem: int) -> dict[str, dict[str, Any]]:
    chance, space = random.Random(f"space {problem}"), {}
    for number, kind in enumerate(KINDS):
        low, small = 10.0 ** chance.randint(-6, -3), chance.randint(1, 16)
        space[f"{kind.split()[-1]}_{number}"] = {
            "log": {"low": low, "high": low * 10 ** chance.randint(2, 3), "log": True},
            "real": {"low": 0.0, "high": round(chance.uniform(0.5, 5), 2)},
            "int": {"low": small, "high": small + chance.randint(4, 40), "type": "int"},
            "log int": {"low": 4 * small, "high": 64 * small, "type": "int", "log": True},
            "choice": {"choices": [f"option_{n}" for n in range(chance.randint(2, 4))]},
        }[kind]
    return space


def definition(problem: int, trials: int, engine: str = "random") -> dict[str, Any]:
    return {
        "name": "study",
        "seed": problem,
        "settings": {"problem": problem},
        "space": space_of(problem),
        "objective": {"maximize": "reward", "subject_to": [f"cost <= {LIMIT}"]},
        "budget": {"trials": trials, "seeds": 1, "confirm": 0},
        "search": {"engine": engine},
    }


def draw(problem: int, number: int) -> dict[str, Any]:
    chance, params = random.Random(f"draw {problem} {number}"), {}
    for name, entry in space_of(problem).items():
        if "choices" in entry:
            params[name] = chance.choice(entry["choices"])
            continue
        low, high, share = entry["low"], entry["high"], chance.random()
        value = low * (high / low) ** share if entry.get("log") else low + share * (high - low)
        params[name] = round(value) if entry.get("type") == "int" else value
    return params


def _place(entry: Mapping[str, Any], value: Any) -> float:
    if "choices" in entry:
        return entry["choices"].index(value) / (len(entry["choices"]) - 1)
    scale = math.log if entry.get("log") else float
    return (scale(value) - scale(entry["low"])) / (scale(entry["high"]) - scale(entry["low"]))


@cache
def _bumps(problem: int) -> list[tuple[float, float]]:
    """Each parameter's best place, and how much it matters."""
    chance = random.Random(f"bumps {problem}")
    return [(chance.random(), 3 * chance.random() ** 2) for _ in KINDS]


def curve(params: Mapping[str, Any], seed: int) -> Iterator[dict[str, float]]:
    """The cost rises with the reward, so the limit binds."""
    problem, luck = params["problem"], random.Random(seed)
    places = [_place(entry, params[name]) for name, entry in space_of(problem).items()]
    bumps = zip(places, _bumps(problem), strict=True)
    height = math.exp(-sum(weight * (place - best) ** 2 for place, (best, weight) in bumps))
    reward = 100 * height + luck.gauss(0, 4)
    cost = LIMIT * (0.3 + 0.6 * height + 0.7 * places[1]) + luck.gauss(0, 1)
    for step in range(1, REPORTS + 1):
        learnt = 1 - math.exp(-step / REPORTS * (2 + 4 * places[0]))
        yield {"reward": learnt * reward + luck.gauss(0, 1), "cost": cost + luck.gauss(0, 0.5)}


def result(params: Mapping[str, Any], seed: int) -> dict[str, float]:
    return list(curve(params, seed))[-1]
