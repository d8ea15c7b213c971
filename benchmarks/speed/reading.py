"""Starting up, and reading a stored study."""

import sys
from collections.abc import Callable
from pathlib import Path

import optuna

from bo_service import Study
from bo_service.exchange.archive import renamed
from bo_service.location import open_store
from speed import optuna_side
from speed.case import ONCE, TRIALS, Case, Peer, Side, Size
from speed.curl import fetch
from speed.inputs import Inputs, installed
from speed.meter import Cost, Meter, cli, program, timed

STUDIES = Size("studies of 100 trials", 1, 10)
RESCORED = "reward - cost"


def studies(inputs: Inputs, count: int) -> Path:
    def make(path: Path) -> None:
        history, store = inputs.open(_length(count)).history, open_store(path)
        for number in range(count):
            store.add(renamed(history, f"study {number}"))

    return inputs.made(f"studies-{count}.db", make)


def _length(count: int) -> int:
    return TRIALS.tiny if count == STUDIES.tiny else TRIALS.usual


def optuna_studies(inputs: Inputs, count: int) -> Path:
    """Optuna's lists give names alone, so its studies can be empty."""
    return inputs.made(
        f"optuna-studies-{count}.db",
        lambda path: [optuna_side.opened(path, name=f"study {n}") for n in range(count)],
    )


def command(verb: str, *words: str) -> Side:
    return lambda inputs, n: cli(verb, "study", *words, "--store", inputs.study(n))


def optuna_command(verb: str, *words: str) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        place = "--study-name", "study", "--storage", f"sqlite:///{inputs.optuna(n)}"
        return program(installed("optuna"), verb, *words, *place)

    return Peer(f"`optuna {verb}`", side)


def optuna_list(inputs: Inputs, n: int) -> Cost:
    url = f"sqlite:///{optuna_studies(inputs, n)}"
    return program(installed("optuna"), "studies", "--storage", url)


def call(method: Callable[[Study], object]) -> Side:
    """Opening the study is included."""

    def side(inputs: Inputs, n: int) -> Cost:
        store = inputs.study(n)
        return timed(lambda: method(Study.open("study", store)))

    return side


def optuna_call(name: str, method: Callable[[optuna.Study], object], target: float = 1) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        store = inputs.optuna(n)
        return timed(lambda: method(optuna_side.loaded(store)))

    return Peer(name, side, target)


def get(path: str, store: Callable[[Inputs, int], Path] = Inputs.study) -> Side:
    """The first request for it, of a server that is running."""

    def side(inputs: Inputs, n: int) -> Cost:
        url = inputs.served(store(inputs, n))
        return timed(lambda: fetch(f"{url}{path}"))

    return side


def optuna_get(path: str, store: Callable[[Inputs, int], Path] = Inputs.optuna) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        url = inputs.optuna_served(store(inputs, n))
        return timed(lambda: fetch(f"{url}{path}"))

    return Peer("optuna-dashboard's API", side)


def first_answer(serve: Callable[[Inputs, Path], str], store: Callable, path: str) -> Side:
    def side(inputs: Inputs, _: int) -> Cost:
        file, meter = store(inputs, TRIALS.tiny), Meter()
        fetch(serve(inputs, file) + path)
        return meter.read()

    return side


def python(code: str) -> Side:
    return lambda *_: program(sys.executable, "-c", code)


OPTUNA_HELP = Peer("`optuna --help`", lambda *_: program(installed("optuna"), "--help"))
OPTUNA_TABLE = optuna_call("Optuna's `trials_dataframe`", optuna.Study.trials_dataframe)
OPTUNA_STUDY = optuna_get("/api/studies/1")
OPTUNA_SERVE = first_answer(Inputs.optuna_served, Inputs.optuna, "/api/studies")
API = "/api/v1/studies"

CASES = [
    Case("help/cli", ONCE, lambda *_: cli("--help"), OPTUNA_HELP),
    Case("init/cli", ONCE, lambda inputs, _: cli("init", inputs.new("a.toml")), OPTUNA_HELP),
    Case(
        "start/python",
        ONCE,
        python("from bo_service import Study"),
        Peer("`import optuna`", python("import optuna")),
    ),
    Case(
        "serve/cli",
        ONCE,
        first_answer(Inputs.serve, Inputs.study, API),
        Peer("optuna-dashboard", OPTUNA_SERVE),
    ),
    Case(
        "list/cli",
        STUDIES,
        lambda inputs, n: cli("list", "--store", studies(inputs, n)),
        Peer("`optuna studies`", optuna_list),
    ),
    Case("list/http", STUDIES, get(API, studies), optuna_get("/api/studies", optuna_studies)),
    Case("show/cli", TRIALS, command("show"), optuna_command("best-trial")),
    Case("show/http", TRIALS, get(f"{API}/study"), OPTUNA_STUDY),
    Case("trials/cli", TRIALS, command("trials"), optuna_command("trials")),
    Case(
        "trials-json/cli",
        TRIALS,
        command("trials", "--json"),
        optuna_command("trials", "--format", "json"),
    ),
    Case("trials/python", TRIALS, call(Study.trials), OPTUNA_TABLE),
    Case("trials/http", TRIALS, get(f"{API}/study/trials"), OPTUNA_STUDY),
    Case("runs/python", TRIALS, call(Study.runs), OPTUNA_TABLE),
    Case("runs/http", TRIALS, get(f"{API}/study/runs"), OPTUNA_STUDY),
    Case("best/cli", TRIALS, command("best"), optuna_command("best-trial")),
    Case(
        "best/python",
        TRIALS,
        call(Study.best),
        optuna_call("Optuna's `best_trial`", lambda study: study.best_trial),
    ),
    Case("best/http", TRIALS, get(f"{API}/study/best"), OPTUNA_STUDY),
    Case("rescore/cli", TRIALS, command("best", "--maximize", RESCORED)),
    Case("rescore/python", TRIALS, call(lambda study: study.best(RESCORED))),
    Case("rescore/http", TRIALS, get(f"{API}/study/best?maximize={RESCORED.replace(' ', '')}")),
]
