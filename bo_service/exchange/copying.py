"""Copying studies from one store to another, with their runs' files."""

import shutil
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bo_service.core.errors import InputError, StudyError
from bo_service.core.history import History
from bo_service.core.records import Control, Run
from bo_service.core.storage import Storage


def copy_study(source: Storage, target: Storage, name: str, overwrite: bool = False) -> History:
    """The study at one revision, even while it runs. Its running runs are free in the copy.

    A copy that is there already is replaced if the study has only gone on from it since.
    """
    history = source.load(name)
    there = target.find(name)
    if there and there.uid == history.uid:
        raise InputError(f"{source.label} and {target.label} are the same store. Name another.")
    if there and not overwrite and not _has_gone_on_from(there, history):
        raise InputError(
            f"{target.label} has a study named {name} with work that {source.label} lacks. "
            "Pass --overwrite to lose that work, or copy to another store."
        )
    whole = replace(
        history,
        runs=tuple(replace(run, lease=None) if run.lease else run for run in history.runs),
        control=Control(stopped=history.control.stopped),
    )
    for run in history.runs:
        source.fetch_files(history, run, source.run_folder(history, run))
    if there is None:
        return _write(source, whole, target)
    # Under a spare name until it is whole, and stopped, so that no waiting worker takes it up.
    spare = whole.renamed(f"{name[:80]}-spare-{uuid.uuid4().hex[:6]}")
    copy = _write(source, replace(spare, control=Control(stopped=True)), target)
    target.take_name(copy, name, whole.control.stopped)
    return replace(copy.renamed(name), control=whole.control)


def _write(source: Storage, history: History, target: Storage) -> History:
    copy = target.add(history)
    if copy is None:
        raise InputError(f"{target.label} has just been given a study {history.name}. Try again.")
    for run in copy.runs:
        if (folder := source.run_folder(history, run)).is_dir():
            _copy_files(folder, target, copy, run)
    return copy


def _has_gone_on_from(copy: History, history: History) -> bool:
    """Whatever is written to a copy gets a revision that the original gave to something else."""
    if copy.revision > history.revision:
        return False
    then = history.as_of(copy.revision)
    return _story(then) == _story(copy) and all(
        run.finished in (None, history.runs[run.number].finished) for run in copy.runs
    )


def _story(history: History) -> str:
    """As text, in which NaN equals itself."""
    runs = [
        (run.trial, run.seed, run.marks, run.reports[: run.marks[-1][2]]) for run in history.runs
    ]
    editions = [(edition.created, edition.revision) for edition in history.editions]
    return repr((editions, history.decisions, runs))


def _copy_files(folder: Path, target: Storage, copy: History, run: Run) -> None:
    def copy_file(path: str, to: str) -> None:
        # A run that is going on may remove a checkpoint at any time.
        with suppress(FileNotFoundError):
            shutil.copy2(path, to)

    place = target.run_folder(copy, run)
    try:
        shutil.copytree(folder, place, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)
    except shutil.Error as error:
        raise StudyError(
            f"{folder} could not be copied: {error.args[0][0][2]}. The copy of {copy.name} lacks "
            "files until you mend that and copy again."
        ) from None
    target.send_files(copy, run, place)
