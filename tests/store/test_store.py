import json
import math
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import inspect

from bo_service import InputError, Study, StudyError
from bo_service.core.history import Change
from bo_service.store import tables
from bo_service.store.database import Database
from bo_service.store.store import Store

WRITER = """
import sys
from bo_service import Study
definition = {
    "name": "shared", "space": {"x": {"low": 0, "high": 1}}, "objective": {"maximize": "reward"},
    "budget": {"trials": 60, "seeds": 1}, "search": {"engine": "random"},
}
study = Study.open(definition, store=sys.argv[1])
for _ in range(10):
    job = study.ask()
    study.tell(job, job.params["x"])
"""


@pytest.fixture
def store_location(location):
    return location


def test_the_migrations_build_the_schema_that_a_new_store_gets(location):
    def schema():
        with database.transaction() as connection:
            found = inspect(connection)
            return connection.scalar(tables.versions.select()), {
                table: [
                    sorted(map(str, found.get_columns(table))),
                    found.get_pk_constraint(table)["constrained_columns"],
                    found.get_foreign_keys(table),
                    found.get_indexes(table),
                    found.get_unique_constraints(table),
                ]
                for table in found.get_table_names()
            }

    database = Database(location)
    with database.transaction(write=True):
        pass
    new = schema()
    with database.transaction(write=True) as connection:
        tables.metadata.drop_all(connection)
    database._migrate()
    assert schema() == new and new[0] == tables.VERSION


def test_everything_reads_back_as_it_was_written(open_study, location):
    def train(params, seed):
        yield {"reward": math.nan, "z": math.inf, "a'; --": -math.inf}
        if params["x"] < 0.25:
            raise RuntimeError("nul \0 and \udc80")
        yield from [params["x"]] * 5

    study = open_study("it's; DROP TABLE runs", budget={"runs": 12, "confirm": 2})
    study.run(train)
    read = Store(location).load(study.name)
    assert repr(replace(read, editions=())) == repr(replace(study.history, editions=()))
    assert read.editions == study.history.editions
    assert any("\0" in (run.error or "") for run in read.runs)
    assert all(run.seconds > 0 and run.machine["python"] for run in read.runs)
    assert json.dumps(next(d.gp for d in read.decisions if d.kind == "propose")["surfaces"])


def test_processes_that_start_together_on_a_new_store_lose_nothing(location):
    store = location.replace("store.db", "new/store.db")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, store]) for _ in range(4)]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    trials = Study.open("shared", store=store).trials()
    assert len(trials) == trials.x.nunique() == 40
    assert (trials.score == trials.x).all()


def test_deleting_a_study_leaves_the_others_and_no_rows(open_study):
    kept, gone = open_study("kept"), open_study("gone", budget={"trials": 2, "seeds": 1})
    gone.run(lambda params, seed: 1.0)
    gone.delete()
    assert kept.store.names() == ["kept"]
    with kept.store.database.transaction() as connection:
        assert connection.execute(tables.reports.select()).all() == []
    with pytest.raises(StudyError, match="deleted"):
        gone.trials()


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ("CREATE TABLE studies (study_id INTEGER)", InputError, "another program"),
        (
            f"CREATE TABLE {tables.VERSION_TABLE} AS SELECT '9999' AS version_num",
            StudyError,
            "newer release",
        ),
        (None, StudyError, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, script, error, words):
    path = tmp_path / "store.db"
    if script:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("some notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(error, match=words):
        Study.open("study", path)
    assert path.read_bytes() == before


def test_a_reader_that_catches_up_holds_what_a_fresh_reader_does(open_study, location, monkeypatch):
    monkeypatch.setattr("bo_service.worker.loop.STORE_EVERY_SECONDS", 0)
    study = open_study(budget={"trials": 3, "seeds": 1}, search={"engine": "random"})
    reader, attempts = Study.open(study.name, location), []

    def train(params, seed):
        attempts.append(seed)
        for step in range(50):
            if len(attempts) == 2 and step == 45:
                raise KeyboardInterrupt
            yield step + len(attempts) / 10
            if step in (35, 40):
                assert reader.history == Store(location).load(study.name)

    with pytest.raises(KeyboardInterrupt):
        study.run(train)
    study.run(train)
    assert [run.result["reward"] for run in reader.history.runs] == [49.1, 49.3, 49.4]
    assert reader.history == Store(location).load(study.name)


def test_a_receipt_is_stored_with_its_change_and_replaced_by_the_next(open_study):
    study = open_study()
    store, history = study.store, study.history
    assert store.receipt(history, "key") is None
    for answer in ({"run": 1}, [2]):
        store.update(history, lambda _, answer=answer: Change(receipt=("key", answer)))
        assert store.receipt(history, "key") == answer


def test_a_store_from_a_newer_release_is_refused(open_study, location):
    with open_study().store.database.transaction(write=True) as connection:
        connection.exec_driver_sql(f"UPDATE {tables.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StudyError, match="newer release"):
        open_study()
