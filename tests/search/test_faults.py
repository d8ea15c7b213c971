"""Inputs on which tuners are known to go wrong."""

import math

import numpy as np
import pytest
from linear_operator.utils.errors import NotPSDError

from bo_service.search import surface

TWENTY = {"trials": 20, "seeds": 1}
LIMITED = {"maximize": "reward", "subject_to": ["cost <= 25"]}


def noise(seed, sd):
    return np.random.default_rng(seed).normal(0, sd)


def peak(params, seed):
    return -((params["x"] - 0.7) ** 2) + noise(seed, 0.005)


@pytest.mark.parametrize(("seed", "failure"), [(0, None), (1, math.nan), (2, math.inf), (3, None)])
def test_the_search_learns_where_the_trainer_crashes(open_study, seed, failure):
    def train(params, seed):
        if params["x"] > 0.8 and failure is None:
            raise RuntimeError("diverged")
        return failure if params["x"] > 0.8 else params["x"]

    study = open_study(seed=seed, budget={"trials": 20})
    assert 0.75 < study.run(train).params["x"] <= 0.8
    assert (study.trials().state == "failed").sum() < 5


def test_failed_runs_count_against_their_trial(open_study):
    def train(params, seed):
        if params["kind"] == "fragile" and seed % 3 == 0:
            raise RuntimeError("diverged")
        return {"fragile": 1.05, "steady": 1.0, "poor": 0.0}[params["kind"]] + noise(seed, 0.01)

    space = {"kind": {"choices": ["fragile", "steady", "poor"]}}
    best = open_study(space=space, budget={"trials": 3, "seeds": 9}).run(train)
    assert best.params == {"kind": "steady"}
    assert "runs failed" in best.passed_over


def test_after_one_point_twenty_times_the_search_goes_on_elsewhere(open_study):
    first = open_study(try_first=[{"x": 0.5}], budget={"trials": 1, "seeds": 20})
    first.run(lambda params, seed: 1.0)
    study = open_study(try_first=[{"x": 0.5}], budget={"trials": 10, "seeds": 1})
    best = study.run(lambda params, seed: 1.0)
    assert study.trials().x.nunique() == 10
    assert best.estimate == pytest.approx(1.0, abs=1e-3)
    assert "same score" in best.notes[0]


@pytest.mark.parametrize("budget", [{"trials": 10}, {"trials": 10, "seeds": 1}, {"runs": 10}])
def test_a_small_space_is_tried_once_and_the_ending_says_so(open_study, budget):
    study = open_study(
        space={"a": {"choices": [0, 1]}, "b": {"choices": ["u", "v"]}}, budget=budget
    )
    best = study.run(lambda params, seed: params["a"] + (params["b"] == "v") + noise(seed, 0.1))
    assert best.params == {"a": 1, "b": "v"}
    assert len(study.trials()) == 4
    assert study.runs().seed.is_unique
    assert study.history.ending.reason in (
        "every point of the space has been tried",
        "the budget of 10 runs is spent",
    )


def test_with_nothing_feasible_there_is_no_winner_but_a_nearest_miss(open_study):
    study = open_study(objective=LIMITED, budget={"trials": 8, "seeds": 1, "confirm": 5})
    assert study.run(lambda params, seed: {"reward": params["x"], "cost": 30}) is None
    miss = study.nearest()
    assert (miss.feasible, miss.verdict, miss.trial) == (False, None, miss.raw_trial)
    assert miss.constraints["cost <= 25"] == pytest.approx(30)
    assert set(study.runs().purpose) == {"search"}


def test_a_limit_of_zero_can_be_met(open_study):
    study = open_study(objective={"maximize": "reward", "subject_to": ["cost <= 0"]}, budget=TWENTY)
    best = study.run(
        lambda params, seed: {"reward": params["x"], "cost": max(0, params["x"] - 0.6)}
    )
    assert 0.45 < best.params["x"] <= 0.6


def test_the_winner_of_a_noisy_study_truly_meets_its_limit(open_study):
    def train(params, seed):
        return {
            "reward": params["x"] + noise(seed, 0.02),
            "cost": 50 * params["x"] + noise(seed + 1, 3),
        }

    found = [
        open_study(f"s{n}", seed=n, objective=LIMITED, budget={"runs": 25}).run(train)
        for n in range(5)
    ]
    assert all(best.params["x"] > 0.38 for best in found)
    assert sum(best.params["x"] > 0.5 for best in found) <= 1


@pytest.mark.parametrize("luck", [1.0, 1e9, 1e300, -1e300])
@pytest.mark.parametrize("budget", [TWENTY, {"runs": 20}])
def test_one_lucky_or_absurd_run_does_not_decide_the_winner(open_study, luck, budget):
    calls = []

    def train(params, seed):
        calls.append(seed)
        return peak(params, seed) + luck * (len(calls) == 1)

    best = open_study(try_first=[{"x": 0.2}], budget=budget).run(train)
    assert best.params["x"] == pytest.approx(0.7, abs=0.08)
    assert best.estimate == pytest.approx(0, abs=0.02)
    assert best.notes
    if luck > 0:
        assert best.raw_trial == 0
        assert "luck" in best.passed_over


def test_a_narrow_peak_is_not_taken_for_luck(open_study):
    def train(params, seed):
        return peak(params, seed) + math.exp(-(((params["x"] - 0.2) / 0.02) ** 2))

    best = open_study(try_first=[{"x": 0.2}], budget=TWENTY).run(train)
    assert best.params["x"] == pytest.approx(0.2, abs=0.01)


def test_an_also_point_is_tried_and_can_win(open_study):
    space = {"kappa": {"low": 0.001, "high": 1000, "log": True, "also": [0]}}
    study = open_study(space=space, budget={"trials": 12, "seeds": 1})
    best = study.run(lambda p, seed: 2.0 if p["kappa"] == 0 else -abs(math.log10(p["kappa"])))
    assert best.params == {"kappa": 0}


def test_a_fit_that_fails_is_recorded_and_the_study_goes_on(open_study, monkeypatch):
    def fail(*arguments):
        raise NotPSDError("no")

    monkeypatch.setattr(surface, "fit", fail)
    study = open_study(budget={"trials": 8, "seeds": 1})
    assert "could not be fitted" in study.run(peak).notes[0]
    assert len(study.trials()) == 8


@pytest.mark.parametrize("seed", range(3))
def test_several_lucky_runs_do_not_hide_one_another(open_study, seed):
    calls = []

    def train(params, seed):
        calls.append(seed)
        return peak(params, seed) + 100 * (len(calls) in (2, 4, 15))

    best = open_study(seed=seed, budget={"runs": 26}).run(train)
    assert best.params["x"] == pytest.approx(0.7, abs=0.1)


def test_noisy_trials_with_several_seeds_are_not_proposed_twice(open_study):
    study = open_study(budget={"trials": 16, "seeds": 3})
    study.run(lambda params, seed: peak(params, seed) + noise(seed + 1, 0.05))
    assert np.diff(np.sort(study.trials().x)).min() > 0.015


def test_the_best_raw_score_within_the_limits_is_explained_too(open_study):
    first = [{"x": x} for x in (0.1, 0.499, 0.9)]
    study = open_study(objective=LIMITED, try_first=first, budget={"trials": 3, "seeds": 1})
    best = study.run(lambda params, seed: {"reward": params["x"], "cost": 50 * params["x"]})
    assert best.trial == 0
    assert "breaks cost <= 25" in best.passed_over and "in trial 1" in best.passed_over
