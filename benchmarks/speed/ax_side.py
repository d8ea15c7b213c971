"""The Ax engine and the import of Ax's snapshots, beside Ax alone."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from bo_service import Study
from speed.case import Case, Peer, Size
from speed.exchange import bring, on_file
from speed.inputs import Inputs
from speed.meter import Cost, timed
from speed.tuning import ask_and_tell, reopened

# Ax takes seconds for a suggestion, so its studies are short. The first five need no model.
FEW = Size("trials", 1, 6)


def study_of(inputs: Inputs, trials: int) -> Study:
    logging.disable(logging.WARNING)
    store = inputs.new("new.db")
    study = reopened(store, inputs.seed, "random")
    for _ in range(trials):
        ask_and_tell(study)
    return reopened(store, inputs.seed, "ax")


def snapshot(inputs: Inputs, trials: int) -> Path:
    def make(path: Path) -> None:
        study_of(inputs, trials).to_ax().save_to_json_file(str(path))

    return inputs.made(f"ax-{trials}.json", make)


def load(file: Path) -> Any:
    from ax.api.client import Client

    return Client.load_from_json_file(str(file))


def ax_alone(inputs: Inputs, trials: int) -> Cost:
    return timed(partial(study_of(inputs, trials).to_ax().get_next_trials, 1))


CASES = [
    Case(
        "suggest-ax/python",
        FEW,
        lambda inputs, trials: timed(study_of(inputs, trials).ask),
        Peer("Ax alone", ax_alone, target=1.5),
    ),
    Case("import-ax/python", FEW, bring(snapshot), on_file("Ax's load", snapshot, load)),
]
