"""What a study makes of trainers that fail, and of repeating a run."""

import json

import pytest

from bo_service import InputError, Study, StudyError

NOISY = """
    import json, random, sys
    def train(params, seed):
        random.seed(seed)
        return params["x"] + random.random()
    if __name__ == "__main__":
        flags = dict(word[2:].split("=") for word in sys.argv[1:])
        print(json.dumps({"reward": train({"x": float(flags["x"])}, int(flags["seed"]))}))
"""
NAMED = [{"function": "train.py:train"}, {"command": ["python", "train.py"]}]


def outcomes(study):
    history = study.history
    return [
        (history.trials[run.trial].params, run.seed, run.state, run.result)
        for run in history.search_runs
    ]


def test_a_script_that_always_exits_with_1_stops_quickly_and_shows_its_error(user):
    user.write("train.py", "import sys; sys.exit('no module named gym')")
    user.define(command=["python", "train.py"], budget={"trials": 100, "seeds": 1})
    printed = user.finish("run", "study.toml", status=1)
    assert "no module named gym" in printed and "Mend the trainer" in printed
    assert len(user.open().history.runs) == 4


@pytest.mark.parametrize("named", NAMED, ids=min)
@pytest.mark.parametrize("trials", [2, 5])
def test_a_mended_study_retries_its_trials_with_its_whole_budget(user, named, trials):
    user.write("train.py", "def train(:")
    user.define(**named, budget={"trials": trials, "seeds": 2, "confirm": 0})
    with pytest.raises(StudyError, match="SyntaxError"):
        user.open().run()
    user.write("train.py", NOISY)
    mended, unbroken = user.open(), user.open(user.path / "unbroken.db")
    mended.run(), unbroken.run()
    assert outcomes(mended)[:8] == outcomes(unbroken)[:8]
    assert [run.state for run in mended.history.search_runs] == ["complete"] * 2 * trials


def test_a_hard_exit_fails_that_run_and_not_the_study(user):
    user.write("train.py", "import os\ndef train(p, seed): return p['x'] or os._exit(1)")
    space, first = {"x": {"low": 0, "high": 1}}, [{"x": 1}, {"x": 0}]
    user.define(function="train.py:train", space=space, try_first=first)
    study = user.open()
    assert study.run()
    assert [run.state for run in study.history.runs] == ["complete", "failed", "complete"]


def test_a_trainer_that_has_moved_uses_no_budget(user):
    file = user.write("train.py", NOISY)
    user.define(function="train.py:train")
    user.open()
    file.unlink()
    study = Study.open("study", store=user.store)
    with pytest.raises(InputError, match="there is no file"):
        study.run()
    assert not study.history.runs


@pytest.mark.parametrize("named", NAMED, ids=min)
def test_a_trial_repeated_from_its_stored_seed_gives_the_same_metrics(user, named):
    user.write("train.py", NOISY)
    user.define(**named, budget={"trials": 8, "seeds": 1, "confirm": 0})
    study = user.open()
    study.run()
    (stored,) = study.history.by_trial[7]
    (again,) = json.loads(user.finish("rerun", "study", "7", "--json"))
    assert (again["seed"], again["metrics"]) == (stored.seed, stored.result)
