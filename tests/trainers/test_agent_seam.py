"""What an agent of another package may declare, and what the tuner makes of it."""

import sys
from types import SimpleNamespace

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from bo_service import InputError
from bo_service.cli.app import app
from bo_service.trainers.agent import find_agent, located


class Settings(BaseModel, extra="forbid"):
    x: float = 0.0
    size: int = 1
    device: str = "auto"
    task: str = "plain"
    log: str | None = None


class Placed:
    settings, metrics, stacks = Settings, ("reward",), False
    placement, modules, paths = ("device",), ("task",), ("log",)

    def __init__(self):
        self.devices, self.trained, self.asked = {"auto", "cpu", "cuda"}, [], []

    def check(self, params):
        self.asked.append("check")
        if params.get("device", "auto") not in self.devices:
            raise ValueError("this machine has no GPU.")

    def fingerprint(self, params):
        self.asked.append("fingerprint")

    def estimates(self, params):
        return "log" in params

    def train(self, params, seeds, confirming=False):
        self.trained.append((seeds[0], params.get("device")))
        for step in range(1, 11):
            yield [{"reward": step * params["x"]}]


@pytest.fixture
def agent(install_agent):
    return install_agent("own", Placed())


def test_an_agent_needs_only_settings_metrics_and_train(install_agent, open_study):
    def train(params, seeds):
        yield [{"reward": params["x"]} for _ in seeds]

    install_agent("bare", SimpleNamespace(settings=Settings, metrics=["reward"], train=train))
    study = open_study(agent="bare", search={"engine": "random"})
    assert study.run().score == study.trials().x.max()
    install_agent("half", SimpleNamespace(settings=Settings))
    with pytest.raises(InputError, match="lacks metrics and train"):
        open_study("other", agent="half")


@pytest.mark.parametrize(("before", "after"), [(None, "cuda"), ("cpu", "cuda"), ("cuda", None)])
def test_a_study_keeps_its_runs_and_continues_paused_ones_on_another_device(
    agent, open_study, before, after
):
    def opened(device, **more):
        settings = ({"device": device} if device else {}) | more
        return open_study(agent="own", settings=settings, budget={"runs": 12})

    def stop_once_some_are_paused(history):
        if sum(run.state == "paused" for run in history.runs) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        opened(before).run(progress=stop_once_some_are_paused)
    with pytest.raises(InputError, match="size changes from 1 to 2"):
        opened(after, size=2)
    study, agent.trained = opened(after), []
    earlier = study.history.runs
    study.run()
    history = study.history
    assert {device for _, device in agent.trained} == {after}
    assert {seed for seed, _ in agent.trained} & {r.seed for r in earlier if r.state == "paused"}
    assert earlier[0] == history.runs[0] and earlier[0].seed not in dict(agent.trained)
    assert all(map(history.inside, history.trials))


def test_a_missing_device_is_refused_before_training_and_stops_nothing_else(agent, open_study):
    sections = {"agent": "own", "settings": {"device": "cuda"}, "search": {"engine": "random"}}
    best = open_study(**sections).run()
    agent.devices, agent.trained = {"auto", "cpu"}, []
    study = open_study(budget={"trials": 9, "seeds": 1}, **sections)
    assert study.best().trial == best.trial
    with pytest.raises(InputError, match="study: this machine has no GPU"):
        study.run()
    assert not agent.trained and len(study.history.runs) == 6


def test_a_worker_leaves_when_an_edit_moves_the_study_to_a_device_that_it_lacks(agent, open_study):
    sections, agent.devices = {"agent": "own", "search": {"engine": "random"}}, {"auto"}

    def edit(history):
        if history.runs[-1].state == "complete":
            open_study(settings={"device": "cuda"}, **sections)

    study = open_study(**sections)
    with pytest.raises(InputError, match="no GPU"):
        study.run(progress=edit)
    assert [(run.state, run.lease) for run in study.history.runs] == [
        ("complete", None),
        ("running", None),
    ]


def test_where_a_run_trains_cannot_be_tuned(agent, open_study):
    with pytest.raises(InputError, match=r"Move it under \[settings\]"):
        open_study(agent="own", space={"device": {"choices": ["cpu", "cuda"]}})


@pytest.mark.parametrize("name", ["spibb-dqn", "soft-spibb-dqn", "ramdp", "dqn", "lambda"])
def test_a_built_in_agents_study_moves_to_a_gpu_that_this_machine_lacks(
    open_study, monkeypatch, name
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    sections = {"agent": name, "space": {"discount": {"low": 0.8, "high": 0.9}}}
    study = open_study(**sections)
    study.tell(study.ask(), 1.0)
    study = open_study(settings={"device": "cuda"}, **sections)
    with pytest.raises(InputError, match="no GPU"):
        study.run()
    assert study.best().trial == 0 and len(open_study(**sections).history.editions) == 3


def test_scores_are_estimates_where_the_log_is_among_the_choices(agent, open_study):
    study = open_study(agent="own", space={"log": {"choices": ["a.csv", "b.csv"]}})
    assert study.history.definition.estimated


def test_only_a_trainer_that_names_a_module_adds_its_folder_to_the_path(agent, user):
    located(find_agent("own"), {"task": "mine:Task"}, str(user.path))
    user.define(agent="own", settings={"task": "Task"})
    user.open()
    assert str(user.path) not in sys.path
    user.define(agent="own", settings={"task": "mine:Task"})
    user.open()
    assert sys.path[-1] == str(user.path)


def test_run_and_resume_each_read_the_agents_files_once(agent, user, monkeypatch):
    monkeypatch.setattr("bo_service.worker.interrupts.end_cleanly_on_sigterm", lambda: None)
    for words in (["run", str(user.define(agent="own"))], ["resume", "study", "--trials", "4"]):
        agent.asked = []
        assert CliRunner().invoke(app, [*words, "--store", str(user.store)]).exit_code == 0
        assert agent.asked == ["check", "fingerprint"]


def test_the_policy_that_ones_own_trainer_leaves_is_saved(user):
    user.write(
        "train.py",
        """
        import os, pathlib

        def train(params, seed):
            folder = pathlib.Path(os.environ["BO_SERVICE_RUN_DIR"], "policy")
            if params["x"] > 0.5:
                folder.mkdir()
                (folder / "weights").write_text(str(seed))
            return params["x"]
        """,
    )
    user.define(function="train.py:train", try_first=[{"x": 0.1}, {"x": 0.2}, {"x": 0.9}])
    study = user.open()
    study.run()
    run = study.save_policy(user.path / "out")
    assert (run.trial, user.lines("out/weights")) == (2, [str(run.seed)])
    with pytest.raises(InputError, match="BO_SERVICE_RUN_DIR/policy"):
        study.save_policy(user.path / "other", trial=0)
