import math

import numpy as np
import pytest

from bo_service import InputError, Study
from bo_service.search.posterior import posterior_after

X = {"x": {"low": 0, "high": 1}}


def trials(count):
    return {"trials": count, "seeds": 1}


def train(params, seed):
    reward = -((params["x"] - 0.7) ** 2) - (params.get("y", 0.5) - 0.2) ** 2
    return {"reward": reward + {"b": 1, "c": 2}.get(params.get("kind"), 0), "cost": params["x"]}


@pytest.mark.parametrize(
    "shape", [lambda x: -((x - 30) ** 2), lambda x: -(math.log((x + 1) / 31) ** 2)]
)
def test_a_raised_bound_finds_the_optimum_with_old_trials_in_the_gp(open_study, shape):
    open_study(budget=trials(10)).run(lambda params, seed: shape(params["x"]))
    study = open_study(space={"x": {"low": 0, "high": 1000}}, budget=trials(25))
    assert study.run(lambda params, seed: shape(params["x"])).params["x"] == pytest.approx(
        30, abs=4
    )
    assert set(range(10)) <= set(posterior_after(study.history, 24).belief.objective.rows.trials)


def test_after_narrowing_new_trials_and_the_winner_lie_inside(open_study):
    open_study(budget=trials(8)).run(train)
    study = open_study(space={"x": {"low": 0.01, "high": 0.4, "log": True}}, budget=trials(13))
    best = study.run(train)
    assert study.trials().x[8:].between(0.01, 0.4).all()
    assert 0.35 < best.params["x"] <= 0.4
    assert "outside" in best.passed_over


def test_a_new_choice_is_tried_and_a_removed_one_cannot_win(open_study):
    def with_choices(choices, count):
        return open_study(space=X | {"kind": {"choices": choices}}, budget=trials(count)).run(train)

    assert with_choices(["a", "b"], 8).params["kind"] == "b"
    assert with_choices(["a", "b", "c"], 14).params["kind"] == "c"
    assert with_choices(["a"], 16).params["kind"] == "a"


def test_a_setting_can_be_made_tunable_and_fixed_again(open_study):
    open_study(settings={"y": 0.9}, budget=trials(6)).run(train)
    study = open_study(space=X | {"y": {"low": 0, "high": 1}}, budget=trials(16))
    assert study.run(train).params["y"] == pytest.approx(0.2, abs=0.15)
    assert set(study.trials().y[:6]) == {0.9}
    seen = []
    study = open_study(settings={"y": 0.6}, budget=trials(20))
    best = study.run(lambda params, seed: seen.append(params["y"]) or train(params, seed))
    assert seen == [0.6] * 4
    assert best.trial >= 16
    assert list(best.params) == ["x"]


def test_a_new_objective_costs_no_training_and_old_posteriors_replay(open_study):
    study = open_study(budget=trials(9))
    study.run(train)
    points = [{"x": x} for x in np.linspace(0, 1, 9)]
    before = posterior_after(study.history, 7).predict(points)
    limited = {"maximize": "reward", "subject_to": ["cost <= 0.55"]}
    study = open_study(space={"x": {"low": 0, "high": 2}}, objective=limited, budget=trials(9))
    assert study.run(lambda params, seed: pytest.fail("trained")).params["x"] <= 0.55
    after = posterior_after(study.history, 7).predict(points)
    assert (after.mean == before.mean).all() and (after.improvement == before.improvement).all()
    changes = study.history.editions[-1].changes
    assert [change.split(":")[0] for change in changes] == ["[space] x", "[objective] subject_to"]


def test_rescoring_changes_nothing(open_study):
    study = open_study()
    best, revision = study.run(train), study.history.revision
    assert study.best(minimize="cost").trial == study.trials().cost.idxmin()
    with pytest.raises(InputError, match="Did you mean cost"):
        study.best(minimize="cots")
    assert (study.best(), study.history.revision) == (best, revision)


@pytest.mark.parametrize(
    "sections",
    [
        {"settings": {"env": "b"}},
        {},
        {"settings": {"env": "a", "size": 3}},
        {"settings": {"env": "a"}, "space": {"y": X["x"]}},
    ],
)
def test_an_edit_that_makes_runs_incomparable_is_refused_with_the_remedy(open_study, sections):
    study = open_study(settings={"env": "a"}, budget=trials(2))
    study.run(train)
    with pytest.raises(InputError, match='warm_start = "study"'):
        open_study(**sections)
    assert len(study.history.editions) == 1


def test_writing_out_an_agents_default_is_no_change_of_setting(open_study):
    sections = {"space": {"discount": {"low": 0.8, "high": 0.9}}, "budget": trials(1)}
    study = open_study(agent="dqn", **sections)
    study.tell(study.ask(), 1.0)
    assert (
        len(open_study(agent="dqn", settings={"env": "helicopter"}, **sections).history.editions)
        == 2
    )
    with pytest.raises(InputError, match="from dqn to ramdp"):
        open_study(agent="ramdp", **sections)


