"""Where things are drawn, and the files that come of it."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bo_service import InputError
from bo_service.core.space import Parameter
from bo_service.plots import VIEWS
from bo_service.plots.chart import RED, Band, Cells, Line, Markers
from bo_service.plots.posterior_chart import PosteriorCharts
from bo_service.plots.ruler import Ruler
from bo_service.plots.slicing import sweep

ONE = {"x": {"low": 0, "high": 10}}


def slope(params, seed):
    return {"reward": params["x"], "cost": params["x"]}


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def ruler(**entry):
    return Ruler(sweep("p", Parameter(**entry), 61))


def test_zero_has_its_own_strip_beside_a_log_axis():
    side = ruler(low=0.01, high=100, log=True, also=[0])
    zero, logarithmic = side.strips
    assert zero.edges[0] < side.place({"p": 0}) < zero.edges[1] < logarithmic.edges[0]
    assert [side.place({"p": v}) for v in (0.01, 1, 10)] == pytest.approx([0, 0.5, 0.75])
    assert [text for _, text in side.scale.ticks] == ["0", "0.01", "0.1", "1", "10", "100"]


@pytest.mark.parametrize("log", [False, True])
def test_a_ranges_cells_are_even_and_centred_on_their_values(log):
    side = ruler(low=0.003, high=70, log=log)
    (strip,) = side.strips
    assert np.diff(strip.edges) == pytest.approx(1 / 60)
    places = [side.place({"p": value}) for value in side.sweep.numbers]
    assert strip.centres == pytest.approx(places, abs=1e-6)
    assert side.scale.limits == (strip.edges[0], strip.edges[-1])


def test_no_view_writes_minus_zero(open_study):
    study = open_study(objective={"minimize": "cost"}, try_first=[{"x": -0.0, "y": 0.0}])
    study.run(lambda params, seed: {"cost": -0.0, "reward": -0.0})
    for kind in VIEWS:
        chart = study.plot(kind=kind).chart
        names = [name for panel in chart.panels for m in marks(panel, Markers) for name in m.names]
        assert not re.search(r"-0(?![.\d])", " ".join([*names, *chart.captions])), kind


def test_each_whole_number_and_each_choice_has_one_cell():
    for side in ruler(low=1, high=4, type="int"), ruler(choices=["a", [1], 3, None]):
        (strip,) = side.strips
        assert strip.edges == pytest.approx([0, 0.25, 0.5, 0.75, 1])
        assert side.place({"p": 3}) == pytest.approx(0.625)
        assert not strip.smooth


@pytest.mark.parametrize(
    "entry",
    [
        {"low": 0.9999, "high": 0.99999},
        {"low": 1e-30, "high": 1e30, "log": True},
        {"low": 0.8, "high": 0.99, "log": True},
        {"low": 1, "high": 10**9, "type": "int", "log": True},
    ],
)
def test_ticks_are_labelled_with_the_values_at_their_places(entry):
    side = ruler(**entry)
    assert 3 <= len(side.scale.ticks) <= 9
    for place, text in side.scale.ticks:
        assert side.place({"p": float(text)}) == pytest.approx(place, abs=1e-6)


def test_markers_tell_observed_failed_stopped_leader_and_next_apart(open_study):
    study = open_study(trials=5, try_first=[{"x": x} for x in (1, 2, 3, 4, 5)])
    study.run(lambda params, seed: params["x"] if params["x"] != 2 else float("nan"))
    data = study.plot(4).data
    stopped = replace(data.trials[0], state="stopped", score=None)
    data = replace(data, trials=[stopped, *data.trials[1:]], notes=["a fallback"])
    chart = PosteriorCharts(data).chart()
    drawn = {m.label: (m.x, m.symbol.shape, m.symbol.fill) for m in marks(chart.panels[0], Markers)}
    assert drawn.pop("failed")[:2] == ([0.2], "x")
    assert drawn == {
        "stopped or paused": ([0.1], "circle", None),
        "observed": ([0.3], "circle", "white"),
        "leader: trial 3": ([0.4], "star", "white"),
        "next: trial 4": ([0.5], "diamond", RED),
    }
    assert "Note: a fallback" in chart.captions


@pytest.mark.parametrize("params", [["x"], ["x", "y"]])
def test_boundary_lies_where_the_cost_reaches_its_limit(open_study, params):
    study = open_study(trials=12, objective={"maximize": "reward", "subject_to": "cost <= 6"})
    study.run(slope)
    chart = study.plot(params=params).chart
    assert chart.panels[-1].title == "Chance of meeting the constraints"
    boundary = [line.x for line in marks(chart.panels[0], Line) if line.dashed]
    assert np.concatenate(boundary) == pytest.approx(0.6, abs=0.06)


def test_one_parameter_gives_a_curve_with_a_band_that_an_outlier_cannot_flatten(open_study):
    study = open_study(trials=12, space=ONE, try_first=[{"x": 0}])
    study.run(lambda params, seed: params["x"] or -1e30)
    panel = study.plot().chart.panels[0]
    (band,), (curve,) = marks(panel, Band), marks(panel, Line)
    assert (band.low <= curve.y).all() and (curve.y <= band.high).all()
    assert not marks(panel, Cells)
    assert panel.y.limits[0] > -1e3


def test_trials_outside_a_narrowed_range_are_counted_and_not_drawn(open_study, saved):
    open_study(trials=3, space=ONE, try_first=[{"x": x} for x in (0, 5, 10)]).run(slope)
    figure = open_study(trials=3, space={"x": {"low": 4, "high": 6, "log": True}}).plot()
    assert sum(len(mark.x) for mark in marks(figure.chart.panels[0], Markers)) == 1
    assert any("not drawn: 2" in caption for caption in figure.chart.captions)
    assert saved(figure, "png").startswith(b"\x89PNG")


def test_every_format_keeps_users_text_as_text(open_study, saved, plot_json):
    name, choice = "</title><script>alert(1)</script> $\\oops$", "<b>$a_$</b>"
    study = open_study(name=name, space={**ONE, "$\\y$": {"choices": [choice, "b"]}})
    study.run(lambda params, seed: 1.0)
    figure = study.plot()

    assert figure._repr_png_().startswith(b"\x89PNG")
    assert saved(figure, "PDF").startswith(b"%PDF")
    assert b"<script" not in saved(figure, "svg")
    assert plot_json(figure)["study"] == name
    page = saved(figure, "html").decode()
    assert "<script>alert" not in page and "&lt;script&gt;alert(1)" in page
    assert "<script src" not in page and "Plotly.newPlot" in page
    ticks = figure.plotly()["layout"]["yaxis"]["ticktext"]
    assert ticks[0] == "&lt;b&gt;&#36;a_&#36;&lt;/b&gt;"


def test_save_refuses_an_unknown_suffix(open_study, tmp_path):
    study = open_study(trials=1)
    study.run(slope)
    with pytest.raises(InputError, match=r"\.png, \.svg"):
        study.plot().save(tmp_path / "figure.bmp")


def test_bad_path_is_refused_before_the_store_or_torch_is_touched(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bo_service", "plot", "nothing"]
    done = subprocess.run(
        [*command, "--out", "missing/a.png"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "there is no folder missing" in done.stderr
    assert " torch" not in done.stderr and "sqlalchemy" not in done.stderr
