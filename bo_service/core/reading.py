"""Study files and dicts become definitions, or errors that name the place and the remedy."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bo_service.core.definition import Budget, Definition, Objective, Search, XiSchedule
from bo_service.core.errors import InputError, slips, suggest
from bo_service.core.space import Parameter

MAX_FILE_BYTES = 4_000_000
MAX_NESTING = 32
MAX_LISTED_VALUES = 20_000
_SECTIONS: dict[str, type[BaseModel]] = {
    "space": Parameter,
    "objective": Objective,
    "budget": Budget,
    "search": Search,
}
_EXAMPLES = {
    "name": 'name = "my-study"',
    "space": "[space] with a line such as discount = { low = 0.8, high = 0.99 }",
    "objective": '[objective] with maximize = "reward"',
    "budget": "[budget] with trials = 24",
    "command": 'command = ["python", "train.py"]',
}


def read_file(path: Path) -> Definition:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: a study file may have {MAX_FILE_BYTES:,} bytes at most.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        near = slips(path.stem, [file.stem for file in path.parent.glob("*.toml") if file != path])
        hint = f"Did you mean {near[0]}.toml?" if near else "`bo-service init` writes a study."
        raise InputError(f"{path}: {error.strerror}. {hint}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None
    return read_dict({"name": path.stem, **parse_toml(text, str(path))}, str(path), path.parent)


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{source}: the file nests too deeply. Flatten it.") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line (\d+)", str(error))
        shown = f"\n  {text.split(chr(10))[int(line[1]) - 1][:200]}" if line else ""
        raise InputError(
            f"{source}: this is not TOML: {error}.{shown}\n"
            'Write text in "straight quotes", numbers like 0.5, true and false in lower case, '
            "and comments after #."
        ) from None


def read_dict(written: Mapping[str, Any], source: str, folder: Path | None = None) -> Definition:
    """`folder` is what the definition's paths are relative to; by default, the current one."""
    try:
        text = json.dumps(dict(written), default=_plain, ensure_ascii=False)
        plain = json.loads(text)
        _check_size(plain, len(text))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: {error}") from None
    if plain.keys().isdisjoint(("agent", "function", "command")):
        plain.pop("folder", None)
    elif isinstance(own := plain.get("folder", "."), str):
        plain["folder"] = str(((folder or Path()) / own).resolve())
    try:
        return Definition.model_validate(plain)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(problems[0])}") from None


def _check_size(written: dict[str, Any], characters: int) -> None:
    if characters > 2 * MAX_FILE_BYTES:
        raise ValueError(
            f"a definition may have {2 * MAX_FILE_BYTES:,} characters at most. "
            "Keep data in a file, and name that."
        )
    level: list[Any] = [written]
    for _ in range(MAX_NESTING):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
    if level:
        raise ValueError(f"values may nest {MAX_NESTING} deep at most. Flatten them.")
    space = written.get("space")
    entries = [e for e in space.values() if isinstance(e, dict)] if isinstance(space, dict) else []
    lists = (entry.get(key) for entry in entries for key in ("choices", "also"))
    if sum(len(values) for values in lists if isinstance(values, list)) > MAX_LISTED_VALUES:
        raise ValueError(
            f"[space] may list {MAX_LISTED_VALUES:,} values in all. Use ranges for numbers."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be stored. Use numbers, text, true, false or lists of them.")


def reason(problem: ErrorDetails) -> str:
    """One of pydantic's findings, as a sentence."""
    if problem["type"] == "value_error":
        return problem["msg"].removeprefix("Value error, ")
    wanted = re.sub(r"dictionary or instance of \w+|dictionary", "table", problem["msg"])
    wanted = wanted.replace("Input should", "it should").replace(" after validation", "")
    if problem["type"] in ("too_long", "too_short"):
        return f"{wanted}."
    return f"{json.dumps(problem['input'], default=str)[:80]} is not allowed: {wanted}."


def _explain(problem: ErrorDetails) -> str:
    path = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] == "extra_forbidden":
        return f"{_place(path)}unknown key. {_misplaced(path)}"
    example = _EXAMPLES.get(path[0]) if len(path) == 1 else None
    if problem["type"] == "missing":
        return f"{_place(path)}this is missing. Add {example or 'it'}."
    if path[:1] == ["space"] and len(path) == 2 and problem["type"] == "model_type":
        example = "{ low = 0, high = 1 } or { choices = [1, 2] }; a fixed value goes in [settings]"
    remedy = f" Write {example}." if example and problem["type"] != "value_error" else ""
    return f"{_place(path)}{reason(problem)}{remedy}"


def _misplaced(path: Sequence[str]) -> str:
    key = path[-1]
    model = Definition if len(path) == 1 else XiSchedule if "xi" in path else _SECTIONS[path[0]]
    if len(path) > 1 and key in Definition.model_fields and key != "seed":
        return "Move it to the top of the file, above the first [table]."
    for section in ("objective", "budget", "search"):
        if key in _SECTIONS[section].model_fields:
            return f"Move it under [{section}]."
    return suggest(key, model.model_fields)


def _place(path: Sequence[str]) -> str:
    if not path:
        return ""
    head = f"[{path[0]}]" if path[0] in (*_SECTIONS, "settings") else path[0]
    return f"{head} {'.'.join(path[1:])}".strip() + ": "
