"""Histories in and out, and copies of a store."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from hashlib import sha256
from pathlib import Path

import optuna
import pandas as pd

from bo_service import Study
from speed import curl, optuna_side, problem
from speed.case import Case, Peer, Side, Size
from speed.inputs import Inputs, installed
from speed.meter import Cost, cli, program, timed

HISTORY = Size("trials", 12, 1000)
Source = Callable[[Inputs, int], Path]


def exported(suffix: str, inputs: Inputs, n: int) -> Path:
    store = inputs.history(n)
    return inputs.made(f"export-{n}.{suffix}", lambda path: Study.open("study", store).export(path))


def optuna_table(inputs: Inputs, n: int) -> Path:
    store = inputs.optuna_history(n)
    return inputs.made(
        f"optuna-{n}.csv", lambda path: optuna_side.loaded(store).trials_dataframe().to_csv(path)
    )


def bring(source: Source, **options: str) -> Side:
    def side(inputs: Inputs, n: int) -> Cost:
        file, store = source(inputs, n), inputs.new("new.db")
        return timed(lambda: Study.import_file(file, "study", store, **options))

    return side


def bring_command(inputs: Inputs, n: int) -> Cost:
    return cli("import", inputs.optuna_history(n), "--store", inputs.new("new.db"))


def send(suffix: str, inputs: Inputs, n: int) -> Cost:
    store, out = inputs.history(n), inputs.new(f"out.{suffix}")
    return timed(lambda: Study.open("study", store).export(out))


def send_command(inputs: Inputs, n: int) -> Cost:
    return cli("export", "study", "--out", inputs.new("out.csv"), "--store", inputs.history(n))


def on_file(name: str, source: Source, work: Callable[[Path], object], target: float = 1) -> Peer:
    return Peer(name, lambda inputs, n: timed(partial(work, source(inputs, n))), target)


def optuna_export(method: Callable[[pd.DataFrame, Path], object]) -> Peer:
    def side(inputs: Inputs, n: int) -> Cost:
        store, out = inputs.optuna_history(n), inputs.new("out")
        return timed(lambda: method(optuna_side.loaded(store).trials_dataframe(), out))

    return Peer("Optuna's `trials_dataframe`", side)


def optuna_trials(inputs: Inputs, n: int) -> Cost:
    place = "--study-name", "study", "--storage", f"sqlite:///{inputs.optuna_history(n)}"
    return program(installed("optuna"), "trials", "--format", "json", *place)


def into_sqlite(read: Callable[[Path], pd.DataFrame], file: Path) -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        read(file).to_sql("trials", database)


def copy(target: Callable[[Inputs], object], inputs: Inputs, n: int) -> Cost:
    return cli("store", "copy", inputs.history(n), target(inputs))


def upload(inputs: Inputs, megabytes: int) -> Cost:
    """A run's file goes to a server, and comes back."""
    store = inputs.new("new.db")
    Study.open(problem.definition(inputs.seed, 1), store)
    server, content = inputs.served(store), bytes(megabytes << 20)
    url = f"{server}/api/v1/jobs/{curl.ask(server)['id']}/files/policy"
    return timed(lambda: (curl.fetch(url, content), curl.fetch(url)))


def digest_and_write(inputs: Inputs, megabytes: int) -> Cost:
    file, content = inputs.new("policy"), bytes(megabytes << 20)
    return timed(lambda: (sha256(content), file.write_bytes(content), file.read_bytes()))


def load(store: Path) -> list[optuna.trial.FrozenTrial]:
    return optuna_side.loaded(store).get_trials(deepcopy=False)


CSV, JSON = partial(exported, "csv"), partial(exported, "json")
OPTUNA_TRIALS = Peer("`optuna trials`", optuna_trials)
READ_CSV, VIA_PANDAS = partial(into_sqlite, pd.read_csv), "pandas' `read_csv` and `to_sql`"

CASES = [
    Case(
        "import-optuna/python",
        HISTORY,
        bring(Inputs.optuna_history),
        on_file("Optuna's load", Inputs.optuna_history, load),
    ),
    Case("import-optuna/cli", HISTORY, bring_command, OPTUNA_TRIALS),
    Case(
        "import-table/python",
        HISTORY,
        bring(optuna_table, maximize="value"),
        on_file(VIA_PANDAS, optuna_table, READ_CSV, target=10),
    ),
    Case("import-csv/python", HISTORY, bring(CSV), on_file(VIA_PANDAS, CSV, READ_CSV, target=10)),
    Case(
        "import-json/python",
        HISTORY,
        bring(JSON),
        on_file("`json.loads`", JSON, lambda file: json.loads(file.read_bytes()), target=10),
    ),
    Case("export-csv/python", HISTORY, partial(send, "csv"), optuna_export(pd.DataFrame.to_csv)),
    Case("export-csv/cli", HISTORY, send_command, OPTUNA_TRIALS),
    Case("export-json/python", HISTORY, partial(send, "json"), optuna_export(pd.DataFrame.to_json)),
    Case("copy-sqlite/cli", HISTORY, partial(copy, lambda i: i.new("new.db")), OPTUNA_TRIALS),
    Case("copy-postgresql/cli", HISTORY, partial(copy, lambda i: i.postgres.url()), OPTUNA_TRIALS),
    Case("copy/remote", HISTORY, partial(copy, lambda i: i.serve(i.new("new.db"))), OPTUNA_TRIALS),
    Case("files/http", Size("MB", 1, 20), upload, Peer("SHA-256 and a file", digest_and_write, 3)),
]