def test_a_warm_start_tries_the_other_studys_best_first_without_its_scores(open_study):
    best = open_study("old", settings={"env": "a"}, budget=trials(10)).run(train)
    sections = {"settings": {"env": "b"}, "search": {"warm_start": "old"}}
    study = open_study("new", **sections)
    study.run(lambda params, seed: 100 + train(params, seed)["reward"])
    assert study.history.trials[0].params == best.params
    assert study.trials().score.min() > 90
    assert len(open_study("new", **sections).history.editions) == 1


def test_running_the_file_never_lowers_a_budget_that_resume_raised(open_study):
    open_study(budget=trials(2)).set_budget(trials=4)
    assert open_study(budget=trials(3)).history.definition.budget.trials == 4
    assert open_study(budget=trials(5)).history.definition.budget.trials == 5


def test_configurations_are_tried_first_and_conditions_switch_parameters_off(open_study):
    space = X | {
        "target": {"choices": [False, True]},
        "every": {"low": 1, "high": 99, "type": "int", "when": {"target": True}},
    }
    first = [{"x": 0.25, "target": True, "every": 7}, {"x": 1}]
    seen = []
    open_study(space=space, try_first=first, budget=trials(12)).run(
        lambda p, seed: seen.append(p) or p["x"]
    )
    assert seen[:2] == [first[0], {"x": 1.0, "target": False}]
    assert all(("every" in params) == params["target"] for params in seen)


def test_an_imported_study_gets_exactly_its_remaining_trials(tmp_path):
    rng = np.random.default_rng(0)
    table = tmp_path / "old.csv"
    table.write_text("x,reward\n" + "".join(f"{rng.random()},{rng.normal()}\n" for _ in range(27)))
    study = Study.import_file(table, "old", tmp_path / "store.db", maximize="reward")
    study.set_budget(trials=29)
    study.run(lambda params, seed: np.random.default_rng(seed).normal())
    trials = study.trials()
    assert len(trials) == 29
    assert trials.runs.sum() <= 27 + 6


def test_a_once_tuned_setting_can_be_corrected(open_study):
    open_study(space=X | {"y": {"choices": [0.1, 0.5]}}, budget=trials(6)).run(train)
    open_study(settings={"y": 0.77}, budget=trials(7)).run(train)
    study = open_study(settings={"y": 0.1}, budget=trials(7))
    assert study.trials().y[6] == 0.77
    assert study.trials().y[study.best().trial] == 0.1


@pytest.mark.parametrize(
    ("formula", "words"), [("rewrd", "Did you mean reward"), ("reward - std(reward)", "seeds = 2")]
)
def test_an_edited_objective_that_no_run_can_answer_names_the_cause(open_study, formula, words):
    open_study().run(train)
    with pytest.raises(InputError, match=words):
        open_study(objective={"maximize": formula}, budget={"trials": 6, "seeds": 2}).run(train)


def test_rescoring_by_the_same_objective_gives_the_same_answer(open_study):
    study = open_study(budget={"runs": 10})
    best = study.run(lambda params, seed: [train(params, seed)] * 10)
    assert study.best(maximize="reward") == best


def test_a_warm_start_and_the_design_do_not_repeat_a_point(open_study):
    open_study("old", budget=trials(2)).run(train)
    study = open_study("new", search={"warm_start": "old"})
    study.run(train)
    assert study.trials().x.is_unique


def test_a_default_made_tunable_is_the_one_that_the_old_trials_ran_with(open_study):
    sections = {"agent": "dqn", "settings": {"recipe": "paper"}, "budget": trials(1)}
    space = {"discount": {"low": 0.8, "high": 0.9}}
    study = open_study(space=space, **sections)
    study.tell(study.ask(), 1.0)
    study = open_study(space=space | {"batch_size": {"choices": [32, 64]}}, **sections)
    assert study.trials().batch_size[0] == 32


def test_a_grid_and_try_first_miss_no_point_when_an_edit_reorders_them(open_study):
    def tried(values, first, count):
        study = open_study(
            space={"x": {"choices": values}},
            try_first=[{"x": x} for x in first],
            budget=trials(count),
            search={"engine": "grid"},
        )
        while job := study.ask():
            study.tell(job, 1.0)
        return list(study.trials().x)

    assert tried([1, 2, 3, 4, 5], [4, 4, 2], 4) == [4, 2, 1, 3]
    assert tried([0, 1, 2, 3, 4, 5, 6, 7], [7, 4, 6], 20) == [4, 2, 1, 3, 7, 6, 0, 5]
