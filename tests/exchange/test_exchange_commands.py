import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bo_service import InputError, Study
from bo_service.cli.app import app

TABLE = "lr,env,acc\n0.001,a,0.5\n0.01,a,0.75\n0.1,a,0.25\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old runs.csv").write_text(TABLE)


def command(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_open_question_comes_with_a_command_that_can_be_pasted():
    with pytest.raises(InputError) as asked:
        command("import", "old runs.csv", "--name", "old", "--store", "s.db")
    assert not Path("s.db").exists()
    printed = command(*shlex.split(str(asked.value).splitlines()[1])[1:])
    assert "lr = { low = 0.001, high = 0.1, log = true }   # inferred" in printed
    assert Study.open("old", "s.db").history.definition.objective.maximize == "acc"


def test_written_study_file_carries_the_study_on():
    printed = command("import", "old runs.csv", "--maximize", "acc", "--write", "on.toml", "--json")
    assert json.loads(printed)["states"] == {"complete": 3}
    Path("train.py").write_text("def train(params, seed):\n    return {'acc': 1}\n")
    Path("on.toml").write_text(Path("on.toml").read_text().replace("# function", "function"))
    study = Study.open("on.toml")
    assert study.history.definition.function == "train.py:train"
    job = study.ask()
    assert (job.trial, job.params["env"]) == (3, "a")


def test_import_names_the_trainer_of_an_export_and_does_not_run_it():
    words = [sys.executable, "-c", "open('ran', 'w')"]
    space, objective = {"x": {"low": 0, "high": 1}}, {"maximize": "reward"}
    written = {"name": "a", "command": words, "space": space, "objective": objective}
    Study.open(written | {"budget": {"trials": 1}})
    assert json.loads(command("export", "a", "--out", "a.json", "--json"))["trials"] == 0
    assert "open('ran', 'w')" in command("import", "a.json", "--name", "b")
    assert not Path("ran").exists()


def test_import_and_export_load_no_heavy_library():
    script = """
import sys
from bo_service.cli.app import app
app(["import", "old runs.csv", "--maximize", "acc", "--name", "a"], standalone_mode=False)
app(["export", "a", "--out", "a.csv"], standalone_mode=False)
assert not {"torch", "optuna", "ax", "pandas"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
