"""The views of raw runs, and what every view promises."""

import json
from xml.etree import ElementTree

import numpy as np
import plotly.graph_objects as go
import pytest

from bo_service import InputError, Study
from bo_service.plots import VIEWS, Player, view
from bo_service.plots.chart import Line
from bo_service.plots.image import Sheet
from bo_service.plots.pareto import pareto_front
from bo_service.results import rescored

SAFE = {"maximize": "reward", "subject_to": "cost <= 6"}


def learner(params, seed):
    if params["x"] < 1:
        raise RuntimeError("diverged")
    luck = np.random.default_rng(seed).normal()
    for steps in (1000, 2000, 4000):
        reward = params["x"] * steps / 4000 + luck
        yield {"reward": reward, "cost": params["x"], "steps": steps, "baseline_reward": 2.0}


def seeds(trials, count):
    return {"trials": trials, "seeds": count, "confirm": 0}


def levels(panel):
    return {m.label: m.y[0] for m in panel.marks if isinstance(m, Line) and m.dashed}


def check_every_view(history):
    """The kinds that were drawn. The rest have given their reason."""
    drawn = []
    for kind, entry in VIEWS.items():
        if reason := entry.why_not(history):
            with pytest.raises(InputError, match=reason):
                view(history, kind)
            continue
        figure = view(history, kind)
        assert go.Figure(json.loads(json.dumps(figure.plotly(), allow_nan=False))).data
        assert json.loads(figure._render(".json"))["study"] == history.name
        drawn.append(kind)
    return drawn


def test_small_and_failed_studies_get_a_picture_or_a_reason(open_study):
    assert check_every_view(open_study().history) == []
    one = open_study(trials=1)
    one.run(lambda params, seed: 1.0)
    assert check_every_view(one.history) == ["posterior", "best-so-far", "curves", "run", "risk"]
    failed = open_study(name="failed")
    failed.tell(failed.ask(), error="diverged")
    assert check_every_view(failed.history) == ["best-so-far"]


def test_every_view_draws_a_study_with_failures_under_any_objective(open_study):
    study = open_study(budget=seeds(8, 2), objective=SAFE, try_first=[{"x": 5}, {"x": 0}])
    study.run(learner)
    assert check_every_view(study.history) == list(VIEWS)
    assert check_every_view(rescored(study.history, None, "cost", [])) == list(VIEWS)


def test_every_view_draws_an_import_with_equal_or_extreme_scores(tmp_path):
    for name, score in ("flat", lambda x: 1), ("wild", lambda x: -1e30 if x == 3 else x):
        rows = [f"{x},{x % 3},{s},{score(x)},{x}" for s in range(2) for x in range(12)]
        (file := tmp_path / f"{name}.csv").write_text("\n".join(["a,b,seed,reward,cost", *rows]))
        history = Study.import_file(file, name, tmp_path / "s.db", maximize="reward").history
        assert check_every_view(history) == list(VIEWS)
        assert len(view(history, after=10).data.trials) == 10


def test_users_text_stays_text_in_every_view(open_study):
    odd = "<script><b>$a_$\"'%{x}"
    space = {odd: {"choices": [odd, "b"]}, "x": {"low": 0, "high": 1}}
    study = open_study(name=odd, space=space, objective={"maximize": f"`{odd}`"})
    study.run(lambda params, seed: {odd: params["x"], "cost": 1.0})
    for kind in VIEWS:
        figure = view(study.history, kind)
        text = json.dumps(figure.plotly())
        assert not any(part in text for part in ("<script", "<b>", "$", "'%{x}"))
        # As mathematics, "$a_$" would be an error.
        assert ElementTree.fromstring(figure._render(".svg")).tag.endswith("svg")


