import json

import pytest

from bo_service import InputError


def test_real_snapshot_has_its_trials_parameters_and_both_objectives(bring, user_files):
    imported = bring(user_files / "ax_client_snapshot.json")
    history = imported.history
    assert (len(history.trials), len(history.definition.space)) == (16, 4)
    assert all(run.state == "complete" and len(run.result) == 2 for run in history.runs)
    assert history.runs[0].result == {"overpotential": -358, "overpotential_slope": 0.00015}
    assert history.definition.objective.maximize == "overpotential"
    assert any("--maximize overpotential_slope" in note for note in imported.notes)


@pytest.mark.filterwarnings("ignore")
def test_current_client_keeps_its_space_constraints_curves_and_failures(bring, tmp_path):
    from ax.api.client import Client
    from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig

    client = Client()
    client.configure_experiment(
        [
            RangeParameterConfig("lr", (1e-4, 1), "float", scaling="log"),
            RangeParameterConfig("discount", (0, 1), "float"),
            RangeParameterConfig("sync", (1, 100), "int"),
            ChoiceParameterConfig("target", [True, False], "bool", True, {True: ["sync"]}),
            ChoiceParameterConfig("env", ["cartpole"], "str"),
        ],
        parameter_constraints=["discount <= 0.9"],
    )
    client.configure_optimization("-eval/loss", ["cost <= 3", "speed >= 0.9 * baseline"])
    first = {"lr": 0.1, "discount": 0.5, "sync": 5, "target": True, "env": "cartpole"}
    client.attach_baseline(first)
    client.attach_data(0, {"eval/loss": 9.0}, progression=1)
    client.complete_trial(0, {"eval/loss": (2.0, 0.1), "cost": 1.0, "speed": 50.0}, progression=2)
    client.attach_trial({"lr": 0.5, "discount": 0.5, "target": False, "env": "cartpole"})
    client.mark_trial_failed(1, "out of memory")
    client.attach_trial(first | {"lr": 0.2})
    client.save_to_json_file(str(tmp_path / "ax.json"))

    imported = bring(tmp_path / "ax.json")
    history, definition = imported.history, imported.history.definition
    assert str(definition.objective) == "minimize `eval/loss` subject to cost <= 3, speed >= 45"
    assert definition.settings == {"env": "cartpole"}
    assert definition.space["lr"].log and definition.space["sync"].when == {"target": [True]}
    assert history.trials[0].params == {"lr": 0.1, "discount": 0.5, "sync": 5, "target": True}
    assert [report["eval/loss"] for report in history.runs[0].reports] == [9, 2]
    assert [run.state for run in history.runs] == ["complete", "failed", "stopped"]
    assert history.runs[1].error == "out of memory"
    assert any("parameter constraint" in note for note in imported.notes)


def batch_snapshot(objective):
    """An older layout: a batch trial, and data attached twice."""

    def data(mean):
        frame = {
            "arm_name": {"0": "a", "1": "b"},
            "metric_name": {"0": "val.f1", "1": "val.f1"},
            "mean": {"0": mean, "1": 0.5},
        }
        return {"df": {"value": json.dumps(frame)}}

    arms = [{"name": "a", "parameters": {"x": 1}}, {"name": "b", "parameters": {"x": 2}}]
    trial = {
        "index": 0,
        "status": {"name": "COMPLETED"},
        "generator_run_structs": [{"generator_run": {"arms": arms}}],
    }
    return {
        "search_space": {
            "parameters": [{"__type": "ChoiceParameter", "name": "x", "values": [1, 2]}]
        },
        "optimization_config": {"objective": objective},
        "trials": {"0": trial},
        "data_by_trial": {"0": {"value": [[20, data(0.9)], [10, data(0.1)]]}},
    }


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ({"metric": {"name": "val.f1"}, "minimize": True}, "minimize val.f1"),
        (
            {
                "metrics": [{"name": "val.f1"}, {"name": "a b"}],
                "weights": [2, -1],
                "minimize": False,
            },
            "maximize 2 * val.f1 - 1 * `a b`",
        ),
        ({"expression": "-val.f1, speed"}, "minimize val.f1"),
        ({"expression": "-val.f1 + 1"}, "maximize -val.f1 + 1"),
    ],
)
def test_each_arm_is_a_trial_with_its_latest_data(bring, objective, expected):
    history = bring(json.dumps(batch_snapshot(objective))).history
    assert str(history.definition.objective) == expected
    assert [run.result["val.f1"] for run in history.runs] == [0.9, 0.5]


def test_snapshot_that_lacks_a_part_names_it(bring):
    snapshot = batch_snapshot({})
    del snapshot["trials"]
    with pytest.raises(InputError, match="lacks 'trials'"):
        bring(json.dumps(snapshot))
