"""Time and peak memory of every feature, at its usual size and ten times it, beside its peer.

python benchmarks/bench.py                  everything; `make bench` sets up and runs this
python benchmarks/bench.py plot /http       the cases whose names hold one of these
python benchmarks/bench.py --saved --write  the latest saved results, into docs/benchmarks.md
"""

import os

# One thread gives each side the same core, and makes it safe to fork.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "agg"

import argparse
import gc
import importlib
import json
import pkgutil
import platform
import sys
import tempfile
import time
import warnings
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from harness import RESULTS
from speed import agents, ax_side, browser, crews, exchange, figures, logs, reading, tuning
from speed.case import Case, Side
from speed.inputs import AbsentError, Inputs
from speed.meter import Cost, apart
from speed.table import Row, ranking, rewritten, table

from bo_service.trainers.machine import describe_machine

HERE = Path(__file__).resolve().parent
PARTS = (reading, tuning, crews, figures, browser, exchange, ax_side, logs, agents)
FAILED = "it failed"
CASES = [case for part in PARTS for case in part.CASES]


def measure(case: Case, side: Side, given: argparse.Namespace) -> list[Cost] | str:
    """One cost for each size, or why there is none. A command has nothing to warm up."""
    size = case.size
    sizes = [size.usual, 10 * size.usual] if size.needs else [size.usual]
    warm_up = [] if given.tiny or case.name.endswith("/cli") else [size.tiny]

    def once() -> list[Cost] | str:
        with Inputs(given.inputs, given.seed) as inputs:
            try:
                costs = [side(inputs, n) for n in warm_up + ([size.tiny] if given.tiny else sizes)]
            except AbsentError as absent:
                return str(absent)
        return costs[len(warm_up) :]

    try:
        repeats = [apart(once) for _ in range(given.repeats)]
    except RuntimeError as error:
        print(f"{case.name}: {error}", file=sys.stderr)
        return FAILED
    if isinstance(repeats[0], str):
        return repeats[0]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*repeats, strict=True)]


def prepare(folder: Path) -> None:
    """Imports that every fork would repeat, and an environment that leaves the user's alone."""
    for name in ("BO_SERVICE_STORE", "BO_SERVICE_TOKEN"):
        os.environ.pop(name, None)
    for name in ("XDG_STATE_HOME", "BO_SERVICE_RUNS"):
        os.environ[name] = str(folder / name.lower())
    paths = str(HERE), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    warnings.simplefilter("ignore")
    for package in map(importlib.import_module, ("bo_service.search", "bo_service.plots")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "ax" not in module.name.rpartition(".")[2].split("_"):
                importlib.import_module(module.name)
    gc.freeze()


def run(cases: list[Case], given: argparse.Namespace) -> bool:
    """Whether none failed. Each result is saved as it comes, and a shared peer is timed once."""
    machine, peers, sound = describe_machine(), {}, True
    setting = (
        f"{machine['cpu']}, {machine['cores']} cores; Python {platform.python_version()}, "
        f"torch {version('torch')}, Optuna {version('optuna')}; seed {given.seed}"
    )
    for case in cases:
        began, key = time.monotonic(), (case.peer, case.size)
        ours = measure(case, case.ours, given)
        if case.peer and key not in peers and not isinstance(ours, str):
            peers[key] = measure(case, case.peer.side, given)
        sound &= FAILED not in (ours, peers.get(key))
        result = {"case": case.name, "ours": ours, "peer": peers.get(key, []), "setting": setting}
        with given.results.open("a") as file:
            print(json.dumps(result), file=file)
        print(f"{case.name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return sound


def summary(cases: list[Case], given: argparse.Namespace) -> dict[str, str]:
    def costs(side: Any) -> list[Cost]:
        return [] if isinstance(side, str) else [Cost(*cost) for cost in side]

    saved = {each["case"]: each for each in map(json.loads, given.results.read_text().splitlines())}
    found = [(case, saved[case.name]) for case in cases if case.name in saved]
    rows = [Row(case, costs(at["ours"]), costs(at["peer"]), given.clock) for case, at in found]
    rows = [row for row in rows if row.ours]
    clock = "Times are CPU times." if given.clock == "cpu" else "Times are by the clock."
    notes = [*dict.fromkeys(f"Measured on {at['setting']}." for _, at in found), clock]
    for case, at in found:
        for side, what in (("ours", ""), ("peer", "The peer of ")):
            if isinstance(at[side], str):
                notes.append(f"{what}`{case.name}` is left out: {at[side]}.")
    return {"table": "\n".join([table(rows), "", *notes]), "gaps": ranking(rows)}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*")
    add("--seed", type=int, default=0, help="another gives other spaces, curves, logs and seeds")
    add("--repeats", type=int, default=1, help="give the median of so many")
    add("--clock", choices=("wall", "cpu"), default="wall", help="cpu is fairer on a busy machine")
    add("--inputs", type=Path, help="keep the generated inputs in this folder, and reuse them")
    add("--results", type=Path, default=RESULTS / "bench.jsonl", help="where results are saved")
    add("--saved", action="store_true", help="measure nothing")
    add("--write", action="store_true", help="rewrite the table in docs/benchmarks.md")
    add("--tiny", action="store_true", help="only check that the cases run")
    given = parser.parse_args()
    if given.tiny:
        given.results = given.results.with_stem(f"{given.results.stem}-tiny")
    for name in given.names:
        if not any(name in case.name for case in CASES):
            parser.error(
                f"no case's name holds {name}. They are: {' '.join(c.name for c in CASES)}"
            )
    if given.saved and not given.results.exists():
        parser.error(f"{given.results} holds no results yet. Leave out --saved.")
    if given.write and given.tiny:
        parser.error("--tiny gives no figures for --write.")
    return given


def main() -> None:
    given, sound = arguments(), True
    cases = [case for case in CASES if any(name in case.name for name in given.names or [""])]
    if not given.saved:
        given.results.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            given.inputs = (given.inputs or Path(folder)).resolve()
            prepare(Path(folder))
            sound = run(cases, given)
    print("{table}\n\nThe gaps, worst first:\n\n{gaps}".format_map(summary(cases, given)))
    if given.write:
        page = HERE.parent / "docs" / "benchmarks.md"
        page.write_text(rewritten(page.read_text("utf-8"), summary(CASES, given)), "utf-8")
    sys.exit(not sound)


if __name__ == "__main__":
    main()
