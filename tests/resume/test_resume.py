"""The real command line is killed and interrupted, and compared with a study that was not."""

import os
import random
import signal
import time

import pytest

from bo_service import Study

TRAINER = """
    import os, random, time
    def note(seed):
        with open("started", "a") as started:
            print(seed, file=started)
        while os.path.exists(f"hold-{len(open('started').readlines())}"):
            time.sleep(0.01)
    def train(params, seed):
        note(seed)
        time.sleep(0.02)
        return random.Random(seed).gauss(-((params["x"] - 0.3) ** 2), 0.02)
    def curve(params, seed):
        note(seed)
        random.seed(seed)
        for step in range(1, 9):
            time.sleep(0.003)
            yield random.gauss(step / 8 * (1 - (params["x"] - 0.3) ** 2), 0.02)
"""
FUNCTION = {"function": "train.py:train", "search": {}}
STUDIES = {
    "trials and seeds": {**FUNCTION, "budget": {"trials": 8, "seeds": 2, "confirm": 3}},
    "seeds left out": {**FUNCTION, "budget": {"trials": 7, "runs": 12, "confirm": 3}},
    "screening": {**FUNCTION, "function": "train.py:curve", "budget": {"runs": 8, "confirm": 2}},
    "agent": {
        "agent": "spibb-dqn",
        "settings": {"dataset_size": 300, "updates": 40, "evaluation_episodes": 20, "reports": 2},
        "space": {"n_wedge": {"low": 0.5, "high": 50, "log": True}},
        "budget": {"trials": 7, "seeds": 2, "confirm": 2},
        "search": {},
    },
}


@pytest.fixture(autouse=True)
def trainer_file(user):
    user.write("train.py", TRAINER)


def story(history):
    return (
        [trial.params for trial in history.trials],
        [(run.trial, run.seed, run.purpose, run.state, run.reports) for run in history.runs],
        history.frozen_choice,
    )


def unbroken(user):
    study = user.open(user.path / "unbroken.db")
    study.run()
    (user.path / "started").unlink(missing_ok=True)
    return study.history


def interrupt(user, tuner, number):
    os.killpg(tuner.pid, number)
    status = tuner.wait()
    # A shell shows death by SIGINT as 130 too. With 0, the study ended first.
    assert status in ((0, -number, 130) if number == signal.SIGINT else (0, -number)), (
        user.printed()
    )
    assert status != 130 or "Traceback" not in user.printed()
    return status != 0


def survives(user, chance, interruptions):
    expected, study = unbroken(user), user.open()
    moments = sorted(chance.sample(range(2, expected.revision - 4), interruptions))
    landed, trained = 0, {}
    for count, moment in enumerate(moments):
        at = max(moment, study.history.revision + 1)
        tuner = user.start(*chance.choice([("run", "study.toml"), ("resume", "study")]))
        user.wait_for(lambda: study.history.revision >= at or tuner.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.03))
        if tuner.poll() is None:
            landed += interrupt(user, tuner, [signal.SIGKILL, signal.SIGINT][count % 2])
        for run in study.history.runs:
            if run.state == "complete":
                trained.setdefault(run.seed, user.lines("started").count(str(run.seed)))
    user.finish("resume", "study")
    assert landed
    assert story(study.history) == story(expected)
    assert trained == {seed: user.lines("started").count(str(seed)) for seed in trained}
    return expected


@pytest.mark.parametrize("name", STUDIES)
def test_interrupted_study_ends_as_an_unbroken_one(user, name):
    user.define(**STUDIES[name])
    history = survives(user, random.Random(name), interruptions=3)
    assert any(decision.gp for decision in history.decisions)
    if name == "screening":
        assert any(decision.resumes is not None for decision in history.decisions)
        assert any(run.state == "stopped" for run in history.runs)


def test_study_survives_many_interruptions(user):
    user.define(function="train.py:train", budget={"trials": 30, "seeds": 2, "confirm": 0})
    survives(user, random.Random(0), interruptions=6)


def test_three_trials_and_then_seven_by_name_alone_equal_ten(user):
    sections = {**FUNCTION, "seed": 5, "objective": {"minimize": "0 - reward"}}
    user.define(**sections, budget={"trials": 10, "seeds": 1, "confirm": 0})
    expected = unbroken(user)
    file = user.define(**sections, budget={"trials": 3, "seeds": 1, "confirm": 0})
    user.open().run()
    file.unlink()
    user.finish("resume", "study", "--trials", "10")
    history = Study.open("study", store=user.store).history
    assert history.definition == expected.definition
    assert story(history)[:2] == story(expected)[:2]


def test_a_budget_of_ten_killed_twice_finishes_the_same_ten_without_waiting(user):
    user.define(function="train.py:train", budget={"trials": 10, "seeds": 1, "confirm": 0})
    study, killed = user.open(), []
    for starts in (4, 8):
        user.write(f"hold-{starts}", "")
        tuner = user.start("run", "study.toml")
        user.wait_for(lambda: len(user.lines("started")) == starts)  # noqa: B023
        # It is left unreaped, as under a parent that has not yet noticed.
        tuner.kill()
        (run,) = study.history.running
        killed.append((run, study.history.trials[run.trial]))
    study.run()
    history = study.history
    assert [run.state for run in history.runs] == ["complete"] * 10
    assert [trial.number for _, trial in killed] == [3, 6]
    assert len(user.lines("started")) == 12
    for run, trial in killed:
        done = history.runs[run.number]
        assert (history.trials[done.trial], done.seed) == (trial, run.seed)
        assert done.finished < run.lease.expires


def test_a_finished_study_trains_nothing(user):
    user.define(function="train.py:train", budget={"trials": 3, "seeds": 1, "confirm": 2})
    study = user.open()
    study.run()
    before = study.history
    user.finish("run", "study.toml")
    assert study.history == before
    assert len(user.lines("started")) == 5


def test_a_second_run_joins_the_first(user):
    user.define(function="train.py:train", budget={"trials": 12, "seeds": 2, "confirm": 4})
    user.write("hold-1", "")
    tuners = [user.start("run", "study.toml") for _ in range(2)]
    # One tuner is held in its first run until the other has begun one.
    assert [tuner.wait() for tuner in tuners] == [0, 0], user.printed()
    history = user.open().history
    assert len(history.trials) == 12
    assert [run.state for run in history.runs] == ["complete"] * 28
    assert sorted(map(int, user.lines("started"))) == sorted(run.seed for run in history.runs)
