import math
import random

import numpy as np
import pytest
import torch

from bo_service import InputError, Study, StudyError


def noisy(params, seed):
    return -((params["x"] - 0.7) ** 2) + np.random.default_rng(seed).normal(0, 0.01)


@pytest.mark.parametrize("budget", [{"trials": 8, "seeds": 2}, {"runs": 12}])
def test_ask_and_tell_give_the_same_study_as_run(open_study, budget):
    ran, told = open_study("ran", budget=budget), open_study("told", budget=budget)
    ran.run(noisy)
    while job := told.ask():
        told.tell(job, {"reward": noisy(job.params, job.seed)})
    assert told.trials().equals(ran.trials())
    assert told.best() == ran.best()


def test_jobs_that_are_out_together_differ_and_can_be_told_in_any_order(open_study):
    study = open_study(budget={"trials": 5, "seeds": 1})
    study.run(noisy)
    study.set_budget(trials=8)
    jobs = [study.ask() for _ in range(3)]
    assert study.ask() is None
    assert len({round(job.params["x"], 3) for job in jobs}) == 3
    for job in reversed(jobs):
        study.tell(job, job.params["x"])
    trials = study.trials()[5:]
    assert trials.score.tolist() == trials.x.tolist()


def test_a_bad_tell_stores_nothing(open_study):
    study, other = open_study(), open_study("other")
    job = study.ask()
    other.ask()
    for wrong, words in [({"rewrd": 1}, "needs the metric reward"), (None, "no number")]:
        with pytest.raises(InputError, match=words):
            study.tell(job, wrong)
    with pytest.raises(InputError, match="not from other"):
        other.tell(job, 1.0)
    study.tell(job, torch.tensor(2.0))
    with pytest.raises(InputError, match="already told"):
        study.tell(job, 3.0)
    study.tell(study.ask(), error=RuntimeError("out of memory"))
    assert study.runs().state.tolist() == ["complete", "failed"]
    assert study.runs().reward[0] == 2.0


def test_minimising_reports_in_the_users_own_units(open_study):
    study = open_study(objective={"minimize": "loss"}, budget={"trials": 12, "seeds": 1})
    best = study.run(lambda params, seed: {"loss": 1000 + 50 * (params["x"] - 0.3) ** 2})
    assert best.params["x"] == pytest.approx(0.3, abs=0.03)
    assert best.estimate == pytest.approx(1000, abs=0.1)


def test_a_tail_objective_prefers_the_steady_setting(open_study):
    study = open_study(
        objective={"maximize": "cvar(reward, 0.2)"}, budget={"trials": 8, "seeds": 10}
    )
    best = study.run(lambda p, seed: np.random.default_rng(seed).normal(p["x"], 3 * p["x"]))
    assert best.params["x"] < 0.25


def test_a_misspelt_metric_stops_the_study_at_once_and_keeps_the_run(open_study):
    with pytest.raises(InputError, match=r"metric rewrd.*holds: reward"):
        open_study(objective={"maximize": "rewrd"}).run(noisy)
    study = open_study()
    assert study.trials().score.notna().tolist() == [True]
    study.run(noisy)
    assert len(study.runs()) == 6


def test_the_search_leaves_global_generators_and_threads_alone(open_study):
    def state():
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        )

    before = state()
    open_study(budget={"runs": 12}).run(noisy)
    assert state() == before


def test_a_study_opens_by_name_and_an_unknown_name_suggests_one(open_study, tmp_path):
    best = open_study("alpha").run(noisy)
    assert Study.open("alpha", store=tmp_path / "store.db").best() == best
    with pytest.raises(InputError, match="Did you mean alpha"):
        Study.open("alpah", store=tmp_path / "store.db")


def test_tables_keep_parameters_and_metrics_with_reserved_names(open_study):
    study = open_study(space={"state": {"low": 0, "high": 1}}, budget={"trials": 2, "seeds": 1})
    study.run(lambda params, seed: {"reward": 1.0, "seconds": 7.0, "odd": math.nan})
    runs = study.runs()
    assert runs.state.tolist() == ["complete"] * 2
    assert runs["params.state"].between(0, 1).all()
    assert runs["metrics.seconds"].tolist() == [7.0] * 2


def test_a_trainer_that_is_broken_on_resume_does_not_burn_the_budget(open_study):
    study = open_study()
    study.run(noisy)
    study.set_budget(trials=30)
    with pytest.raises(StudyError, match="ZeroDivisionError"):
        study.run(lambda params, seed: 1 / 0)
    assert len(study.trials()) == 12
    study.run(noisy)
    assert study.trials().state.tolist() == ["complete"] * 30


def test_a_paused_run_that_is_finished_by_tell_keeps_the_told_result(open_study):
    def curve(params, seed):
        if len(study.history.trials) > 6:
            raise KeyboardInterrupt
        yield from [params["x"] - 9] * 9 + [params["x"]]

    study = open_study(budget={"runs": 14})
    with pytest.raises(KeyboardInterrupt):
        study.run(curve)
    while job := study.ask():
        study.tell(job, job.params["x"])
    complete = study.runs().query("state == 'complete'")
    assert 4 in complete.reports.tolist()
    assert complete.reward.tolist() == complete.x.tolist()


def test_runs_are_not_screened_on_reports_that_lack_the_objective(open_study):
    study = open_study(budget={"runs": 8})
    study.run(lambda params, seed: [{"loss": 1.0}] * 9 + [{"reward": params["x"]}])
    assert study.runs().reports.tolist() == [10] * 8
