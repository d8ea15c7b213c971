"""Saving a trial's policy: the one that a run has left in its folder, or one trained again."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bo_service.core.errors import InputError, as_input_errors
from bo_service.core.records import Run
from bo_service.trainers.agent import find_agent
from bo_service.trainers.agent_trainer import prepared
from bo_service.trainers.approval import as_here, check_approved
from bo_service.trainers.selection import make_trainer
from bo_service.worker.dispatcher import Dispatcher


def save_policy(dispatcher: Dispatcher, runs: Sequence[Run], folder: Path) -> Run:
    """`runs` are one trial's, the best first. Gives the one whose policy is saved."""
    store, history = dispatcher.store, dispatcher.history
    definition = history.definition
    agent = find_agent(definition.agent) if definition.agent else None
    for run in runs[:1] if agent and agent.save_policy else runs:
        dispatcher.fetch_files([run])
        if (left := store.run_folder(history, run) / "policy").is_dir():
            shutil.copytree(left, folder, dirs_exist_ok=True)
            return run
    if agent is None or agent.save_policy is None:
        own = "" if agent else " Have your trainer write it under $BO_SERVICE_RUN_DIR/policy."
        raise InputError(
            f"no run of trial {runs[0].trial} has left a policy under {store.folder(history)}.{own}"
            " If the runs were trained elsewhere, copy their folders there."
        )
    run = next((run for run in runs if run.seed is not None), runs[0])
    if run.seed is None:
        raise InputError(
            f"trial {run.trial} was imported without seeds, so its runs cannot be trained "
            "again. Save another trial's policy."
        )
    make_trainer(definition).close()
    params = dispatcher.job(run).params
    check_approved(definition, params)
    with as_input_errors():
        agent.save_policy(prepared(agent, params, as_here(definition).folder), run.seed, folder)
    return run
