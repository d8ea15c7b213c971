"""Commands that make a study and move it on."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption, stored_study
from bo_service.cli.output import command_line, print_json
from bo_service.core.errors import InputError
from bo_service.wording import count

if TYPE_CHECKING:
    from bo_service.study import Study

Workers = Annotated[
    int | None,
    typer.Option(
        help="Worker processes. Default: 1, or one for each of Dask's.", show_default=False
    ),
]
Dask = Annotated[
    str | None, typer.Option(help="Run the workers on this Dask scheduler.", metavar="ADDRESS")
]


def init(file: Annotated[Path, typer.Argument(help="The study file to write.")]) -> None:
    """Write a commented starter study."""
    if file.exists():
        raise InputError(f"{file} already exists. Choose another name, or delete it first.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes((files("bo_service") / "templates" / "starter.toml").read_bytes())
    print(f"Wrote {file}. Edit it, then type: {shlex.join(['bo-service', 'run', str(file)])}")


def run(
    file: Annotated[Path, typer.Argument(help="A study file.")],
    workers: Workers = None,
    dask: Dask = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Create a study, or carry on with it, edits included."""
    from bo_service.crew import check_count
    from bo_service.study import Study

    check_count(workers)
    if not file.suffix and not file.exists():
        raise InputError(f"there is no file {file}. For a stored study, use `resume {file}`.")
    _run(Study.open(file, store), store, json, workers, dask)


def resume(
    name: Name,
    trials: Annotated[int | None, typer.Option(help="The new total of trials.")] = None,
    runs: Annotated[int | None, typer.Option(help="The new total of runs.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The new total of minutes.")] = None,
    workers: Workers = None,
    dask: Dask = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Carry on with a stored study, by its name alone."""
    from bo_service.crew import check_count
    from bo_service.trainers.selection import check_stored, make_trainer

    check_count(workers)
    study = stored_study(name, store)
    # A resume that is refused must not change the budget.
    if dask is None:
        make_trainer(study.history.definition).close()
    else:
        check_stored(study.history.definition)
    study.set_budget(trials, runs, minutes)
    _run(study, store, json, workers, dask)


def confirm(
    name: Name,
    seeds: Annotated[int, typer.Option(help="How many fresh seeds to add.")] = 20,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Train the winner on more fresh seeds, to sharpen the verdict."""
    from bo_service.cli.progress import reporting

    study = stored_study(name, store)
    with _resumable("confirm", name, store), reporting(study.history, json) as reporter:
        study.confirm(seeds, progress=reporter)
    _finish(study, store, json)


def _run(
    study: "Study", store: str | None, json: bool, workers: int | None, dask: str | None
) -> None:
    from bo_service.cli.progress import reporting
    from bo_service.core.budget import confirm_size, spending

    history = study.history
    left = spending(history)
    over = history.ending or left.spent or min(left.runs_left, left.trials_left) < 1
    with _resumable("resume", study.name, store), reporting(history, json) as reporter:
        reporter.say(f"{study.name}: {history.definition.objective}")
        edition = history.editions[-1]
        for change in edition.changes if edition.revision == history.revision else ():
            reporter.say(f"  edited {change}")
        if history.trials:
            state = "the search is over" if over else "carrying on"
            reporter.say(f"{count(len(history.trials), 'trial')} stored; {state}.")
        if not over and (seeds := confirm_size(history)):
            most = "up to " if history.definition.budget.max_total else ""
            reporter.say(
                f"After the search, the winner gets {most}{count(seeds, 'run')} on fresh seeds "
                "(confirm = 0 skips them)."
            )
        study.run(progress=reporter, workers=workers, dask=dask, checked=True)
    if study.history.control.stopped:
        again = command_line("resume", study.name, store)
        print(f"Stopped on request; nothing is lost. Carry on with: {again}", file=sys.stderr)
    elif not json and (ending := study.history.ending):
        print(f"The search ended: {ending.reason}.")
    _finish(study, store, json)


def _finish(study: "Study", store: str | None, json: bool) -> None:
    from bo_service.cli.answer import print_answer
    from bo_service.core.budget import spending
    from bo_service.results import answer_json

    best, history = study.nearest(), study.history
    if json:
        print_json(answer_json(best))
        return
    print()
    print_answer(best, history.definition.objective.formula.text)
    budget = history.definition.budget.model_dump(include={"trials", "runs", "minutes"})
    spent = spending(history)
    used = {"trials": len(history.by_trial), "runs": round(spent.runs), "minutes": 0}
    more = [
        word
        for key, total in budget.items()
        if total
        for word in (f"--{key}", f"{2 * max(total, used[key]):.10g}")
    ]
    steps: dict[str, tuple[str, ...]] = {"see the posterior": ("plot", "--out", "posterior.png")}
    if spent.capped:
        print("To search longer, raise max_total in the study file.")
    else:
        steps["search longer"] = ("resume", *more)
    if best and best.feasible and (best.verdict is None or best.verdict.outcome == "inconclusive"):
        steps["test on more fresh seeds"] = ("confirm",)
    print("\nNext:")
    for purpose, (command, *rest) in steps.items():
        print(f"  {command_line(command, study.name, store, *rest)}   # {purpose}")


@contextmanager
def _resumable(command: str, name: str, store: str | None) -> Iterator[None]:
    from bo_service.worker.interrupts import end_cleanly_on_sigterm

    end_cleanly_on_sigterm()
    try:
        yield
    except KeyboardInterrupt:
        print(
            f"\nInterrupted; nothing is lost. Carry on with: {command_line(command, name, store)}",
            file=sys.stderr,
        )
        raise typer.Exit(130) from None
