"""Bad requests get a 4xx that says what to do, and change nothing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from bo_service.web.api.models import MAX_BATCH
from bo_service.web.guard import MAX_BODY_BYTES

BAD_VALUES = [
    "NaN",
    "-Infinity",
    "1e999",
    "1" + "0" * 400,
    "9" * 5000,
    '"a\\u0000b"',
    '"\\ud800"',
    '{"\\udfff": 1}',
    "[" * 100 + "]" * 100,
    "[" * 100_000 + "]" * 100_000,
    '"\udcff"',
]


@pytest.mark.parametrize("value", BAD_VALUES, ids=lambda value: ascii(value[:12]))
def test_values_that_json_or_a_store_cannot_hold_are_refused_everywhere(server, value):
    study = server.create()
    job, revision = server.job(study), server.stored(study).revision
    names = server.get("/studies")
    for path, body in [
        ("/studies", server.define(settings={"a": "?"})),
        (f"{study}/ask", {"key": "?"}),
        (f"{study}/resume", {"minutes": "?"}),
        (f"{job}/report", {"step": 0, "metrics": {"reward": "?"}}),
        (f"{job}/tell", {"error": "?"}),
    ]:
        content = json.dumps(body).replace('"?"', value).encode(errors="surrogateescape")
        reply = server.api.post(path, content=content)
        assert reply.status_code == 422, (path, reply.text)
        assert len(reply.json()["detail"]) < 300
    assert server.stored(study).revision == revision
    assert server.get("/studies") == names


@pytest.mark.parametrize(
    "named",
    [
        {"function": "train.py:train"},
        {"command": ["touch", "ran"]},
        {"agent": "dqn", "settings": {"env": "this:Env-v0"}},
        {"agent": "dqn", "settings": {"dataset": "../store.db"}},
    ],
)
def test_a_request_cannot_name_code_or_a_file_outside_the_data_folder(server, named):
    definition = server.define(**named)
    assert "a request" in server.post("/studies", 403, **definition)
    server.get(f"/studies/{definition['name']}", 404)


def test_limits_on_bodies_spaces_and_report_rates_are_kept(server):
    large = b" " * (MAX_BODY_BYTES + 1)
    assert server.api.post("/studies", content=large).status_code == 413
    assert server.api.post("/studies", content=iter([large])).status_code == 413
    space = {f"x{n}": {"low": 0, "high": 1} for n in range(201)}
    assert "200" in server.post("/studies", 400, **server.define(space=space))
    job, batch = server.job(server.create()), [{"reward": 1}] * MAX_BATCH
    server.post(f"{job}/report", 422, step=0, metrics=[*batch, *batch])
    replies = (
        server.api.post(f"{job}/report", json={"step": 0, "metrics": batch}) for _ in "12345"
    )
    refused = next(reply for reply in replies if reply.status_code != 200)
    assert refused.status_code == 429
    assert 1 <= int(refused.headers["retry-after"]) <= 10


def test_every_route_but_health_needs_the_token(server):
    paths = server.get("/openapi.json")["paths"]
    with httpx.Client(base_url=server.api.base_url, trust_env=False) as stranger:
        statuses = {
            (method, path): stranger.request(method, re.sub("[{}]", "", path)).status_code
            for path in paths
            for method in paths[path]
        }
    assert statuses.pop(("get", "/health")) == 200
    assert set(statuses.values()) == {401}
    assert server.api.get("/docs").status_code == server.api.get("/redoc").status_code == 404


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_description(
    own_server, tmp_path
):
    """Most requests name a real study and a real job, so that they get past the 404."""
    server = own_server
    study = server.create(name="known", budget={"trials": 10_000, "seeds": 1})
    for reward in range(3):
        server.post(f"{server.job(study)}/tell", metrics={"reward": reward})
    jobs = [server.job(study).removeprefix("/jobs/") for _ in range(20)]
    known = {"name": ["known"], "job": jobs, "uid": [jobs[0][:32]]}
    config = ["[parameters]"]
    config += [f'"path.{key}" = {{ dictionary = "{key}", probability = 0.8 }}' for key in known]
    config += [f"[dictionaries.{key}]\nvalues = {json.dumps(known[key])}" for key in known]
    (tmp_path / "schemathesis.toml").write_text("\n".join(config))
    examples = os.environ.get("BO_SERVICE_FUZZ_EXAMPLES")
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            f"{server.url}/api/v1/openapi.json",
            f"--url={server.url}/api/v1",
            f"--header=Authorization: Bearer {server.token}",
            "--checks=not_a_server_error,status_code_conformance,response_schema_conformance",
            f"--phases={'coverage,fuzzing' if examples else 'fuzzing'}",
            f"--max-examples={examples or 8}",
            *("--seed=1", "--suppress-health-check=all", "--request-timeout=120"),
            # They would take the known study away from the routes that come after them.
            *("--exclude-operation-id=delete_stored", "--exclude-operation-id=rename_stored"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    print(done.stdout[-6000:])
    assert done.returncode == 0, done.stderr
    assert server.get(study)["trials"] >= 23
