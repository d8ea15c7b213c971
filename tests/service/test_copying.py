import math
from dataclasses import replace
from unittest.mock import Mock

import pytest

from bo_service import InputError, Study
from bo_service.exchange.copying import copy_study
from bo_service.location import open_store


@pytest.fixture
def study(user):
    user.define(budget={"trials": 5, "seeds": 1, "confirm": 0})
    study = user.open()
    for _ in range(2):
        tell(study)
    return study


def tell(study):
    job = study.ask()
    (job.folder / "policy").mkdir(parents=True)
    (job.folder / "policy" / "weights").write_text(str(job.seed))
    study.tell(job, [{"reward": math.nan}, job.params["x"]])


def story(study):
    return repr(replace(study.history, uid=""))


def test_a_study_goes_to_another_store_and_back_whole_with_its_files(user, study, location):
    assert "Copied study, with 2 runs" in user.finish("store", "copy", "bo-service.db", location)
    copy_study(open_store(location), open_store(user.path / "back.db"), "study")
    back = Study.open("study", user.path / "back.db")
    assert story(back) == story(study)
    for run in back.history.runs:
        weights = back.store.run_folder(back.history, run) / "policy" / "weights"
        assert weights.read_text() == str(run.seed)


def test_a_run_that_is_going_on_is_free_in_the_copy(study, location):
    job = study.ask()
    copy_study(study.store, open_store(location), "study")
    assert Study.open("study", location).ask().seed == job.seed


def test_a_backup_is_brought_up_to_date_but_work_is_never_overwritten_unasked(study, location):
    backup = open_store(location)
    job = study.ask()
    copy_study(study.store, backup, "study")
    study.tell(job, 1.0)
    copy_study(study.store, backup, "study")
    copy = Study.open("study", location)
    assert story(copy) == story(study)
    for each in (copy, study, study):
        tell(each)
    with pytest.raises(InputError, match="--overwrite"):
        copy_study(study.store, backup, "study")
    with pytest.raises(InputError, match="the same store"):
        copy_study(backup, open_store(location), "study", overwrite=True)
    copy_study(study.store, backup, "study", overwrite=True)
    assert story(Study.open("study", location)) == story(study)


@pytest.mark.parametrize("failing", ["add", "send_files", "take_name"])
def test_a_copy_that_fails_half_way_leaves_the_old_backup_whole(user, study, monkeypatch, failing):
    backup = open_store(user.path / "backup.db")
    copy_study(study.store, backup, "study")
    tell(study)
    monkeypatch.setattr(backup, failing, Mock(side_effect=OSError("no space left")))
    with pytest.raises(OSError, match="no space"):
        copy_study(study.store, backup, "study")
    left = backup.load("study")
    assert len(left.runs) == 2
    assert all((backup.run_folder(left, run) / "policy").is_dir() for run in left.runs)
    assert all(line.state == "stopped" for line in backup.summaries() if line.name != "study")


def test_a_backup_is_replaced_by_one_write_and_nothing_of_the_old_one_stays(study, location):
    backup = open_store(location)
    old = copy_study(study.store, backup, "study")
    tell(study)
    backup.add = Mock(wraps=backup.add)
    new = copy_study(study.store, backup, "study")
    backup.take_name(new, "study", False)
    assert backup.add.call_count == 1 and backup.names() == ["study"]
    assert repr(backup.load("study")) == repr(new)
    assert list(backup.folder(old).parent.iterdir()) == [backup.folder(new)]
