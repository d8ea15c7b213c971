import json
import math
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bo_service import InputError, Study, StudyError
from bo_service.store import tables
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


def test_the_migrations_build_the_schema_that_the_code_uses(open_study):
    with open_study().store.database.transaction() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": tables.VERSION_TABLE, "compare_type": False}
        )
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.VERSION


def test_everything_reads_back_as_it_was_written(open_study, tmp_path):
    def train(params, seed):
        yield {"reward": math.nan, "z": math.inf, "a'; --": -math.inf}
        if params["x"] < 0.25:
            raise RuntimeError("nul \0 and \udc80")
        yield from [params["x"]] * 5

    study = open_study("it's; DROP TABLE runs", budget={"runs": 12, "confirm": 2})
    study.run(train)
    read = Store(tmp_path / "store.db").load(study.name)
    assert repr(replace(read, editions=())) == repr(replace(study.history, editions=()))
    assert read.editions == study.history.editions
    assert any("\0" in (run.error or "") for run in read.runs)
    assert all(run.seconds > 0 and run.machine["python"] for run in read.runs)
    assert json.dumps(next(d.gp for d in read.decisions if d.kind == "propose")["surfaces"])


def test_processes_that_start_together_on_a_new_file_lose_nothing(tmp_path):
    store = tmp_path / "new" / "store.db"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, store]) for _ in range(4)]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    trials = Study.open("shared", store=store).trials()
    assert len(trials) == trials.x.nunique() == 40
    assert (trials.score == trials.x).all()


def test_deleting_a_study_leaves_the_others_and_no_rows(open_study, tmp_path):
    kept, gone = open_study("kept"), open_study("gone", budget={"trials": 2, "seeds": 1})
    gone.run(lambda params, seed: 1.0)
    gone.delete()
    assert kept.store.names() == ["kept"]
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        assert connection.execute("SELECT count(*) FROM reports").fetchone() == (0,)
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
def test_a_file_that_is_not_ours_is_refused_and_left_alone(
    open_study, tmp_path, script, error, words
):
    path = tmp_path / "store.db"
    if script:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("some notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(error, match=words):
        open_study()
    assert path.read_bytes() == before
