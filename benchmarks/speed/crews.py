"""Many workers asking and telling at once, with random search, on each kind of store."""

from collections.abc import Callable
from functools import partial
from multiprocessing import get_context

from bo_service import Study
from speed import curl, optuna_side, problem
from speed.case import Case, Peer, Size
from speed.inputs import Inputs
from speed.meter import Cost, Meter
from speed.tuning import ask_and_tell

WORKERS = Size("workers; each trial", 1, 2, needs=1)
# With only a few each, the last worker's wait for the lock would make up most of the time.
TRIALS_EACH = 30
Join = Callable[[], Callable[[], None]]


def crew(join: Join, workers: int) -> Cost:
    """From when every worker has done one trial until all have done their share."""
    context, each = get_context("fork"), TRIALS_EACH if workers > 1 else 2
    gate = context.Barrier(workers + 1)

    def work() -> None:
        try:
            trial = join()
            trial()
            gate.wait()
            gate.wait()
            for _ in range(each):
                trial()
            gate.wait()
            gate.wait()
        except BaseException:
            gate.abort()
            raise

    processes = [context.Process(target=work) for _ in range(workers)]
    for process in processes:
        process.start()
    gate.wait()
    meter = Meter()
    gate.wait()
    gate.wait()
    cost = meter.read().per(each * workers)
    gate.wait()
    for process in processes:
        process.join()
    return cost._replace(memory=cost.memory / workers)


def empty(kind: str, inputs: Inputs) -> str:
    return inputs.postgres.url() if kind == "postgresql" else str(inputs.new("new.db"))


def ours(kind: str, inputs: Inputs, workers: int) -> Cost:
    store = empty(kind, inputs)
    Study.open(problem.definition(inputs.seed, 10**6), store)
    if kind in ("http", "remote"):
        store = inputs.served(store)
    if kind == "http":
        return crew(lambda: partial(curl.ask_and_tell, store), workers)
    return crew(lambda: partial(ask_and_tell, Study.open("study", store)), workers)


def theirs(kind: str, inputs: Inputs, workers: int) -> Cost:
    store = empty(kind, inputs)
    optuna_side.opened(store)
    return crew(lambda: optuna_side.trial_of(optuna_side.opened(store), inputs.seed), workers)


ON_SQLITE = Peer("Optuna on SQLite", partial(theirs, "sqlite"))

CASES = [
    Case("workers-sqlite/python", WORKERS, partial(ours, "sqlite"), ON_SQLITE),
    Case(
        "workers-postgresql/python",
        WORKERS,
        partial(ours, "postgresql"),
        Peer("Optuna on PostgreSQL", partial(theirs, "postgresql")),
    ),
    Case("workers/http", WORKERS, partial(ours, "http"), ON_SQLITE),
    Case("workers/remote", WORKERS, partial(ours, "remote"), ON_SQLITE),
]
