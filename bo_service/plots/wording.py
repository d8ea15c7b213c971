"""Values and trials in words, for labels and for hovering."""

import json
from typing import Any

from bo_service.core.space import Params
from bo_service.wording import number

MAX_LABEL, MAX_NAMED = 24, 12


def label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.6g}"
    readable = isinstance(value, str) and value.isprintable() and value.strip()
    text = value if readable else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"


def settings_text(params: Params) -> str:
    shown = [f"{name} = {label(value)}" for name, value in list(params.items())[:MAX_NAMED]]
    return ", ".join(shown) + (", …" if len(params) > MAX_NAMED else "")


def trial_text(trial: int, outcome: str, params: Params) -> str:
    return f"trial {trial} ({outcome}): {settings_text(params)}"


def outcome_text(state: str, score: float | None) -> str:
    return state if score is None else f"score {number(score)}"


def better(sign: int) -> str:
    return f"{'higher' if sign > 0 else 'lower'} is better"
