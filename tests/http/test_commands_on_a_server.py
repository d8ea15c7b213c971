"""The command line with a server for its store."""

import json
import sys

import pytest
from typer.testing import CliRunner

from bo_service.cli.app import app
from bo_service.core.errors import InputError

TRAINER = """
import json, sys
from pathlib import Path
Path("ran").touch()
print("a line for the log")
print(json.dumps({"reward": float(sys.argv[1].split("=")[1])}))
"""


@pytest.fixture
def typed(server, user, monkeypatch):
    monkeypatch.setenv("BO_SERVICE_STORE", server.url)
    monkeypatch.chdir(user.path)

    def type_in(*words):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return type_in


def test_commands_work_against_a_server_as_against_its_file(server, user, typed):
    user.write("train.py", TRAINER)
    user.define(name="typed", command=[sys.executable, "-S", "train.py"])
    typed("run", "study.toml")
    typed("stop", "typed")
    typed("resume", "typed", "--trials", "4")
    typed("confirm", "typed", "--seeds", "2")
    typed("worker", "typed")
    typed("rerun", "typed", "0")
    for words in (["list"], ["show", "typed"], ["trials", "typed"], ["best", "typed"]):
        assert typed(*words, "--json") == typed(*words, "--json", "--store", str(server.store))
    typed("plot", "typed", "--out", "plot.json")
    assert json.loads((user.path / "plot.json").read_text())["after"] == 4
    typed("export", "typed", "--out", "all.json")
    typed("import", "all.json", "--name", "imported")
    assert typed("trials", "imported", "--json") == typed("trials", "typed", "--json")
    with pytest.raises(InputError, match="imported"):
        typed("import", "all.json", "--name", "imported")
    listed = typed("list", "--json")
    typed("store", "copy", server.url, "backup.db", "--study", "typed")
    typed("delete", "typed", "--yes")
    server.get("/studies/typed", 404)
    typed("store", "copy", "backup.db", server.url)
    assert typed("list", "--json") == listed
    runs = server.get("/studies/typed/runs")
    assert len(runs) == 6
    files = f"/jobs/{runs[0]['job']}/files"
    logs = [server.api.get(f"{files}/{file['path']}").text for file in server.get(files)]
    assert any("a line for the log" in log for log in logs)


def test_stored_code_runs_on_no_other_machine_until_it_is_approved(server, user, typed, machine):
    user.write("train.py", TRAINER)
    user.define(name="mine", command=[sys.executable, "-S", "train.py"])
    user.open(store=server.url)
    server.post("/studies/mine/resume", 403)
    machine("second")
    with pytest.raises(InputError, match="approve"):
        typed("worker", "mine")
    assert not (user.path / "ran").exists()
    typed("approve", "mine", "--yes")
    typed("worker", "mine")
    assert server.get("/studies/mine")["run_states"] == {"complete": 3}


def test_policy_fetches_what_another_machine_trained(server, user, typed, machine):
    study = server.open(agent="spibb-tabular", space={"n_wedge": {"low": 1, "high": 20}})
    while job := study.ask():
        (job.folder / "policy").mkdir(parents=True)
        (job.folder / "policy" / "weights").write_text(str(job.trial))
        study.tell(job, job.params["n_wedge"])
    machine("second")
    typed("policy", study.name, "--out", "policy")
    assert (user.path / "policy" / "weights").read_text() == str(study.best().trial)
