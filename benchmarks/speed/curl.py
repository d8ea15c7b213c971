"""Requests as curl makes them, with a new connection each time."""

import http.client
import json
import uuid
from typing import Any
from urllib.parse import urlsplit

from speed.problem import result


def fetch(url: str, body: dict[str, Any] | bytes | None = None) -> bytes:
    parts, method = urlsplit(url), "GET" if body is None else "PUT"
    if isinstance(body, dict):
        method, body = "POST", json.dumps(body).encode()
    line = http.client.HTTPConnection(parts.netloc)
    line.request(method, f"{parts.path}?{parts.query}", body, {"connection": "close"})
    reply = line.getresponse()
    assert reply.status == 200, reply.read()
    return reply.read()


def ask(server: str) -> dict[str, Any]:
    return json.loads(fetch(f"{server}/api/v1/studies/study/ask", {"key": uuid.uuid4().hex}))["job"]


def ask_and_tell(server: str) -> None:
    job = ask(server)
    metrics = result(job["params"], job["seed"])
    fetch(f"{server}/api/v1/jobs/{job['id']}/tell", {"metrics": metrics})
