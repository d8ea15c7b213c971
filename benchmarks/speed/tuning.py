"""Searching: whole studies, suggestions, and the tuner's own work for each run."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from bo_service import Study
from bo_service.comparison import compare
from bo_service.core.history import History
from speed import curl, optuna_side, problem
from speed.case import TRIALS, Case, Peer, Side, Size
from speed.inputs import Inputs
from speed.meter import Cost, Meter, cli, program, timed

WHOLE = Size("runs", 2, 12)
EACH = Size("runs; each", 3, 30, needs=1)
SEEN = Size("trials; each further one", 12, 100, needs=1)
SUGGESTIONS, ROUNDS = 3, 40
ECHO = ["sh", "-c", """echo '{"reward": 1, "cost": 1}'"""]
FUNCTION = {"folder": str(Path(problem.__file__).parent), "function": "problem.py:curve"}


def study_file(inputs: Inputs, runs: int, engine: str = "botorch") -> Path:
    """Of the default search, in which runs may be cut short and seeds added."""

    def toml(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
        return json.dumps(value)

    written = problem.definition(inputs.seed, runs, engine) | FUNCTION
    written["budget"] = {"runs": runs, "confirm": 0}
    file = inputs.new("study.toml")
    file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in written.items()))
    return file


def run(workers: int, inputs: Inputs, runs: int) -> Cost:
    file = study_file(inputs, runs)
    return cli("run", file, "--workers", workers, "--store", inputs.new("new.db"))


def optuna_run(workers: int, inputs: Inputs, runs: int) -> Cost:
    words = inputs.new("new.db"), inputs.seed, runs, workers
    return program(sys.executable, "-m", "speed.optuna_side", *words)


def reopened(store: Path, seed: int, engine: str) -> Study:
    return Study.open(problem.definition(seed, 10**6, engine), store)


def ask_and_tell(study: Study) -> None:
    job = study.ask()
    study.tell(job, problem.result(job.params, job.seed))


def rounds(engine: str, times: int, via: str = "python") -> Side:
    def side(inputs: Inputs, trials: int) -> Cost:
        store = inputs.copy(inputs.study(trials))
        study = reopened(store, inputs.seed, engine)
        if via == "python":
            return timed(partial(ask_and_tell, study), times)
        server = inputs.served(store)
        if via == "remote":
            return timed(partial(ask_and_tell, Study.open("study", server)), times)
        curl.fetch(f"{server}/api/v1/studies/study/runs?trial=0")
        return timed(partial(curl.ask_and_tell, server), times)

    return side


def optuna_rounds(gp: bool, times: int, inputs: Inputs, trials: int) -> Cost:
    study = optuna_side.opened(inputs.copy(inputs.optuna(trials)), gp)
    study.get_trials(deepcopy=False)
    return timed(optuna_side.trial_of(study, inputs.seed), times)


def resume(inputs: Inputs, trials: int) -> Cost:
    """One more trial, and the winner, from a new process."""
    file = inputs.new("study.json")
    inputs.open(trials).export(file)
    archive, store = json.loads(file.read_text()), inputs.new("resumed.db")
    for edition in archive["editions"]:
        edition["definition"] |= FUNCTION
        edition["definition"]["budget"]["confirm"] = 0
    file.write_text(json.dumps(archive))
    Study.import_file(file, store=store).approve()
    return cli("resume", "study", "--trials", trials + 1, "--store", store)


def optuna_resume(inputs: Inputs, trials: int) -> Cost:
    words = inputs.copy(inputs.optuna(trials)), inputs.seed, 1, 1
    return program(sys.executable, "-m", "speed.optuna_side", *words)


def overhead(trainer: dict[str, Any], inputs: Inputs, runs: int) -> Cost:
    """From the first run's end to the last one's, which leaves out the choice of the winner."""
    meters, costs = [], []

    def progress(history: History) -> None:
        if history.runs and history.runs[-1].state == "complete":
            if not meters:
                meters.append(Meter())
            elif len(history.runs) > runs and not costs:
                costs.append(meters[0].read().per(runs))

    written = problem.definition(inputs.seed, runs + 1) | trainer
    Study.open(written, inputs.new("new.db")).run(None if trainer else problem.curve, progress)
    return costs[0]


def optuna_overhead(curves: bool, inputs: Inputs, runs: int) -> Cost:
    study = optuna_side.opened(inputs.new("new.db"))
    return timed(optuna_side.trial_of(study, inputs.seed, curves), runs)


def comparison(inputs: Inputs, runs: int) -> Cost:
    written, store = problem.definition(inputs.seed, runs), inputs.new("new.db")
    engines = ["random", "spsa"]
    return timed(lambda: compare(written, engines, repeats=2, store=store, train=problem.curve))


def comparison_command(inputs: Inputs, runs: int) -> Cost:
    words = "--engines", "random", "spsa", "--repeats", 2, "--store", inputs.new("new.db")
    return cli("compare", study_file(inputs, runs), *words)


def confirm(inputs: Inputs, seeds: int) -> Cost:
    study = Study.open("study", inputs.copy(inputs.study(TRIALS.tiny)))
    return timed(lambda: study.confirm(seeds, problem.curve))


OPTUNA_GP = Peer("Optuna's GP", partial(optuna_rounds, True, SUGGESTIONS))
OPTUNA_RANDOM = Peer("Optuna on SQLite", partial(optuna_rounds, False, ROUNDS))
OPTUNA_CURVES = Peer("Optuna", partial(optuna_overhead, True))
GROWING = SEEN._replace(needs=10)

CASES = [
    Case("run/cli", WHOLE, partial(run, 1), Peer("Optuna's GP", partial(optuna_run, 1))),
    Case(
        "run-2-workers/cli",
        WHOLE._replace(usual=24, needs=0),
        partial(run, 2),
        Peer("Optuna's GP", partial(optuna_run, 2)),
    ),
    Case("resume/cli", TRIALS, resume, Peer("Optuna's GP", optuna_resume)),
    Case("suggest/python", GROWING, rounds("botorch", SUGGESTIONS), OPTUNA_GP),
    Case("suggest/http", GROWING, rounds("botorch", SUGGESTIONS, "http"), OPTUNA_GP),
    Case("suggest-spsa/python", SEEN, rounds("spsa", ROUNDS), OPTUNA_RANDOM),
    Case("ask-tell/python", SEEN, rounds("random", ROUNDS), OPTUNA_RANDOM),
    Case("ask-tell/http", SEEN, rounds("random", ROUNDS, "http"), OPTUNA_RANDOM),
    Case("ask-tell/remote", SEEN, rounds("random", ROUNDS, "remote"), OPTUNA_RANDOM),
    Case("overhead-inline/python", EACH, partial(overhead, {}), OPTUNA_CURVES),
    Case("overhead-function/python", EACH, partial(overhead, FUNCTION), OPTUNA_CURVES),
    Case(
        "overhead-command/python",
        EACH,
        partial(overhead, {"folder": FUNCTION["folder"], "command": ECHO}),
        Peer("Optuna", partial(optuna_overhead, False)),
    ),
    Case("confirm/python", Size("seeds", 2, 20), confirm),
    Case("compare/python", WHOLE, comparison),
    Case("compare/cli", WHOLE, comparison_command),
]
