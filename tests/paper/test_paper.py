import importlib
import math
import sys
from pathlib import Path

import pandas as pd
import pytest

from bo_service import Study

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.stem for path in (ROOT / "studies" / "paper").glob("*.toml"))


@pytest.fixture
def paper(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("paper")


def test_every_study_has_a_figure(paper):
    assert sorted(paper.PANELS) == NAMES


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_study_is_valid_and_its_budget_covers_its_whole_grid(paper, name, quick, tmp_path):
    study = Study.open(paper.definition(name, quick), tmp_path / "store.db").history.definition
    assert study.budget.trials == math.prod(entry.size for entry in study.space.values())
    assert set(study.space) - {"dataset_seed"} == set(paper.PANELS[name].keys)


def test_a_summary_pools_the_runs_and_takes_its_error_across_datasets(paper):
    runs = pd.DataFrame({"reward": [*range(20), math.nan], "dataset_seed": [0] * 10 + [1] * 11})
    runs = runs.assign(n_wedge=5, state="complete", baseline_reward=2.0)
    [row] = paper.summarise(runs, ["n_wedge"]).to_dict("records")
    expected = {"Runs": 20, "Failed": 1, "Mean": 9.5, "error": 5, "10% CVaR": 0.5, "Worst": 0}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_the_command_draws_a_figure_and_trains_nothing_twice(paper, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["paper", "one_dataset", "--quick", "--out", str(tmp_path)])
    paper.main()
    tables = (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert "| 8 | 2 |" in tables and "nan" not in tables
    assert (tmp_path / "paper-one-dataset.png").read_bytes().startswith(b"\x89PNG")

    monkeypatch.setattr("bo_agents.spibb.training.train", None)
    paper.main()
    assert (tmp_path / "tables.md").read_text(encoding="utf-8") == tables
