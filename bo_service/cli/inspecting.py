"""Commands about what is stored."""

import time
from collections import Counter
from typing import Annotated

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption, Yes, agree, stored_study
from bo_service.cli.output import print_json, print_table
from bo_service.wording import count, duration, number, value_text

Formula = Annotated[str | None, typer.Option(help="Re-score the stored runs by this formula.")]


def list_studies(store: StoreOption = None, json: JsonOption = False) -> None:
    """List the studies in the store."""
    from bo_service.location import open_store

    opened = open_store(store)
    found = opened.summaries()
    if json:
        print_json(found)
    elif not found:
        print(f"{opened.label} holds no studies. `bo-service init FILE` writes one to run.")
    else:
        print_table(
            ["name", "state", "trials", "runs", "best", "objective", "updated"],
            (
                [
                    s.name,
                    s.state,
                    str(s.trials),
                    str(s.runs),
                    number(s.estimate),
                    s.objective,
                    _date(s.updated),
                ]
                for s in found
            ),
        )


def show(name: Name, store: StoreOption = None, json: JsonOption = False) -> None:
    """Show one study's progress."""
    from bo_service.cli.answer import print_answer
    from bo_service.results import show_json, status_of

    study = stored_study(name, store)
    status, best = status_of(study.history, study.store.now()), study.nearest()
    definition = study.history.definition
    if json:
        print_json(show_json(study.history, best, study.store.now()))
        return
    limits = definition.budget.model_dump(exclude_defaults=True)
    states = ", ".join(f"{amount} {state}" for state, amount in status.run_states.items())
    lines = [
        ("state", status.state + (f": {status.reason}" if status.reason else "")),
        ("trainer", definition.trainer or "passed in from Python"),
        ("objective", str(definition.objective)),
        ("engine", f"{definition.search.engine}, seed {definition.seed}"),
        ("budget", ", ".join(f"{key} = {value_text(value)}" for key, value in limits.items())),
        (
            "spent",
            ", ".join(
                [count(status.trials, "trial"), count(status.runs, "run"), duration(status.seconds)]
            ),
        ),
        ("runs", states or "none"),
        ("files", str(folder)) if (folder := study.store.folder(study.history)).exists() else None,
        *(
            ("machine", ", ".join(f"{key} {value}" for key, value in m.items()))
            for m in status.machines
        ),
        *((f"edit {_date(when)}", change) for when, change in status.edits),
        *(("note", note) for note in status.notes),
        *((f"error x{times}", error) for error, times in Counter(status.errors).most_common(3)),
    ]
    print_table(["study", name], filter(None, lines))
    print()
    print_answer(best, definition.objective.formula.text)


def trials(name: Name, store: StoreOption = None, json: JsonOption = False) -> None:
    """List a study's trials."""
    from bo_service.results import trial_records

    history = stored_study(name, store).history
    records = trial_records(history)
    if json:
        print_json(records)
        return
    names = list(dict.fromkeys(key for record in records for key in record["params"]))
    limits = history.definition.objective.constraints
    rows = (
        [str(r["number"]), r["state"], str(len(r["runs"])), number(r["score"])]
        + [number(history.score(r["number"], limit.formula)) for limit in limits]
        + [value_text(r["params"][key]) if key in r["params"] else "-" for key in names]
        for r in records
    )
    print_table(
        ["trial", "state", "runs", "score", *(limit.text for limit in limits), *names], rows
    )


def best(
    name: Name,
    maximize: Formula = None,
    minimize: Formula = None,
    subject_to: Annotated[
        list[str] | None,
        typer.Option(
            help="Re-score under this constraint in place of the study's; may be repeated."
        ),
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Show the trial that the model chooses, and its verdict."""
    from bo_service.cli.answer import print_answer
    from bo_service.results import answer_json

    study = stored_study(name, store)
    found = study.nearest(maximize, minimize, subject_to or None)
    if json:
        print_json(answer_json(found))
    else:
        print_answer(found, maximize or minimize or study.history.definition.objective.formula.text)


def delete(
    name: Name,
    yes: Yes = False,
    store: StoreOption = None,
) -> None:
    """Delete a study, with its runs and their folders. Asks first."""
    study = stored_study(name, store)
    if not yes:
        runs = count(len(study.history.runs), "run")
        agree(f"Delete {name} and its {runs} for good?", "deleted", "delete")
    study.delete()
    print(f"Deleted {name}.")


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
