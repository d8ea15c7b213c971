"""Commands that use a trainer or an agent without storing anything."""

import math
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption, stored_study
from bo_service.cli.output import print_json, print_table
from bo_service.core.errors import InputError, as_input_errors
from bo_service.wording import number, value_text

if TYPE_CHECKING:
    from bo_service.core.space import Params
    from bo_service.trainers.agent import Agent

Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="K=V", help="A setting; may be repeated.")
]


def train(
    agent: Annotated[str, typer.Argument(help="An agent, such as spibb-dqn.")],
    settings: Settings = None,
    seeds: Annotated[int, typer.Option(min=1, max=100_000, help="How many seeds to train.")] = 1,
    first_seed: Annotated[int, typer.Option(min=0, max=2 * 10**9, help="The first of them.")] = 0,
    json: JsonOption = False,
) -> None:
    """Train an agent without a study."""
    found, params = _validated(agent, settings)
    with as_input_errors():
        found.check(params)
    numbers = list(range(first_seed, first_seed + seeds))
    *_, results = found.train(params, numbers)
    if json:
        print_json(
            [
                {"seed": seed, "metrics": result}
                for seed, result in zip(numbers, results, strict=True)
            ]
        )
        return
    names = list(results[0])
    rows = [
        [str(seed), *(number(result[name]) for name in names)]
        for seed, result in zip(numbers, results, strict=True)
    ]
    means = ["mean", *(number(sum(result[name] for result in results) / seeds) for name in names)]
    print_table(["seed", *names], [*rows, means] if seeds > 1 else rows)


def check_dataset(
    file: Annotated[str, typer.Argument(help="A log: CSV, NPZ, HDF5, or a Minari folder.")],
    settings: Settings = None,
    json: JsonOption = False,
) -> None:
    """Say what was read from a log, and how well each action is covered."""
    agent, params = _validated("spibb-dqn", settings, dataset=file)
    with as_input_errors():
        facts = agent.describe(params)
    if json:
        print_json(facts)
        return
    tables = {
        k: v for k, v in facts.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    }
    lines = (
        [key.replace("_", " "), _text(value)] for key, value in facts.items() if key not in tables
    )
    print_table(["log", file], lines)
    for title, rows in tables.items():
        print(f"\n{title.replace('_', ' ')}")
        print_table(list(rows[0]), ([_text(cell) for cell in row.values()] for row in rows), "  ")


def policy(
    name: Name,
    out: Annotated[Path, typer.Option(help="The folder to save the policy in.")],
    trial: Annotated[
        int | None, typer.Option(min=0, help="This trial's policy, in place of the winner's.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Save a policy of the winner, or of another trial, and print its verdict."""
    from bo_service.cli.answer import print_answer, print_other_trial

    study = stored_study(name, store)
    definition, replaces = study.history.definition, (out / "policy.json").exists()
    run, best = study.save_policy(out, trial), study.best()
    if best and best.trial == run.trial:
        print_answer(best, definition.objective.formula.text)
        if not best.verdict:
            print("There is no verdict, so no gain is shown. `confirm` gives one on fresh seeds.")
    else:
        print_other_trial(study.history, run.trial)
    if replaces:
        print(f"The policy that was in {out} has been replaced.")
    use = f": bo_agents.load_policy({str(out)!r})" if definition.agent else f" in {out}"
    print(f"\nSaved the policy of seed {run.seed}{use}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else value_text(value)


def _validated(name: str, settings: list[str] | None, **given: str) -> tuple["Agent", "Params"]:
    from bo_service.trainers.agent import check_settings, find_agent
    from bo_service.trainers.agent_trainer import prepared

    agent = find_agent(name)
    params = prepared(agent, dict(map(_setting, settings or [])) | given, None)
    check_settings(agent, params, "--set")
    return agent, params


def _setting(text: str) -> tuple[str, Any]:
    """A value is read as in a study file, except that text needs no quotes."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set {text}: write NAME=VALUE, as in --set n_wedge=5.")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def rerun(
    name: Name,
    trial: Annotated[int, typer.Argument(help="The trial's number.")],
    seed: Annotated[int | None, typer.Option(help="Only the run with this seed.")] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Repeat a trial's runs from their stored seeds, and compare the results."""
    pairs = stored_study(name, store).rerun(trial, seed)
    records = [
        {"seed": run.seed, "metrics": again, "stored": run.result, "same": _same(run.result, again)}
        for run, again in pairs
    ]
    if json:
        print_json(records)
        return
    rows = [
        [str(run.seed), metric, number(run.result.get(metric)), number(value)]
        for run, again in pairs
        for metric, value in again.items()
    ]
    print_table(["seed", "metric", "stored", "again"], rows)
    if all(record["same"] for record in records):
        print("Every metric came out the same.")
    else:
        print("Some metrics differ: the trainer depends on more than its seed, or it has changed.")


def _same(stored: Any, again: Any) -> bool:
    return stored.keys() == again.keys() and all(
        stored[name] == value or (math.isnan(value) and math.isnan(stored[name]))
        for name, value in again.items()
    )
