"""A new user follows each page from an empty folder, in real processes."""

import json
import re
import shutil

import httpx
import numpy as np
import pytest
from manual import follow
from PIL import Image

from bo_service import Study


def stored(terminal, name):
    return Study.open(name, store=terminal.folder / "bo-service.db")


def figure_after(label, printed):
    return float(re.search(rf"{label}: (\S+)", printed)[1])


def is_drawn(terminal):
    """Axes and text alone are grey."""
    pixels = np.asarray(Image.open(terminal.folder / "posterior.png").convert("RGB"))
    return (np.ptp(pixels, axis=-1) > 20).mean() > 0.01


def test_the_readme_gives_a_verdict_a_plot_a_dashboard_and_a_study_from_python(terminal):
    printed = follow("README.md", terminal)
    assert stored(terminal, "mine").best().verdict.metrics["improvement"].mean > 0.5
    assert is_drawn(terminal)
    served = httpx.get(f"{terminal.address}/api/v1/studies", timeout=120, trust_env=False).json()
    assert {study["name"]: study["state"] for study in served} == {
        "mine": "finished",
        "first": "finished",
    }
    assert float(re.search(r"'discount': ([\d.]+)", printed)[1]) == pytest.approx(0.95, abs=0.01)


def test_the_built_in_agents_saved_policy_outflies_the_pilot(terminal):
    printed = follow("docs/tutorials/built-in-agent.md", terminal)
    verdict = stored(terminal, "helicopter").best().verdict
    assert verdict.runs == 10 and verdict.metrics["improvement"].mean > 0.5
    assert figure_after("mean return", printed) > verdict.metrics["baseline_reward"].high
    assert is_drawn(terminal)


def test_a_users_script_is_tuned_up_to_its_limit_and_not_past_it(terminal):
    follow("docs/tutorials/own-script.md", terminal)
    verdict = stored(terminal, "van").best().verdict
    assert verdict.runs == 20 and verdict.outcome != "fail"
    assert verdict.metrics["cost"].mean < 12 and verdict.metrics["reward"].mean > 190
    speeds = json.loads((terminal.folder / "policy" / "speeds.json").read_text())
    assert len(speeds) == 5 and speeds[0] > speeds[-1]
    assert is_drawn(terminal)


def test_the_gain_that_a_users_log_shows_is_real(terminal):
    printed = follow("docs/tutorials/own-log.md", terminal)
    verdict = stored(terminal, "pump").best().verdict
    assert verdict.outcome == "pass"
    gain = figure_after("policy", printed) - figure_after("operator", printed)
    assert gain > verdict.metrics["improvement"].low > 0
    assert is_drawn(terminal)


def test_an_added_agent_is_installed_tuned_and_saved(terminal):
    follow("docs/adding-an-agent.md", terminal)
    best = json.loads(terminal.type_in("bo-service best climb --json"))
    # Acting at random earns about 22.
    assert best["params"]["step_size"] > 0.1 and best["verdict"]["metrics"]["reward"]["mean"] > 60
    assert len(json.loads((terminal.folder / "policy" / "weights.json").read_text())) == 4


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="it needs curl and jq")
def test_the_curl_loop_finishes_a_study_and_fetches_its_policy(terminal):
    printed = follow("docs/http.md", terminal)
    runs = stored(terminal, "curl").runs()
    assert list(zip(runs.state, runs.reports, strict=True)) == [("complete", 3)] * 8
    assert json.loads(printed)["params"]["discount"] == pytest.approx(0.95, abs=0.02)
    assert (terminal.folder / "best-policy.txt").read_text() == "weights\n"
