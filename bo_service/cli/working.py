"""Commands for workers and stores."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bo_service.cli.options import Name, StoreOption, Yes, agree, stored_study
from bo_service.cli.output import command_line
from bo_service.core.errors import InputError
from bo_service.wording import count


def worker(
    name: Annotated[
        str | None, typer.Argument(help="The study. With none, wait for work on any.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Be one more worker: for one study until it is over, or for all until you end it."""
    from bo_service.cli.progress import reporting
    from bo_service.location import open_store
    from bo_service.worker.interrupts import end_cleanly_on_sigterm
    from bo_service.worker.standby import Standby

    end_cleanly_on_sigterm()
    if name is None:
        opened, say = open_store(store), partial(print, flush=True)
        say(f"Waiting for work in {opened.label} until Ctrl-C.")
        Standby(opened, partial(reporting, to_stderr=False), say).work()
    study = stored_study(name, store)
    with reporting(study.history, to_stderr=False) as reporter:
        study.work(progress=reporter)
    if study.history.control.stopped:
        print(f"{name} is stopped. Carry on with: {command_line('resume', name, store)}")
    else:
        print(f"{name} has no work left. Its result: {command_line('best', name, store)}")


def stop(name: Name, store: StoreOption = None) -> None:
    """Ask every worker of a study to leave its runs for a later `resume`."""
    stored_study(name, store).stop()
    again = command_line("resume", name, store)
    print(f"Asked the workers of {name} to stop. Carry on with: {again}")


def approve(
    name: Name,
    folder: Annotated[
        Path | None, typer.Option(help="Where the study's folder is on this machine.")
    ] = None,
    yes: Yes = False,
    store: StoreOption = None,
) -> None:
    """Let your workers on this machine run a study that someone else launched. Asks first."""
    from bo_service.location import open_store
    from bo_service.study import Study
    from bo_service.trainers.approval import stray_values

    opened = open_store(store)
    history = opened.load(name)
    shown = history.definition.written() | ({"folder": str(folder.resolve())} if folder else {})
    keys = ("agent", "function", "command", "folder", "settings", "space")
    # As JSON, in which no control character can hide a part of the command.
    for key in filter(shown.__contains__, keys):
        print(f"{key} = {json.dumps(shown[key])}")
    for pair in stray_values(history):
        print("a stored trial has {} = {}".format(*map(json.dumps, pair)))
    if not yes:
        agree("Run this as you, on this machine?", "approved", "approve")
    Study(opened, history).approve(folder)
    print(f"Approved. Join it with: {command_line('worker', name, store)}")


store_app = typer.Typer(help="Work on whole stores.", no_args_is_help=True)


@store_app.command()
def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A store, as --store names it.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="Another, made if it is a new file.")],
    study: Annotated[
        list[str] | None, typer.Option(help="Only this study; may be repeated.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a study of the same name that differs.")
    ] = False,
) -> None:
    """Copy studies, with their runs' files: to move them, or as a backup."""
    from bo_service.exchange.copying import copy_study
    from bo_service.location import open_store

    one, other = open_store(source), open_store(target)
    names = study or one.names()
    if not names:
        raise InputError(f"{one.label} holds no studies. Check that it is the store to copy from.")
    for name in names:
        runs = count(len(copy_study(one, other, name, overwrite).runs), "run")
        print(f"Copied {name}, with {runs}, to {other.label}.")
