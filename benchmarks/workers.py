"""What many workers do to a search. `make bench` has their rate.

python benchmarks/workers.py busy     the share of their time that 16 workers spend training
python benchmarks/workers.py regret   4 workers beside 1, on the tuning landscapes
"""

import argparse
import heapq
import random
import statistics
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context

from harness import cached_map, fresh_study, mean_and_error, print_table
from private_postgres import Postgres

from bo_service import Study

SPACE = {name: {"low": 0, "high": 1} for name in ("x", "y", "z")}
# Workers are forked with their imports done, which they are not charged for.
PROCESSES = get_context("forkserver")
Stores = dict[str, Callable[[], str]]


def definition(trials: int) -> dict:
    return {
        "name": "bench",
        "space": SPACE,
        "objective": {"maximize": "reward"},
        "budget": {"trials": trials, "seeds": 1, "confirm": 0},
    }


@contextmanager
def stores() -> Iterator[Stores]:
    with tempfile.TemporaryDirectory() as folder, Postgres(fsync=True) as postgres:
        yield {
            "SQLite": lambda: f"sqlite:///{tempfile.mkdtemp(dir=folder)}/bench.db",
            "PostgreSQL": postgres.url,
        }


def _sleeper(params: dict, seed: int) -> float:
    time.sleep(5)
    return random.Random(seed).gauss(-sum((v - 0.3) ** 2 for v in params.values()), 0.02)


def _work(url: str) -> None:
    Study.open("bench", url).work(_sleeper)


def busy(arguments: argparse.Namespace) -> None:
    """From the moment when every worker has had a run until the budget's last is handed out."""
    rows, (workers,) = [], arguments.workers or (16,)
    PROCESSES.set_forkserver_preload(
        ["bo_service.study", "bo_service.store.store", "bo_service.search.allocation"]
    )
    with stores() as kinds:
        for kind, new in kinds.items():
            study = Study.open(definition(arguments.size or 160), url := new())
            crew = [PROCESSES.Process(target=_work, args=(url,)) for _ in range(workers)]
            for process in crew:
                process.start()
            for process in crew:
                process.join()
            runs, decisions = study.history.runs, study.history.decisions
            first, last = runs[workers - 1].started, runs[-1].started
            trained = sum(
                max(0, min(r.started + r.seconds, last) - max(r.started, first)) for r in runs
            )
            thought = statistics.median(d.seconds for d in decisions if d.gp)
            share = trained / (last - first) / workers
            rows.append([kind, str(workers), str(len(runs)), f"{thought:.2f}", f"{share:.1%}"])
    print_table(["store", "workers", "runs", "median decision, s", "busy"], rows)


def regret_of(name: str, repeat: int, workers: int, runs: int) -> float:
    """Runs take from 0.5 to 1.5 units of simulated time, and report their final score."""
    from landscapes import problem_named

    problem, seed = problem_named(name), zlib.crc32(f"{name} {repeat}".encode()) % 10**6
    chance, running, now = random.Random(seed), [], 0.0
    with fresh_study(problem.space, seed, budget={"runs": runs, "confirm": 0}) as study:
        while True:
            while len(running) < workers and (job := study.ask()):
                heapq.heappush(running, (now + chance.uniform(0.5, 1.5), job))
            if not running:
                return problem.regret(study.best().params)
            now, job = heapq.heappop(running)
            study.tell(job, problem.run(job.params, job.seed)[-1])


def regret(arguments: argparse.Namespace) -> None:
    from landscapes import landscape

    names = [f"{table}/{reading}" for table in landscape.names() for reading in ("rough", "smooth")]
    repeats, runs, rows = range(arguments.repeats), arguments.size or 32, []
    arms = [(1, runs), *((workers, runs * 5 // 4) for workers in arguments.workers or (4,))]
    jobs = [(name, repeat, *arm) for repeat in repeats for name in names for arm in arms]
    found = cached_map("workers-regret", regret_of, jobs, arguments.processes)
    for arm in arms:
        own = [[found[name, r, *arm] for r in repeats] for name in names]
        gaps = [
            [found[name, r, *arm] - found[name, r, *arms[0]] for r in repeats] for name in names
        ]
        rows.append([*map(str, arm), mean_and_error(own), mean_and_error(gaps)])
    print_table(["workers", "runs", "regret", "more than one worker's"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (busy, regret)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--workers", type=int, nargs="+")
    parser.add_argument("--size", type=int, help="trials or runs in each study")
    parser.add_argument("--repeats", type=int, default=5, help="of each landscape")
    parser.add_argument("--processes", type=int, default=2, help="that share the landscapes")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
