import random
import sys

import numpy as np
import pytest
import torch

from bo_service import InputError
from bo_service.core.budget import spending
from bo_service.search.ax_engine import AxSpace, ax_search

MIXED = {
    "kappa": {"low": 0.001, "high": 10, "log": True, "also": [0, "off"]},
    "optimizer": {"choices": ["adam", "sgd", "rms"]},
    "beta": {"low": 0, "high": 1, "also": [None], "when": {"optimizer": "adam"}},
    "momentum": {"low": 0, "high": 1, "when": {"optimizer": ["sgd", "rms"]}},
    "width": {"low": 2, "high": 64, "type": "int", "log": True},
    "layers": {"choices": [[8, 8], [16]]},
    "clip": {"choices": [1, 2.5], "when": {"kappa": 0}},
    "double": {"choices": [True, False]},
}


def bowl(params, seed):
    return -((params["x"] - 0.8) ** 2) - (params["y"] - 0.3) ** 2


def global_generators():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


def test_to_ax_holds_our_trials_failures_and_constraints(open_study):
    study = open_study(
        "random",
        4,
        objective={"minimize": "2 * `eval/loss`", "subject_to": "cost <= 25"},
        try_first=[{"x": x} for x in (0.1, 0.2, 0.3, 0.4)],
    )
    study.tell(study.ask(), {"eval/loss": 1.0, "cost": 30.0})
    study.tell(study.ask(), error="diverged")
    study.tell(study.ask(), {"eval/loss": 3.0, "cost": 20.0})
    study.ask()
    client = study.to_ax()
    table = client.summarize()
    assert table.x.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert table.trial_status.tolist() == ["COMPLETED", "FAILED", "COMPLETED", "RUNNING"]
    assert table[["score", "constraint_0"]].dropna().to_numpy().tolist() == [[2, 30], [6, 20]]
    goal = client._experiment.optimization_config
    assert goal.objective.minimize
    assert [(c.op.name, c.bound) for c in goal.outcome_constraints] == [("LEQ", 25)]


def test_ax_decides_from_the_history_alone_and_leaves_global_generators_alone(open_study, capfd):
    study, before = open_study("ax", 6), global_generators()
    study.run(bowl)
    history = study.history
    assert [d.kind for d in history.decisions] == ["design"] * 5 + ["propose", "end"]
    assert not any(decision.notes for decision in history.decisions[:6])
    assert global_generators() == before
    assert capfd.readouterr() == ("", "")

    torch.rand(3)
    then = history.as_of(history.decisions[5].seen)
    assert ax_search(then, spending(then), False).params == history.trials[5].params


def test_every_kind_of_parameter_survives_the_way_to_ax_and_back(open_study):
    study = open_study("random", 20, space=MIXED)
    study.run(lambda params, seed: params["width"])
    space = AxSpace(study.history.definition)
    for trial in study.history.trials:
        assert space.params(space.arm(trial.params)) == trial.params
    assert study.to_ax().summarize().score.tolist() == study.trials().score.tolist()


def test_ax_starts_a_mixed_space_with_its_own_distinct_points(open_study):
    study = open_study("ax", 4, space=MIXED)
    study.run(lambda params, seed: params["width"])
    history = study.history
    assert all(map(history.inside, history.trials))
    assert len({str(trial.params) for trial in history.trials}) == 4
    assert not any(decision.notes for decision in history.decisions[:4])


def test_ax_ends_when_every_point_has_been_tried(open_study):
    study = open_study("ax", 5, space={"x": {"choices": [1, 2]}})
    study.run(lambda params, seed: params["x"])
    assert sorted(study.trials().x) == [1, 2]
    assert "every point" in study.history.ending.reason


def test_an_error_in_ax_gives_a_random_point_and_a_note(open_study, monkeypatch):
    monkeypatch.setattr("ax.api.client.Client.get_next_trials", lambda *_, **__: 1 / 0)
    study = open_study("ax", 1)
    assert study.ask().trial == 0
    assert "Ax gave no point (ZeroDivisionError)" in study.history.decisions[0].notes[0]


def test_missing_ax_names_its_install_command(open_study, monkeypatch):
    monkeypatch.setitem(sys.modules, "ax", None)
    with pytest.raises(InputError, match="-m pip install 'ax-platform"):
        open_study("ax", 1).run(bowl)
