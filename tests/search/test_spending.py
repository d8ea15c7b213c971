"""Where the runs go."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bo_service.core.history import History
from bo_service.core.reading import read_dict
from bo_service.core.records import Edition
from bo_service.core.space import params_key
from bo_service.search.encoding import Encoding

PLANE = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}}


def height(params):
    return 1 - (params["x"] - 0.7) ** 2 - (params["y"] - 0.3) ** 2


class Curves:
    def __init__(self, early=lambda value: value):
        self.early, self.reports, self.open, self.most_open = early, 0, 0, 0

    def __call__(self, params, seed):
        rng = np.random.default_rng(seed)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            for step in range(1, 11):
                self.reports += 1
                value = height(params) if step > 6 else self.early(height(params))
                yield step / 10 * value + rng.normal(0, 0.003)
        finally:
            self.open -= 1


@pytest.mark.parametrize("seeds", [{}, {"seeds": 2}])
def test_short_runs_screen_within_the_budget_and_never_win(open_study, seeds):
    train, study = Curves(), open_study(space=PLANE, budget={"runs": 16} | seeds)
    best = study.run(train)
    runs = study.runs()
    assert 140 <= train.reports <= 160
    assert runs.reports.sum() == train.reports
    assert runs.reports[0] == 10
    assert set(runs.state) == {"complete", "stopped"}
    assert set(runs[runs.trial == best.trial].state) == {"complete"}
    assert height(best.params) > 0.97
    assert train.open == 0
    assert train.most_open <= 10


def test_screening_ends_when_early_reports_mislead(open_study):
    study = open_study(space=PLANE, budget={"runs": 25})
    best = study.run(Curves(early=lambda value: 2 - value))
    proposed = [decision for decision in study.history.decisions if decision.kind == "propose"]
    assert proposed and not any(decision.pause_after for decision in proposed)
    assert height(best.params) > 0.99


@pytest.mark.parametrize(
    "sections",
    [
        {"budget": {"trials": 6}},
        {"budget": {"trials": 6, "seeds": 1, "runs": 9}},
        {"budget": {"runs": 6}, "search": {"screen": False}},
    ],
)
def test_runs_are_cut_short_only_to_stretch_a_budget_of_runs(open_study, sections):
    study = open_study(space=PLANE, **sections)
    study.run(Curves())
    assert set(study.runs().reports) == {10}


def test_noise_sends_more_seeds_to_the_contenders(open_study):
    def runs_per_trial(name, sd):
        study = open_study(name, space=PLANE, budget={"trials": 15})
        best = study.run(lambda p, seed: height(p) + np.random.default_rng(seed).normal(0, sd))
        return study.trials().runs, best.trial

    (noisy, winner), (exact, _) = runs_per_trial("noisy", 0.2), runs_per_trial("exact", 0)
    assert len(noisy) == len(exact) == 15
    assert exact.sum() <= 20 < noisy.sum() <= 45
    assert noisy[winner] > noisy.median()


def test_a_cap_on_total_cost_holds_with_the_verdicts_runs_included(open_study):
    study = open_study(budget={"trials": 50, "seeds": 1, "confirm": 4, "max_total": {"cost": 200}})
    best = study.run(lambda params, seed: {"reward": params["x"], "cost": 8 + 2 * params["x"]})
    assert 180 < study.runs().cost.sum() <= 200
    assert best.verdict.runs == 4
    assert "cap of 200 on total cost" in study.history.ending.reason


def test_a_budget_of_minutes_ends_the_search_and_stays_spent(open_study):
    study = open_study(budget={"minutes": 0.005}, search={"engine": "random"})
    study.run(lambda params, seed: time.sleep(0.05) or params["x"])
    count = len(study.runs())
    study.run(lambda params, seed: 0.0)
    assert 1 <= count == len(study.runs()) <= 7
    assert "minutes" in study.history.ending.reason


def test_xi_follows_its_schedule_and_a_large_one_explores(open_study):
    def tried(name, xi):
        study = open_study(name, budget={"trials": 10, "seeds": 1}, search={"xi": xi})
        study.run(lambda params, seed: -((params["x"] - 0.7) ** 2))
        return study.trials().x[5:], [d.gp["xi"] for d in study.history.decisions if d.gp]

    assert tried("falling", {"start": 1.0, "end": 0.0})[1] == pytest.approx(
        [0.5, 0.4, 0.3, 0.2, 0.1]
    )
    assert (tried("bold", 1.0)[0] - 0.7).abs().median() > (
        tried("greedy", 0)[0] - 0.7
    ).abs().median()


def test_a_grid_tries_each_combination_once_in_order(open_study):
    space = {"a": {"choices": [2, 1]}, "b": {"low": 0, "high": 1, "type": "int", "when": {"a": 2}}}
    study = open_study(space=space, budget={"trials": 9, "seeds": 2}, search={"engine": "grid"})
    study.run(lambda params, seed: params["a"])
    assert [trial.params for trial in study.history.trials] == [
        {"a": 2, "b": 0},
        {"a": 2, "b": 1},
        {"a": 1},
    ]


MIXED = {
    "name": "mixed",
    "objective": {"maximize": "reward"},
    "budget": {"trials": 1},
    "space": {
        "rate": {
            "low": 1e-5,
            "high": 0.1,
            "log": True,
            "also": [0, "auto"],
            "when": {"kind": ["a", "b"]},
        },
        "kind": {"choices": ["a", "b", None, [64, 64]]},
        "width": {"low": 1, "high": 9, "type": "int", "log": True, "also": [4]},
        "flag": {"choices": [0, False, 1.5], "when": {"rate": "auto"}},
    },
}


@given(st.lists(st.floats(0, 1, exclude_max=True), min_size=4, max_size=4))
@settings(derandomize=True, deadline=None)
def test_every_point_is_inside_the_space_and_encodes_back_to_itself(units):
    definition = read_dict(MIXED, "here")
    encoding = Encoding(History("", (Edition(0, definition, 0),)))
    points = encoding.settle(encoding.spread(np.array([units])))
    params = encoding.params(points)
    assert all(definition.space[name].holds(value) for name, value in params.items())
    assert params_key(definition.params_of(params)) == params_key(params)
    assert ("rate" in params) == (params["kind"] in ("a", "b"))
    assert ("flag" in params) == (params.get("rate") == "auto")
    assert type(params["width"]) is int
    np.testing.assert_allclose(
        encoding.features(encoding.locate([params])), encoding.features(points), atol=1e-12
    )
