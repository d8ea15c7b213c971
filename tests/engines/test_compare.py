import json
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from bo_service import InputError, Study
from bo_service.cli.app import app
from bo_service.comparison import compare
from bo_service.plots.best_so_far import best_so_far

STUDY = {
    "name": "slope",
    "space": {"x": {"low": 0, "high": 1}},
    "objective": {"maximize": "reward"},
    "budget": {"trials": 2},
}


def test_engines_spend_equal_runs_in_stored_studies_that_are_not_trained_twice(tmp_path):
    calls, store = [], tmp_path / "compare.db"

    def train(params, seed):
        calls.append(seed)
        return params["x"]

    found = compare(STUDY, ["botorch", "spsa"], 2, store, train)
    assert len(calls) == 2 * 2 * 6
    assert [repeat.runs for s in found.engines for repeat in s.repeats] == [6] * 4
    bests = [Study.open(f"slope.spsa.{i}", store).trials().score.max() for i in range(2)]
    spsa = found.engines[1].best
    assert (spsa.mean, spsa.error) == pytest.approx((np.mean(bests), abs(bests[0] - bests[1]) / 2))
    lines = {mark.label: mark for mark in found.plot().chart.panels[0].marks}
    assert (lines["spsa"].x[-1], lines["spsa"].y[-1]) == pytest.approx((6, spsa.mean))

    assert compare(STUDY, ["botorch", "spsa"], 2, store, train) == found
    assert len(calls) == 24


def test_best_so_far_passes_over_unfinished_infeasible_and_failed_trials(open_study):
    study = open_study(
        "random",
        4,
        objective={"minimize": "loss", "subject_to": "cost <= 1"},
        budget={"trials": 4, "seeds": 2, "confirm": 0},
    )
    for loss, cost in [(2, 0), (8, 0), (0, 0), (0, 9), (np.nan, 0), (np.nan, 0), (3, 0), (5, 0)]:
        study.tell(study.ask(), {"loss": loss, "cost": cost})
    steps = best_so_far(study.history)
    assert [step.runs for step in steps] == [*range(1, 9)]
    assert [step.best for step in steps] == [None, 5, 5, 5, 5, 5, 5, 4]


def test_best_so_far_charges_short_runs_as_the_budget_does(tmp_path):
    def curve(params, seed):
        yield from (params["x"] * step for step in range(1, 11))

    study = STUDY | {"budget": {"runs": 5}}
    (repeat,) = compare(study, ["botorch"], 1, tmp_path / "compare.db", curve).engines[0].repeats
    assert any(step.runs % 1 for step in repeat.steps)
    assert repeat.steps[-1].runs == pytest.approx(repeat.runs)


@pytest.mark.parametrize(
    ("study", "engines", "repeats", "message"),
    [
        (STUDY, ["random", "spas"], 1, "Did you mean spsa"),
        (STUDY, ["random"], 0, "from 1 to"),
        (STUDY | {"budget": {"minutes": 1}}, ["random"], 1, "Set runs or trials"),
        (STUDY, ["random", "ax"], 1, "pip install"),
    ],
)
def test_a_bad_comparison_is_refused_before_any_study_is_stored(
    tmp_path, monkeypatch, study, engines, repeats, message
):
    monkeypatch.setitem(sys.modules, "ax", None)
    with pytest.raises(InputError, match=message):
        compare(study, engines, repeats, tmp_path / "compare.db", lambda params, seed: 0)
    assert not (tmp_path / "compare.db").exists()


def test_compare_command_prints_a_table_or_json_and_plots(user):
    user.write("train.py", "def train(params, seed):\n    return params['x']\n")
    file, out = user.define(function="train.py:train"), user.path / "compare.png"
    words = ["compare", str(file), "--engines", "random", "spsa", "--repeats", "1"]
    words += ["--store", str(user.store)]
    table = CliRunner().invoke(app, [*words, "--out", str(out)], catch_exceptions=False).stdout
    found = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert [standing["engine"] for standing in found["engines"]] == ["random", "spsa"]
    row = next(line.split() for line in table.splitlines() if line.startswith("spsa"))
    assert row[1:3] == ["3", f"{found['engines'][1]['best']['mean']:.4g}"]
    assert "Best so far is" in table
    assert out.read_bytes().startswith(b"\x89PNG")
