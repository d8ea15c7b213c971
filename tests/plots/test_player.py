"""The player's steps, its still scales and its GIF."""

import json

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from bo_service import InputError
from bo_service.plots import Player, view
from bo_service.plots.image import Sheet, _pictures
from bo_service.plots.player import spread
from bo_service.results import rescored


def hill(params, seed):
    return {"reward": 100 - (params["x"] - 7) ** 2, "cost": params["x"]}


def test_posterior_after_trial_5_is_the_same_then_in_a_new_process_and_after_24(user):
    budget = {"trials": 24, "seeds": 1, "confirm": 0}
    space = {name: {"low": 0, "high": 10} for name in "xy"}
    user.define(name="hill", space=space, budget=budget, search={"xi": {"start": 1.0}})
    study, before, then = user.open(), {}, {}
    while job := study.ask():
        if job.trial in (5, 12):
            then[job.trial] = study.plot(job.trial)._render(".json")
        study.tell(job, hill(job.params, job.seed))
        if job.trial + 1 in (5, 12):
            before[job.trial + 1] = study.plot().data
    user.finish("plot", "hill", "--after", "5", "--out", "5.json")
    assert (user.path / "5.json").read_bytes() == then[5]
    for after, written in then.items():
        assert Player(study.history).frame(after)._render(".json") == written
        for layer in ("mean", "sd", "improvement"):
            assert getattr(before[after], layer) == json.loads(written)[layer]


@pytest.mark.parametrize("params", [["x"], ["x", "y"]])
def test_scales_hold_still_from_step_to_step(open_study, params):
    study = open_study(trials=6, objective={"maximize": "reward", "subject_to": "cost <= 6"})
    study.run(hill)
    player = Player(study.history, params)
    scales = [[(p.y, p.colours) for p in player.frame(n).chart.panels] for n in player.steps]
    assert len(scales) == 6 and all(own == scales[0] for own in scales)
    assert [len(player.frame(3, layer).chart.panels) for layer in player.layers] == [1] * 4


def test_steps_leave_out_what_had_no_score_or_no_such_parameter(open_study):
    study = open_study(trials=4, space={"x": {"low": 0, "high": 10}}, settings={"y": 0})
    study.tell(study.ask(), error="diverged")
    study.run(hill)
    study = open_study(trials=6)
    study.run(hill)
    assert Player(study.history, ["x"]).steps == [2, 3, 4, 5, 6]
    player = Player(study.history)
    assert [player.frame(after).data.after for after in player.steps] == [4, 5, 6]
    assert spread(player.steps, 2) == [4, 6]


def test_another_objective_gets_its_own_gp_at_every_step(open_study):
    study = open_study(trials=13, search={})
    study.run(hill)
    figure = Player(rescored(study.history, minimize="cost")).frame(12)
    data = figure.data
    assert (data.objective, data.proposed, len(data.trials)) == ("cost", False, 12)
    assert np.array(data.mean)[30] == pytest.approx(data.axes[0].numbers, abs=1.5)
    assert "the GP of the study's own objective" in figure.chart.captions[0]


@pytest.mark.parametrize("params", [["x"], ["x", "y"]])
def test_a_gifs_frame_keeps_nothing_of_the_one_before_even_across_an_edit(open_study, params):
    open_study(trials=2).run(hill)
    study = open_study(trials=4, objective={"maximize": "reward", "subject_to": "cost <= 6"})
    study.run(hill)
    charts = study.plot(params=params).frames()
    assert len(charts[0].panels) < len(charts[-1].panels)
    *_, last = _pictures(charts)
    sheet = Sheet(charts[-1], charts, dpi=75)
    sheet.fill(charts[-1])
    canvas = FigureCanvasAgg(sheet.figure)
    canvas.draw()
    differs = np.abs(np.asarray(canvas.buffer_rgba())[..., :3] - np.asarray(last, int)) > 8
    assert differs.mean() < 1e-4


def test_gif_plays_the_posterior_up_to_the_chosen_trial(open_study, tmp_path):
    study = open_study()
    study.run(hill)
    view(study.history, after=3, layer="mean").save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3
    with pytest.raises(InputError, match="only the posterior"):
        view(study.history, "risk").save(tmp_path / "b.gif")