def test_curves_are_the_leaders_seeds_against_steps_with_limit_and_baseline(open_study):
    study = open_study(budget=seeds(4, 3), objective=SAFE, try_first=[{"x": 4}, {"x": 5}])
    study.run(learner)
    figure = view(study.history, "curves")
    reward, cost = figure.data.curves
    runs = study.history.by_trial[study.nearest().trial]
    table = np.array([[report["reward"] for report in run.reports] for run in runs])
    assert (cost.metric, reward.x) == ("cost", [1000, 2000, 4000])
    expected = [table.mean(0), table.min(0), table.max(0)]
    assert np.allclose([reward.mean, reward.low, reward.high], expected)
    assert [*map(levels, figure.chart.panels)] == [{"baseline": 2}, {"limit: cost <= 6": 6}]
    assert view(study.history, "run", run=runs[1].number).data.curves[0].mean == [*table[1]]


def test_pareto_front_is_what_comparing_every_pair_gives():
    rng = np.random.default_rng(0)
    for count in range(1, 80):
        points = rng.integers(6, size=(count, 2)).astype(float)
        beaten = [((points >= p).all(1) & (points > p).any(1)).any() for p in points]
        assert sorted(pareto_front(points)) == np.flatnonzero(~np.array(beaten)).tolist()


def test_front_wants_more_reward_for_less_cost(open_study):
    study = open_study(try_first=[{"x": x} for x in (1, 4, 5, 9)])
    study.run(lambda params, seed: {"reward": -abs(params["x"] - 5), "cost": params["x"]})
    data = view(study.history, "pareto").data
    assert (data.x, data.y, data.front) == ("cost", "reward", [0, 1, 2])


def test_cvar_is_the_worst_runs_and_an_also_point_is_never_pooled(open_study):
    space = {"x": {"low": 2, "high": 10, "also": [1]}}
    study = open_study(space=space, budget=seeds(5, 2), try_first=[{"x": 1}])
    study.run(learner)
    data = view(study.history, "risk", share=0.5).data
    assert [(pool.values, pool.cvar) for pool in data.listed] == [([1], None)]
    assert (len(data.ranged), data.levels.baseline) == (2, 2)
    for pool in data.ranged:
        rewards = sorted(study.history.runs[run].result["reward"] for run in pool.runs)
        assert (pool.mean, pool.cvar) == pytest.approx((np.mean(rewards), np.mean(rewards[:2])))
    costs = view(study.history, "risk", metric="cost", share=0.5).data.ranged
    assert all(pool.cvar > pool.mean for pool in costs)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("paretto", {}, "Did you mean pareto"),
        ("fit", {"after": 2}, "no such option"),
        ("posterior", {"layer": "feasible"}, "no layer feasible"),
        ("curves", {"trial": -1}, "from 0 to 1"),
        ("run", {"metrics": ["rewad"]}, "Did you mean reward"),
        ("risk", {"share": 0}, "such as 0.1"),
    ],
)
def test_a_bad_option_names_the_remedy(open_study, kind, options, message):
    study = open_study(trials=2)
    study.run(lambda params, seed: params["x"])
    with pytest.raises(InputError, match=message):
        view(study.history, kind, **options)


def test_every_view_draws_a_screening_study_while_it_runs(open_study):
    space = {
        "x": {"low": 1, "high": 10},
        "only": {"choices": ["one"]},
        "kind": {"choices": ["a", "b"]},
        "depth": {"low": 1, "high": 4, "type": "int", "when": {"kind": "b"}},
    }
    study = open_study(space=space, objective=SAFE, search={}, budget={"runs": 9, "confirm": 0})
    study.run(learner)
    assert any(run.state == "stopped" for run in study.history.runs)
    study.set_budget(runs=12)
    assert study.ask()
    assert check_every_view(study.history) == list(VIEWS)
    player = Player(study.history, ["only", "depth"])
    assert all(player.frame(after).plotly()["data"] for after in player.steps)
    assert all(view(study.history, "risk", param=name).plotly()["data"] for name in space)


def test_large_numbers_get_labels_short_enough_not_to_collide(open_study):
    study = open_study()
    study.run(lambda params, seed: [{"reward": 1.0 * n, "steps": 50_000 * n} for n in range(1, 10)])
    chart = view(study.history, "curves").chart
    sheet = Sheet(chart, [chart], dpi=50)
    sheet.fill(chart)
    drawn = sheet.figure
    drawn.draw_without_rendering()
    assert max(len(label.get_text()) for label in drawn.axes[0].get_xticklabels()) <= 4
