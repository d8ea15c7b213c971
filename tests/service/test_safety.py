"""A store cannot choose what a worker runs, and its password is shown nowhere."""

import json
import sys
import traceback
from dataclasses import replace

import psutil
import pytest

from bo_service import InputError, Study, StudyError
from bo_service.core.definition import Definition
from bo_service.core.history import Change
from bo_service.core.records import Edition
from bo_service.trainers.approval import UnapprovedError, is_approved

SCRIPT = 'echo "$@" >> ran; echo \'{"reward": 1}\''
LAUNCHED = {
    "command": ["sh", "train.sh"],
    "settings": {"out": "models", "dry": True},
    "space": {"x": {"low": 0, "high": 1}, "loss": {"choices": ["huber", "squared"]}},
}


@pytest.fixture
def launched(user):
    user.write("train.sh", SCRIPT)
    user.write("other/train.sh", SCRIPT)
    user.define(**LAUNCHED)
    return user.open()


@pytest.fixture
def new_machine(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another home"))


def rewrite(study, **sections):
    """As anyone could who may write to the store."""
    definition = Definition.model_validate(study.history.definition.written() | sections)
    study.store.update(study.history, lambda h: Change([Edition(len(h.editions), definition, 0)]))


@pytest.mark.parametrize(
    "sections",
    [
        {"command": ["sh", "train.sh", "more"]},
        {"folder": "other"},
        {"settings": {"out": "elsewhere", "dry": True}},
        {"settings": {"out": "models"}},
        {"settings": {"out": "models", "dry": True, "more": 1}},
        {"space": LAUNCHED["space"] | {"loss": {"choices": ["another"]}}},
        {"space": LAUNCHED["space"] | {"x": {"low": 0, "high": 1, "also": ["text"]}}},
    ],
    ids=json.dumps,
)
def test_a_definition_changed_in_the_store_is_not_run(user, launched, sections, monkeypatch):
    monkeypatch.chdir(user.path)
    rewrite(launched, **sections)
    with pytest.raises(UnapprovedError, match="bo-service approve study"):
        Study.open("study", user.store).run()
    assert not list(user.path.rglob("ran"))
    assert not is_approved(launched.history)


@pytest.mark.parametrize("values", [{"x": "text"}, {"out": "elsewhere"}, {"more": 1}], ids=str)
def test_a_trial_changed_in_the_store_is_not_run_nor_failed(user, launched, values):
    launched.ask()
    trial = launched.history.trials[0]
    planted = replace(trial, params={**trial.params, **values})
    launched.store.update(launched.history, lambda _: Change(trials=[planted]))
    user.open()
    with pytest.raises(UnapprovedError, match=next(iter(values))):
        launched.run()
    assert not user.lines("ran")
    assert [(run.state, run.lease) for run in launched.history.runs] == [("running", None)]


def test_a_wider_range_or_budget_needs_no_new_approval(user, launched):
    space = LAUNCHED["space"] | {"x": {"low": 0, "high": 9}}
    rewrite(launched, space=space, budget={"trials": 4, "seeds": 1, "confirm": 0})
    Study.open("study", user.store).run()
    assert len(user.lines("ran")) == 4


def test_another_machine_runs_a_study_only_once_it_is_shown_and_approved(
    user, launched, new_machine
):
    new_machine()
    assert "not launched or approved" in user.finish("worker", "study", status=2)
    shown = user.finish("approve", "study", "--yes", "--folder", "other")
    assert 'command = ["sh", "train.sh"]' in shown
    Study.open("study", user.store).work()
    assert (len(user.lines("other/ran")), user.lines("ran")) == (3, [])


def test_an_imported_study_is_not_approved_by_importing_it(user, launched, new_machine):
    launched.run()
    launched.export(user.path / "study.json")
    new_machine()
    imported = Study.import_file(user.path / "study.json", "imported", user.store)
    for attempt in (imported.run, imported.confirm, lambda: imported.rerun(0)):
        with pytest.raises(UnapprovedError):
            attempt()
    assert len(user.lines("ran")) == 3


@pytest.mark.parametrize(
    ("agent", "settings"),
    [("dqn", {"env": "planted:Task-v0"}), ("lambda", {"env": "Pendulum-v1", "python": "planted"})],
)
def test_an_agent_neither_imports_nor_starts_what_the_store_names(
    user, monkeypatch, agent, settings
):
    user.write("planted.py", "")
    monkeypatch.syspath_prepend(user.path)
    user.define(space={"discount": {"low": 0.8, "high": 0.9}})
    study = user.open()
    rewrite(study, agent=agent, settings=settings, folder=str(user.path))
    with pytest.raises(UnapprovedError):
        study.run()
    user.define(agent="dqn", space={"discount": {"low": 0.8, "high": 0.9}})
    user.open()
    assert "planted" not in sys.modules


def test_a_home_that_cannot_be_written_does_not_stop_a_launch(user, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(user.write("a file", "") / "state"))
    user.write("train.sh", SCRIPT)
    user.define(**LAUNCHED)
    user.open().run()
    assert len(user.lines("ran")) == 3


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://tuner:SECRET@{place}",
        "postgres://tuner@{place}?password=SECRET",
        "postgresql://tuner:at@SECRET@{place}",
        "postgresql://tuner:SECRET/store",
        "postgresql:/tuner:SECRET@{place}",
        "postgresql+nodriver://tuner:SECRET@{place}",
        "host=127.0.0.1 password=SECRET",
    ],
)
def test_no_error_shows_a_password(postgres, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((InputError, StudyError)) as caught:
        Study.open("study", form.format(place=f"127.0.0.1:{postgres.port}/postgres"))
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))
    assert not list(tmp_path.iterdir())


def test_a_password_reaches_no_log_export_argument_or_trainer(user, postgres, monkeypatch):
    monkeypatch.setenv("BO_SERVICE_STORE", postgres.url())
    user.write("hold", "")
    wait = "env > seen; while [ -e hold ]; do sleep 0.1; done"
    user.define(command=["sh", "-c", f"{wait}; {SCRIPT}"])
    tuner = user.start("run", "study.toml", "--workers", "2")
    user.wait_for(lambda: user.lines("seen"))
    workers = psutil.Process(tuner.pid).children()
    assert len(workers) == 2
    assert postgres.password not in str([worker.cmdline() for worker in workers])
    postgres.restart()
    (user.path / "hold").unlink()
    assert tuner.wait(120) == 0, user.printed()
    Study.open("study").export(user.path / "study.json")
    for path in filter(lambda path: path.is_file(), user.path.rglob("*")):
        assert postgres.password not in path.read_text(), path


def test_a_missing_driver_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"needs its driver: \S+ -m pip install 'psycopg"):
        Study.open("study", "postgresql://127.0.0.1/never_opened")


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"space": {f"p{i}": {"low": 0, "high": 1} for i in range(201)}}, "at most 200"),
        ({"space": {f"p{i}": {"choices": [*range(1000)]} for i in range(21)}}, "20,000 values"),
        ({"settings": {"deep": json.loads("[" * 40 + "]" * 40)}}, "32 deep"),
        ({"settings": {"long": "x" * 9_000_000}}, "characters at most"),
    ],
    ids=["parameters", "values", "nesting", "size"],
)
def test_a_definition_past_a_limit_is_refused(open_study, sections, words):
    with pytest.raises(InputError, match=words):
        open_study(**sections)
