"""The numbers of a posterior plot: whose they are, and that nothing later reaches them."""

import numpy as np
import pytest

from bo_service import InputError
from bo_service.search.posterior import posterior_after


def hill(params, seed):
    return {"reward": 100 - (params["x"] - 7) ** 2 - params["y"] ** 2, "cost": params["x"]}


def test_plot_of_trial_5_after_a_restart_at_15_is_the_picture_that_trial_5_had(open_study, saved):
    study, then = open_study(trials=15, search={}), {}
    while job := study.ask():
        # Trial 5 may come from the start design; trial 12 comes from a stored GP.
        if job.trial in (5, 12):
            then[job.trial] = [saved(study.plot(job.trial), suffix) for suffix in ("json", "png")]
        study.tell(job, hill(job.params, job.seed))

    restarted = open_study(trials=15, search={})
    assert len(restarted.history.trials) == 15
    for after in (5, 12):
        figure = restarted.plot(after)
        assert [saved(figure, suffix) for suffix in ("json", "png")] == then[after]
    assert "the GP that proposed trial 12" in figure.chart.title
    assert figure.data.next.params == restarted.history.trials[12].params


def test_json_holds_the_next_point_but_not_its_result_nor_later_trials(open_study, plot_json):
    study = open_study(trials=6)
    study.run(hill)
    data = plot_json(study.plot(3))
    assert [trial["score"] for trial in data["trials"]] == [*study.trials().score[:3]]
    params = study.history.trials[3].params
    assert data["next"] == {"number": 3, "state": "next", "params": params, "score": None}


def test_later_edits_leave_an_earlier_plot_as_it_was(open_study, saved):
    study = open_study()
    study.run(hill)
    before = saved(study.plot(3), "json")
    space = {"x": {"low": 5, "high": 6}, "y": {"low": 0, "high": 1}}
    edited = open_study(trials=6, space=space, objective={"minimize": "cost"})
    edited.run(hill)
    assert saved(edited.plot(3), "json") == before


def test_grids_are_the_posterior_in_the_objectives_own_units(open_study):
    study = open_study(trials=12, objective={"minimize": "0 - reward"})
    study.run(hill)
    data = study.plot().data
    point = {"x": data.axes[0].numbers[40], "y": data.axes[1].numbers[25]}
    found = posterior_after(study.history).predict([point])
    shown = [grid[25][40] for grid in (data.mean, data.sd, data.improvement)]
    assert shown == pytest.approx([found.mean[0], found.sd[0], found.improvement[0]])
    assert shown[0] == pytest.approx(-hill(point, 0)["reward"], abs=5)


@pytest.mark.parametrize(
    ("search", "origin"), [({}, "the start design"), ({"engine": "spsa"}, "the spsa engine")]
)
def test_a_gp_that_proposed_nothing_says_so(open_study, search, origin):
    study = open_study(trials=3, search=search)
    study.run(hill)
    chart = study.plot(2).chart
    assert "first 2 trials, by a GP fitted afterwards, not used to decide" in chart.title
    assert f"Trial 2 came from {origin}, not from this GP." in chart.captions
    assert study.plot().chart.title.endswith(": a GP of the first 3 trials")


def test_more_than_two_parameters_are_sliced_through_the_leader(open_study):
    study = open_study(space={name: {"low": 0, "high": 10} for name in "xyz"})
    study.run(hill)
    figure, best = study.plot(params=["z", "x"]), study.best()
    assert [axis.name for axis in figure.data.axes] == ["z", "x"]
    assert figure.data.held == {"y": best.params["y"]}
    assert f"slice through trial {best.trial}, the leader," in figure.chart.captions[0]


def test_conditional_parameter_has_values_only_where_it_is_used(open_study):
    space = {
        "optimizer": {"choices": ["adam", "sgd"]},
        "momentum": {"low": 0, "high": 1, "when": {"optimizer": "sgd"}},
    }
    study = open_study(trials=5, space=space)
    study.run(lambda params, seed: -params.get("momentum", -1))
    known = np.isfinite(np.array(study.plot().data.mean, dtype=float))
    assert known[0].tolist() == [True, False]
    assert (known[1:] == [False, True]).all()

    assert study.best().params == {"optimizer": "adam"}
    alone = study.plot(params=["momentum"])
    assert alone.data.held == {"optimizer": "sgd"}
    assert "that trial differs in optimizer" in alone.chart.captions[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params": ["xx"]}, "Did you mean x"),
        ({"params": ["x", "x"]}, "two different ones"),
        ({"after": 9}, "from 1 to 2"),
    ],
)
def test_a_plot_that_cannot_be_made_names_the_remedy(open_study, arguments, message):
    study = open_study(trials=2)
    study.run(hill)
    with pytest.raises(InputError, match=message):
        study.plot(**arguments)
