import numpy as np
import pytest


def bowl(params, seed):
    return -((params["x"] - 0.85) ** 2) - (params["y"] - 0.2) ** 2


def points(study):
    return study.trials()[["x", "y"]].to_numpy()


def centre(study, pairs=1):
    """Where the last pairs of trials lie, on average."""
    return points(study)[-2 * pairs :].mean(0)


def test_spsa_climbs_to_the_optimum(open_study):
    study = open_study("spsa", 40)
    study.run(bowl)
    assert centre(study) == pytest.approx([0.85, 0.2], abs=0.07)


def test_spsa_takes_the_same_path_whatever_the_objectives_scale_and_direction(open_study):
    plain, scaled = open_study("spsa", 10), open_study("spsa", 10, objective={"minimize": "reward"})
    plain.run(bowl)
    scaled.run(lambda params, seed: 5e8 - 1e9 * bowl(params, seed))
    assert points(scaled) == pytest.approx(points(plain))


def test_spsa_resumed_in_the_middle_of_a_pair_makes_the_same_trials(open_study):
    whole = open_study("spsa", 8)
    whole.run(bowl)
    open_study("spsa", 3, name="broken").run(bowl)
    resumed = open_study("spsa", 8, name="broken")
    resumed.run(bowl)
    assert np.array_equal(points(resumed), points(whole))


def test_spsa_backs_away_from_crashes(open_study):
    study = open_study("spsa", 30)
    study.run(lambda params, seed: params["x"] if params["x"] < 0.7 else float("nan"))
    assert 0.5 < centre(study, pairs=5)[0] < 0.7


def test_spsa_stays_near_a_limit_that_the_optimum_breaks(open_study):
    study = open_study("spsa", 30, objective={"maximize": "reward", "subject_to": "cost <= 300"})
    study.run(lambda params, seed: {"reward": params["x"], "cost": 1000 * params["x"]})
    assert 0.1 < centre(study, pairs=5)[0] < 0.35


def test_spsa_moves_through_discrete_and_conditional_parameters(open_study):
    space = {
        "layers": {"low": 1, "high": 5, "type": "int"},
        "loss": {"choices": ["squared", "huber"]},
        "delta": {"low": 0.1, "high": 10, "log": True, "also": [0], "when": {"loss": "huber"}},
    }
    study = open_study("spsa", 20, space=space)
    study.run(lambda params, seed: params["layers"] + (params["loss"] == "huber"))
    assert all(map(study.history.inside, study.history.trials))
    assert study.trials().score.max() == 6


def test_spsa_leaves_a_plateau(open_study):
    study = open_study("spsa", 12)
    study.run(lambda params, seed: 1.0)
    assert np.abs(points(study) - 0.5).max() > 0.3


def test_spsa_hands_out_more_work_while_runs_are_going(open_study):
    study = open_study("spsa", 5)
    assert [study.ask().trial for _ in range(5)] == [0, 1, 2, 3, 4]


def test_spsa_does_not_take_another_engines_trials_for_its_pairs(open_study):
    open_study("random", 3, name="switched").run(bowl)
    study = open_study("spsa", 5, name="switched")
    study.run(bowl)
    assert centre(study) == pytest.approx([0.5, 0.5])
