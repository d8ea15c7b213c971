"""Strict JSON of whatever a study holds, for a page or a program."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from bo_service.core.spelling import plain


def json_bytes(value: Any) -> bytes:
    """Dataclasses become objects, and NaN and infinities become null."""
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        # A trainer's text may hold a lone surrogate, which only an escape can spell.
        return json.dumps(plain(value), allow_nan=False).encode()
