"""JSON replies that hold whatever a study holds."""

from typing import Any

from fastapi.responses import Response

from bo_service.report.serialising import json_bytes


def json_reply(value: Any, status: int = 200) -> Response:
    return Response(json_bytes(value), status, media_type="application/json")
