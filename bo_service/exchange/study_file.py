"""The study file that carries an imported study on."""

import json
import re
from typing import Any

from bo_service.core.definition import Definition
from bo_service.core.history import History

MORE_TRIALS = 20
_TRAINERS = """\
# Name the trainer by taking the # from one of these lines:
# function = "train.py:train"
# command = ["python", "train.py"]"""


def study_file(history: History) -> str:
    definition = history.definition
    written = as_typed(definition)
    if definition.trainer is None:
        written.pop("folder", None)
    if not history.decisions and definition.budget.trials == len(history.trials) > 0:
        written["budget"]["trials"] += MORE_TRIALS
    tables = {key: value for key, value in written.items() if isinstance(value, dict)}
    lines = [assignment(key, value) for key, value in written.items() if key not in tables]
    lines += [] if definition.trainer else ["", _TRAINERS]
    for section, table in tables.items():
        lines += ["", f"[{section}]"]
        for key, value in table.items():
            if _has_null(value):
                lines.append("# TOML cannot spell null, so the next line leaves it out.")
            lines.append(assignment(key, _without_null(value)))
    return "\n".join(lines) + "\n"


def as_typed(definition: Definition) -> dict[str, Any]:
    """The definition as people write it, with whole numbers for the ends of a whole range."""
    written = definition.written()
    for name, entry in definition.space.items():
        if entry.choices is None:
            written["space"][name] |= zip(("low", "high"), entry.bounds, strict=True)
    return written


def assignment(key: str, value: Any) -> str:
    """One line of TOML, with tables inline, as people write a space."""
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(assignment(*item) for item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _has_null(value: Any) -> bool:
    return bool(_without_null(value) != value)


def _without_null(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_null(entry) for key, entry in value.items() if entry is not None}
    if isinstance(value, list):
        return [_without_null(entry) for entry in value if entry is not None]
    return value
