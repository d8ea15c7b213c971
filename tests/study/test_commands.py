import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TRAINER = """
import random

def train(params, seed):
    print("chatter")
    noise = random.Random(seed).gauss(0, 0.01)
    return {"reward": params["x"] + noise, "cost": 30, "odd": float("nan")}
"""


def command(folder, *words, status=0, python=(), **options):
    done = subprocess.run(
        [sys.executable, *python, "-m", "bo_service", *words],
        cwd=folder,
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def as_json(folder, *words):
    return json.loads(command(folder, *words, "--json").stdout, parse_constant=pytest.fail)


@pytest.fixture
def project(user):
    user.write("train.py", TRAINER)
    user.define(function="train.py:train", budget={"trials": 3, "seeds": 2, "confirm": 3})
    return user.path


def test_json_output_has_the_documented_shape_and_nothing_else(project):
    best = as_json(project, "run", "study.toml")
    assert best == as_json(project, "best", "study")
    assert best["verdict"]["runs"] == 3
    assert best["verdict"]["metrics"]["cost"] == {"mean": 30, "low": 30, "high": 30}
    trials = as_json(project, "trials", "study")
    assert [(t["number"], t["state"], len(t["runs"])) for t in trials] == [
        (n, "complete", 2) for n in range(3)
    ]
    assert trials[best["trial"]]["params"] == best["params"]
    assert trials[0]["runs"][0]["metrics"]["odd"] is None
    assert as_json(project, "show", "study")["state"] == "finished"
    assert as_json(project, "confirm", "study", "--seeds", "2")["verdict"]["runs"] == 5
    assert as_json(project, "list")[0]["estimate"] == best["estimate"]


def test_piped_output_is_plain_lines_that_end_with_the_winner_and_next_steps(project):
    printed = command(project, "run", "study.toml", "--store", "my store.db").stdout
    assert "\x1b" not in printed and "\r" not in printed and "chatter" not in printed
    for words in (
        "trial 2: x = ",
        "best so far",
        "Confirming trial",
        "Best: trial",
        "Verdict on 3",
    ):
        assert words in printed
    assert "bo-service resume study --trials 6 --store 'my store.db'" in printed
    missed = command(
        project, "--store", "my store.db", "best", "study", "--subject-to", "cost <= 25"
    ).stdout
    assert "No winner" in missed and "Nearest miss" in missed


def test_a_terminal_gets_a_live_bar(project):
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "bo_service", "run", "study.toml"]
    tuner = subprocess.Popen(words, cwd=project, stdout=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    assert tuner.wait() == 0
    assert "━".encode() in shown and b"Best: trial" in shown


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run", "missing.toml"], "No such file"),
        (["run", "study.toml", "--workers", "0"], "--workers"),
        (["init", "study.toml"], "already exists"),
        (["best", "nothing"], "no study named nothing"),
        (["train", "spibb-dqn", "--set", "n_wedg=5"], "Did you mean n_wedge?"),
        (["train", "spibb-dqn", "--set", "discount=1.5"], "discount"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(project, words, cause):
    done = command(project, *words, status=2)
    assert cause in done.stderr and "Traceback" not in done.stderr
    assert not (project / "bo-service.db").exists()


def test_help_and_list_import_no_torch_and_delete_asks_first(user, project):
    user.open()
    for words in (["--help"], ["list"], ["trials", "study"]):
        imported = command(project, *words, python=["-X", "importtime"]).stderr
        assert "bo_service" in imported and "torch" not in imported
    command(project, "delete", "study", status=1, input="n\n")
    command(project, "delete", "study", status=2, input="")
    assert len(as_json(project, "list")) == 1
    command(project, "delete", "study", input="y\n")
    assert as_json(project, "list") == []


def test_train_gives_a_report_for_each_seed(tmp_path):
    small = ["--set", "dataset_size=500", "--set", "updates=20", "--set", "env=helicopter"]
    found = as_json(tmp_path, "train", "spibb-dqn", *small, "--seeds", "2", "--first-seed", "7")
    assert [run["seed"] for run in found] == [7, 8]
    assert {"reward", "baseline_reward", "improvement"} <= found[0]["metrics"].keys()


def test_best_so_far_remembers_the_trials_before_a_resume(user, project):
    study = user.open()
    study.tell(study.ask(), 50.0)
    study.tell(study.ask(), 50.0)
    lines = command(project, "run", "study.toml").stdout.splitlines()
    assert "best so far 50, trial 0" in next(line for line in lines if line.startswith("trial 1"))


def test_a_capped_study_says_how_many_seeds_confirm_it_and_how_to_go_on(user, project):
    user.define(function="train.py:train", budget={"runs": 40, "max_total": {"cost": 360}})
    printed = command(project, "run", "study.toml").stdout
    assert "on 3 fresh seeds: about" in printed and "Verdict on 3 fresh seeds" in printed
    assert "raise max_total" in printed and "resume" not in printed


def test_a_resume_that_is_refused_leaves_the_budget_alone(user, project):
    study = user.open()
    (project / "train.py").unlink()
    command(project, "resume", "study", "--trials", "9", status=2)
    assert study.history.definition.budget.trials == 3


def test_a_mistyped_study_file_gets_the_near_name(project):
    assert "Did you mean study.toml?" in command(project, "run", "stduy.toml", status=2).stderr


def test_a_metric_that_never_varies_gets_no_interval(user, project):
    (project / "flat.py").write_text(
        "def train(params, seed): return {'reward': seed % 7, 'cost': 0, 'size': 3}"
    )
    user.define(function="flat.py:train", budget={"trials": 2, "seeds": 1, "confirm": 5})
    lines = command(project, "run", "study.toml").stdout.splitlines()
    rows = {line.split()[0]: line for line in lines if line.startswith("  ")}
    assert rows["size"].endswith("no spread in these runs") and " to " in rows["reward"]
