"""The worked examples under studies/, at a tiny size."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from bo_service import Study

STUDIES = Path(__file__).parents[2] / "studies"


def tiny(file, tmp_path, key, shrink):
    written = tomllib.loads(file.read_text())
    small = {
        "name": file.stem,
        "folder": file.parent,
        "budget": {"trials": 2, "seeds": 1, "confirm": 0},
        key: shrink(written[key]),
    }
    study = Study.open(written | small, store=tmp_path / "bo-service.db")
    assert study.run()
    assert [run.state for run in study.history.runs] == ["complete"] * 2
    return study


def test_an_argparse_script_is_tuned_by_twelve_lines(tmp_path):
    file = STUDIES / "argparse_script" / "q_learning.toml"
    assert len(file.read_text().splitlines()) <= 12
    study = tiny(file, tmp_path, "command", lambda words: [*words, "--episodes=300"])
    ((run, again),) = study.rerun(1)
    assert len(run.reports) == 2
    assert 0 <= run.result["reward"] == again["reward"] <= 1


def test_a_stable_baselines3_agent_is_tuned_as_a_function(tmp_path):
    file = STUDIES / "sb3_cartpole" / "sb3_cartpole.toml"
    if not find_spec("stable_baselines3"):
        pytest.skip("needs stable-baselines3")
    study = tiny(file, tmp_path, "settings", lambda given: given | {"steps": 1024, "episodes": 1})
    # The second run followed another in its process; its repeat has a new one.
    ((run, again),) = study.rerun(1)
    assert [report["steps"] for report in run.reports] == [256, 512, 768, 1024]
    assert again == run.result and again["reward"] >= 8
