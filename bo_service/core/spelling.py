"""Values as strict JSON: whole for exports and servers, and plain for users to read."""

import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from bo_service.core.records import Decision, Edition, Run, Trial

SECTIONS = ("editions", "trials", "runs", "decisions")
# Strict JSON has no NaN or infinity, so they are written as {"$float": "nan"}.
_FLOAT = "$float"
_ENCODER = json.JSONEncoder(allow_nan=False, default=vars)


def fields_of(record: Edition | Trial | Run | Decision) -> dict[str, Any]:
    if isinstance(record, Edition):
        return vars(record) | {"definition": record.definition.written()}
    return dict(vars(record))


def spell(value: Any) -> str:
    """ASCII text, so NUL and lone surrogates survive too. Dataclasses become objects."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        loose = json.dumps(value, default=vars)
        return json.dumps(json.loads(loose, parse_constant=lambda c: {_FLOAT: str(float(c))}))


def unspell(node: dict[str, Any]) -> Any:
    """The hook for `json.loads` that turns the spelling of NaN and infinities back."""
    spelt = len(node) == 1 and node.get(_FLOAT) in ("nan", "inf", "-inf")
    return float(node[_FLOAT]) if spelt else node


def plain(value: Any) -> Any:
    """As strict JSON holds it: dataclasses become dicts, and NaN and infinities None."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return plain(vars(value)) if is_dataclass(value) else value
