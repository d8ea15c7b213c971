import numpy as np
import pytest

from bo_service import InputError

BUDGET = {"trials": 5, "seeds": 2, "confirm": 12}
LIMITED = {"maximize": "reward", "subject_to": ["cost <= 25"]}


def trainer(fresh):
    """The search's ten runs all look safe; `fresh` gives the metrics of later ones."""
    seeds = []

    def train(params, seed):
        seeds.append(seed)
        metrics = {"reward": params["x"], "cost": 10.0}
        return metrics | (fresh(np.random.default_rng(seed)) if len(seeds) > 10 else {})

    return train


@pytest.mark.parametrize(
    ("fresh", "outcome"),
    [
        (lambda rng: {"cost": rng.normal(15, 2)}, "pass"),
        (lambda rng: {"cost": rng.normal(25, 5)}, "inconclusive"),
        (lambda rng: {"cost": rng.normal(35, 2)}, "fail"),
        (lambda rng: {"baseline_reward": rng.normal(-1, 0.1)}, "pass"),
        (lambda rng: {"baseline_reward": rng.normal(2, 0.1)}, "fail"),
        (lambda rng: {"cost": np.nan if rng.random() < 0.3 else 1.0}, "inconclusive"),
        (lambda rng: 1 / 0, "fail"),
    ],
)
def test_the_verdict_judges_fresh_runs_and_never_changes_the_choice(open_study, fresh, outcome):
    unconfirmed = open_study("plain", objective=LIMITED, budget=BUDGET | {"confirm": 0}).run(
        trainer(fresh)
    )
    study = open_study(objective=LIMITED, budget=BUDGET)
    best = study.run(trainer(fresh))
    assert (best.verdict.outcome, best.verdict.runs) == (outcome, 12)
    assert (best.trial, best.estimate) == (unconfirmed.trial, unconfirmed.estimate)
    assert study.runs().seed.is_unique


@pytest.mark.parametrize(("baseline", "outcome"), [(0.1, "pass"), (2, "fail")])
def test_a_baseline_may_be_a_number(open_study, baseline, outcome):
    study = open_study(objective={"maximize": "reward", "baseline": baseline}, budget=BUDGET)
    assert study.run(lambda params, seed: params["x"]).verdict.outcome == outcome


def test_confirm_adds_fresh_seeds_and_a_new_winner_voids_the_verdict(open_study):
    def train(params, seed):
        return params["x"]

    study = open_study(budget=BUDGET)
    study.run(train)
    assert study.confirm(5, train).runs == 17
    assert study.runs().seed.is_unique
    assert open_study(objective={"minimize": "reward"}, budget=BUDGET).best().verdict is None


@pytest.mark.parametrize(
    ("budget", "runs"), [({"trials": 6, "seeds": 2}, 3), ({"runs": 100, "seeds": 50}, 20)]
)
def test_by_default_the_verdict_takes_a_quarter_of_the_runs_up_to_twenty(open_study, budget, runs):
    study = open_study(budget=budget | {"confirm": None})
    assert study.run(lambda params, seed: params["x"]).verdict.runs == runs


def test_a_cvar_that_the_seeds_cannot_support_is_refused(open_study):
    tail = {"maximize": "cvar(reward, 0.2)"}
    with pytest.raises(InputError, match="seeds = 10"):
        open_study(objective=tail, budget={"trials": 2})
    with pytest.raises(InputError, match="confirm = 10"):
        open_study(objective=tail, budget={"trials": 2, "seeds": 10, "confirm": 5})
    study = open_study(budget={"trials": 2, "seeds": 3})
    study.run(lambda params, seed: params["x"])
    with pytest.raises(InputError, match="at least 10 runs"):
        study.best(**tail)
